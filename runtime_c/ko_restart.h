/* Starting, and starting again. None of this runs in an ordinary step. */
#ifndef KO_RESTART_H
#define KO_RESTART_H

#include "ko_calibration.h"
#include "ko_covariance.h"
#include "ko_health.h"
#include "ko_initialise.h"
#include "ko_learning.h"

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
    core->has_updated = false;
    core->is_converging = true;
    core->wants_trial = false;
    core->soft_steps = KO_SOFT_STEPS;
    core->distrust = KO_SETTLE_STEPS; /* the first slopes are those of a guess */
    for (int32_t i = 0; i < KO_STATES; i++) { /* biases and parameters may go on improving for hours */
        core->milestone[i] = (i < KO_POSITIONS) ? (KO_REAL(0.5) * core->belief.p[i][i]) : KO_REAL(0.0);
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        core->health[j].filtered_nis = KO_REAL(1.0);
        core->health[j].mean = KO_REAL(0.0);
        core->health[j].strikes = 0U;
    }
    core->biased_steps = 0U;
}

#if KO_ROUND > 1
#if KO_LEARNED > 0
/* In the course of a round P is not whole, so a save takes this copy. */
KO_FUNCTION void ko_keep_learned(ko_core *core)
{
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        for (int32_t l = k; l < KO_LEARNED; l++) {
            core->round.learned[k][l] = core->belief.p[ko_learned[k].state][ko_learned[l].state];
        }
    }
}
#endif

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
#if KO_LEARNED > 0
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        round->corrections[k] = KO_REAL(0.0);
    }
    ko_keep_learned(core);
#endif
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
#if KO_LEARNED > 0
    ko_begin_learning(core, spreads.initial, spreads.variances, spreads.doubts);
#endif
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
        core->health[j].is_routine = true;
        core->health[j].last = KO_LARGEST;
        core->health[j].stuck.last_repeat = core->steps;
        core->health[j].timeout = (ko_sensors[j].timeout > 0U) ? ko_sensors[j].timeout : KO_SETTLE_STEPS;
    }
    ko_begin_initialisation(core, state == NULL);
    core->has_failed = false;
    core->has_settled = false;
    core->is_adrift = false;
    core->moves = 0U;
    core->divergences = 0U;
    core->unsettled_steps = 0U;
    core->last_degraded = core->steps - (KO_LOST_STEPS + 1U);
    for (int32_t k = 0; k < KO_ESTIMATES; k++) {
        core->healthy_std[k] = KO_REAL(0.0);
    }
#if KO_LEARNED > 0
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        spreads.initial[ko_learned[k].state] = ko_within_range(k, spreads.initial[ko_learned[k].state]);
    }
#endif
    ko_unsettle(core);
    ko_place(parameters, core, spreads.initial);
}

KO_NOINLINE void ko_init(const ko_parameters *parameters, ko_core *core)
{
    ko_set_clock(core, 0U);
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        core->input[i] = ko_default_inputs[i];
        core->input_ages[i] = 0U;
    }
    core->is_sound = ko_arithmetic_is_sound();
    core->faults = ko_check_calibration(parameters, core->is_sound);
    ko_reset(parameters, core, NULL);
}

KO_FUNCTION void ko_widen(const ko_parameters *parameters, ko_core *core)
{
    ko_spreads spreads;
    ko_get_spreads(parameters, core, &spreads);
    for (int32_t i = 0; i < KO_STATES; i++) {
        spreads.variances[i] = core->belief.p[i][i] + spreads.doubts[i];
    }
#if KO_LEARNED > 0 /* what has been learned becomes as uncertain as it was at first, and no more */
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        spreads.variances[i] = ko_max(core->belief.p[i][i], core->learning[k].prior_variance);
    }
#endif
    for (int32_t i = 0; i < KO_STATES; i++) {
        core->belief.p[i][i] = spreads.variances[i];
    }
}

/* The estimate no longer fits the sensors: keep it, but trust it little. */
KO_NOINLINE void ko_doubt(const ko_parameters *parameters, ko_core *core)
{
#if KO_LEARNED > 0 /* a bias that has taken up a fault would keep its sensor from ever agreeing again */
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        if (!ko_learned[k].is_parameter && ko_is_implausible(core, k)) {
            core->belief.x[ko_learned[k].state] = core->learning[k].prior;
        }
    }
#endif
#if KO_ROUND > 1
    (void)parameters;
    core->round.wants_doubt = true;
#else
    ko_widen(parameters, core);
#endif
    ko_unsettle(core);
}

/* The cause may be a faulty sensor that the filter has followed. From the second divergence on, each is tried. */
KO_NOINLINE void ko_diverge(const ko_parameters *parameters, ko_core *core)
{
    const uint32_t turn = core->divergences % ((uint32_t)KO_SENSORS + 1U);
    const int32_t tried = (int32_t)turn - 1;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        ko_health *const health = &core->health[j];
        health->isolation.is_isolated =
            health->isolation.is_isolated && (health->isolation.is_frozen || health->isolation.is_offset);
        health->is_followed = true;
    }
    if ((KO_SENSORS > 2) && (tried >= 0) && !ko_sensors[tried].is_alone && !core->health[tried].isolation.is_isolated) {
        ko_put_on_trial(&core->health[tried].isolation);
        core->health[tried].is_routine = false;
    }
    core->divergences++;
    ko_reinitialise(core);
    ko_doubt(parameters, core);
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
#if KO_LEARNED > 0 /* its running means have taken in the failed update */
        ko_begin_learning(core, spreads.initial, spreads.variances, spreads.doubts);
#endif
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
        if (fill > KO_NEARLY_CAPPED) {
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
