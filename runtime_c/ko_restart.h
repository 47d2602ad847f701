/* Starting, and starting again. None of this runs in an ordinary step. */
#ifndef KO_RESTART_H
#define KO_RESTART_H

#include "ko_covariance.h"
#include "ko_initialise.h"

typedef struct {
    ko_real initial[KO_STATES];
    ko_real variances[KO_STATES];
    ko_real doubts[KO_STATES];
    ko_real caps[KO_STATES];
} ko_spreads;

KO_FUNCTION void ko_get_spreads(const ko_parameters *parameters, const ko_core *core, ko_spreads *spreads)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_model_spreads(&context, spreads->initial, spreads->variances, spreads->doubts, spreads->caps);
}

/* The sensors get a new hearing, and the status says CONVERGING until the filter has settled. */
KO_FUNCTION void ko_unsettle(ko_core *core)
{
    core->unsettled = KO_SETTLE_STEPS;
    core->has_heard = false;
    for (int32_t i = 0; i < KO_STATES; i++) { /* biases and parameters may go on improving for hours */
        core->milestone[i] = (i < KO_POSITIONS) ? (KO_REAL(0.5) * core->belief.p[i][i]) : KO_REAL(0.0);
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        core->health[j].level = KO_REAL(1.0);
        core->health[j].strikes = 0U;
    }
}

#if KO_ROUND > 1
/* After a change of P from outside, what was found from it no longer holds. */
KO_NOINLINE void ko_begin_rounds(ko_core *core)
{
    ko_round *const round = &core->round;
    for (int32_t k = 0; k < KO_SLOPES; k++) {
        round->slopes[k] = KO_REAL(0.0);
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        round->heard[j] = KO_REAL(0.0);
        for (int32_t i = 0; i < KO_STATES; i++) {
            round->forecast.cross[i][j] = KO_REAL(0.0);
        }
        for (int32_t i = 0; i < KO_SENSORS; i++) {
            round->forecast.spread[i][j] = KO_REAL(0.0);
        }
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        round->std[i] = ko_sqrt(core->belief.p[i][i]);
    }
    round->step = 0;
    round->flags = 0U;
    round->has_forecast = false;
    round->wants_doubt = false;
}
#endif

KO_FUNCTION void ko_set_variances(ko_core *core, const ko_real variances[])
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        for (int32_t j = 0; j < KO_STATES; j++) {
            core->belief.p[i][j] = (i == j) ? variances[i] : KO_REAL(0.0);
        }
    }
#if KO_ROUND > 1
    ko_begin_rounds(core);
#endif
}

/* From `state`; or, if that is null, from the parameters' initial state and the first samples. */
KO_NOINLINE void ko_reset(const ko_parameters *parameters, ko_core *core, const ko_real state[])
{
    const ko_health unheard = {0};
    ko_spreads spreads;
    ko_get_spreads(parameters, core, &spreads);
    ko_set_variances(core, spreads.variances);
    for (int32_t i = 0; i < KO_STATES; i++) {
        if ((state != NULL) && ko_is_finite(state[i])) {
            spreads.initial[i] = state[i];
        }
        core->inverse_cap[i] = KO_REAL(1.0) / spreads.caps[i];
#if KO_ADAPTIVE
        core->noise_scale[i] = KO_REAL(1.0);
#endif
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        core->health[j] = unheard;
        core->health[j].is_calm = true;
        core->health[j].last = KO_LARGEST;
        core->health[j].last_repeat = core->steps;
        core->health[j].patience = (ko_sensors[j].patience > 0U) ? ko_sensors[j].patience : KO_SETTLE_STEPS;
    }
    ko_begin_initialisation(core, state == NULL);
    core->has_failed = false;
    core->moves = 0U;
    ko_unsettle(core);
    ko_place(parameters, core, spreads.initial);
}

KO_NOINLINE void ko_init(const ko_parameters *parameters, ko_core *core)
{
    core->steps = 0U;
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        core->input[i] = ko_default_inputs[i];
    }
    ko_reset(parameters, core, NULL);
}

KO_FUNCTION void ko_widen(const ko_parameters *parameters, ko_core *core)
{
    ko_spreads spreads;
    ko_get_spreads(parameters, core, &spreads);
    for (int32_t i = 0; i < KO_STATES; i++) {
        core->belief.p[i][i] += spreads.doubts[i];
    }
}

/* The estimate no longer fits the sensors: keep it, but trust it little. */
KO_NOINLINE void ko_doubt(const ko_parameters *parameters, ko_core *core)
{
#if KO_ROUND > 1
    (void)parameters;
    core->round.wants_doubt = true;
#else
    ko_widen(parameters, core);
#endif
    ko_unsettle(core);
}

/* A step gave something that is not finite. Go on from the state before it or, if that fails too, from the start. */
KO_NOINLINE void ko_recover(const ko_parameters *parameters, ko_core *core)
{
    if (core->has_failed) {
        ko_reset(parameters, core, NULL);
    } else {
        ko_spreads spreads;
        ko_get_spreads(parameters, core, &spreads);
        ko_set_variances(core, spreads.doubts);
        ko_unsettle(core);
        core->has_failed = true;
    }
}

/* Brings each variance that has passed its cap back to nine tenths of it, as a sensor that agreed with the estimate
 * would. Clipping the variance alone would raise its correlations and could leave P indefinite. */
KO_NOINLINE uint32_t ko_cap(ko_core *core)
{
    ko_belief *const belief = &core->belief;
    uint32_t status = 0U;
    for (int32_t k = 0; k < KO_STATES; k++) {
        const ko_real fill = belief->p[k][k] * core->inverse_cap[k];
        if (fill > KO_REAL(0.8)) {
            status = KO_UNBOUNDED;
        }
        if (fill > KO_REAL(1.0)) {
            const ko_real kept = KO_REAL(0.9) / fill;
            const ko_real taken = (KO_REAL(1.0) - kept) / belief->p[k][k];
            ko_real column[KO_STATES];
            for (int32_t i = 0; i < KO_STATES; i++) {
                column[i] = ko_covariance(belief, i, k);
            }
            for (int32_t i = 0; i < KO_STATES; i++) {
                for (int32_t j = i; j < KO_STATES; j++) {
                    const bool is_own = (i == k) || (j == k);
                    belief->p[i][j] = is_own ? (belief->p[i][j] * kept)
                                             : ko_fma(-taken * column[i], column[j], belief->p[i][j]);
                }
            }
        }
    }
    return status;
}

#if KO_ATTITUDES
KO_NOINLINE void ko_restate(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_belief before;
    ko_real jacobian[KO_STATES][KO_STATES];
    ko_copy_belief(&before, &core->belief);
    ko_model_restate(&context, before.x, core->belief.x, jacobian);
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real product[KO_STATES];
        for (int32_t j = 0; j < KO_STATES; j++) {
            product[j] = KO_REAL(0.0);
            for (int32_t k = 0; k < KO_STATES; k++) {
                product[j] = ko_fma(jacobian[i][k], ko_covariance(&before, k, j), product[j]);
            }
        }
        for (int32_t j = i; j < KO_STATES; j++) {
            core->belief.p[i][j] = ko_dot(product, jacobian[j], KO_STATES);
        }
    }
}
#endif

#endif
