/* Starting, and starting again. None of this runs in an ordinary step. */
#ifndef KO_RESTART_H
#define KO_RESTART_H

#include "monitor/ko_calibration.h"
#include "linalg/ko_covariance.h"
#include "monitor/ko_health.h"
#include "filter/ko_initialise.h"
#include "monitor/ko_learning.h"
#include "filter/ko_prior.h"

/* From `state`; or, if that is null, from the parameters' initial state and the first samples. */
KO_NOINLINE void ko_reset(const ko_parameters *parameters, ko_core *core, const ko_real state[])
{
    const ko_health blank = {0};
    ko_spreads spreads;
    ko_get_spreads(parameters, core, &spreads);
    ko_set_variances(core, spreads.variances);
#if KO_LEARNED > 0
    ko_begin_learning(core, spreads.initial, spreads.variances, spreads.inflations);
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
        core->health[j] = blank;
        core->health[j].is_routine = true;
#if KO_LEARNS_NOISE
        core->health[j].noise_scale = KO_REAL(1.0);
#endif
        core->health[j].last = KO_LARGEST;
        core->health[j].stuck.last_repeat = core->steps;
        core->health[j].timeout = (ko_sensors[j].timeout > 0U) ? ko_sensors[j].timeout : KO_SETTLE_STEPS;
    }
#if KO_RAISES_PROCESS_NOISE
    core->process_scale = KO_REAL(1.0);
#endif
    ko_begin_initialisation(core, state == NULL);
#if KO_ALIGNS_ANGLES
    if ((state != NULL) && ko_is_finite(state[ko_aligning.heading])) {
        core->initialisation.alignment.has_heading = true;
    }
#endif
#if KO_AWAITS
    core->initialisation.has_unknown = true;
#endif
    core->has_failed = false;
    core->has_settled = false;
    core->is_adrift = false;
    core->moves = 0U;
    core->divergences = 0U;
    core->last_divergence = core->steps - KO_OFFSET_STEPS;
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

#if KO_LEARNED > 0
/* A bias or parameter that has taken up a fault would keep the sensor from ever agreeing again. */
KO_FUNCTION void ko_forget_implausible(ko_core *core, bool of_parameters)
{
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        if ((ko_learned[k].is_parameter == of_parameters) && ko_is_implausible(core, k)) {
            core->belief.x[ko_learned[k].state] = core->learning[k].prior;
        }
    }
}
#endif

/* The estimate no longer fits the sensors: keep it, but trust it little. */
KO_NOINLINE void ko_inflate(const ko_parameters *parameters, ko_core *core)
{
#if KO_LEARNED > 0
    ko_forget_implausible(core, false);
#endif
    ko_request_inflation(parameters, core);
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
#if KO_LEARNED > 0
    if (core->divergences == 0U) { /* only once, or a parameter that really is far off could never get there */
        ko_forget_implausible(core, true);
    }
#endif
    core->divergences++;
    core->last_divergence = core->steps;
    ko_reinitialise(core);
    ko_inflate(parameters, core);
}

/* A step gave something that is not finite. Go on from the state before it or, if that fails too, from the start. */
KO_NOINLINE void ko_recover(const ko_parameters *parameters, ko_core *core)
{
    if (core->has_failed) {
        ko_reset(parameters, core, NULL);
    } else {
        ko_spreads spreads;
        ko_get_spreads(parameters, core, &spreads);
        ko_set_variances(core, spreads.inflations);
#if KO_LEARNED > 0 /* its running means have taken in the failed update */
        ko_begin_learning(core, spreads.initial, spreads.variances, spreads.inflations);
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
    ko_copy_belief(&before, &core->belief);
    ko_model_restate_belief(&context, before.x, before.p, core->belief.x, core->belief.p);
}
#endif

#endif
