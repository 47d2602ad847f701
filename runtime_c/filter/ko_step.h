/* What every kind of step does around its filter: taking the sample in, keeping the state in range, and reporting. */
#ifndef KO_STEP_H
#define KO_STEP_H

#include "filter/ko_restart.h"
#include "monitor/ko_validity.h"
#if KO_LEARNS_NOISE
#include "monitor/ko_noise.h"
#endif

/* An input that is not finite is held. Past its timeout it is lost, and nothing is learned until it is back. */
KO_NOINLINE uint32_t ko_judge_input(const ko_parameters *parameters, ko_core *core, int32_t input, ko_real value)
{
    uint32_t status = 0U;
    if (ko_is_finite(value)) {
        if (ko_is_lost(core, input)) {
            ko_inflate(parameters, core); /* the states have made up for a wrong input */
        }
        core->input[input] = value;
        core->input_ages[input] = 0U;
    } else {
        status = KO_INVALID_SAMPLE;
        if (core->input_ages[input] < (uint32_t)INT32_MAX) {
            core->input_ages[input]++;
        }
        if (ko_is_lost(core, input)) {
            status |= KO_LOST_INPUT;
            core->distrust = KO_SETTLE_STEPS;
            core->unsettled_steps = 0U;
        }
    }
    return status;
}

/* Once the parameters are mended, the observer starts afresh: what it found with the bad ones is worthless. */
KO_NOINLINE void ko_recheck_calibration(const ko_parameters *parameters, ko_core *core)
{
    const uint32_t faults = ko_check_calibration(parameters, core->is_sound);
    if (core->faults > faults) {
        ko_reset(parameters, core, NULL);
    }
    core->faults = faults;
}

/* The checks of every KO_CHECK_STEPS steps take turns, so that no one step has them all. */
#define KO_CHECK_SPACING (KO_CHECK_STEPS / 4U)

KO_INLINE uint32_t ko_check_in_turn(const ko_parameters *parameters, ko_core *core)
{
    const uint32_t turn = (core->steps % KO_CHECK_STEPS) / KO_CHECK_SPACING;
    uint32_t status = 0U;
    if (turn == 0U) {
        if (KO_UNLIKELY((core->faults != 0U) || !ko_model_is_calibrated0(parameters))) {
            ko_recheck_calibration(parameters, core);
        }
#if KO_LEARNED > 0
        ko_find_speed_band(core);
#endif
    } else if (turn == 1U) {
        status = ko_test_means(parameters, core);
    } else if (turn == 2U) {
#if KO_LEARNS_NOISE
        ko_learn_noise(core);
#endif
    } else if (KO_UNLIKELY(!ko_model_is_calibrated1(parameters))) {
        ko_recheck_calibration(parameters, core);
    } else {
        /* the other half of the parameters is sound too */
    }
    return status;
}

KO_INLINE uint32_t ko_take_sample(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
    uint32_t status = 0U;
    if (KO_UNLIKELY((core->steps % KO_CHECK_SPACING) == 0U)) {
        status = ko_check_in_turn(parameters, core);
    }
    status |= core->faults;
    KO_OUTER for (int32_t i = 0; i < KO_INPUTS; i++) {
        if (KO_UNLIKELY(!ko_is_finite(sample->input[i]) || (core->input_ages[i] > 0U))) {
            status |= ko_judge_input(parameters, core, i, sample->input[i]);
        } else {
            core->input[i] = sample->input[i];
        }
    }
    ko_initialise(parameters, core, sample);
    return status;
}

KO_INLINE uint32_t ko_finish_step(const ko_parameters *parameters, ko_core *core, uint32_t status)
{
    if (KO_UNLIKELY((status & KO_NEAR_SINGULAR) != 0U)) { /* the Jacobians there say nothing of the way out */
        ko_inflate(parameters, core);
    }
    ko_set_clock(core, ko_clock(core) + 1U);
#if KO_SOFT_STEPS > 0
    core->soft_steps -= (core->soft_steps > 0U) ? 1U : 0U;
#endif
#if KO_LEARNED > 0
    core->distrust -= (core->distrust > 0U) ? 1U : 0U;
#endif
#if KO_AWAITS
    return ko_flag_unknown(core, status | ko_parameter_limits(core));
#else
    return status | ko_parameter_limits(core);
#endif
}

KO_INLINE void ko_report_states(const ko_context *context, const ko_belief *belief, ko_estimates *estimates)
{
    ko_model_unwrap(context, belief->x, estimates->value);
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        estimates->std[i] = ko_sqrt(belief->p[i][i]);
    }
}

/* Stores the memory that goes with the next state `x`, and takes that state's whole turns out. */
KO_INLINE uint32_t ko_keep_memory(const ko_context *context, ko_core *core, ko_real x[], ko_real memory[],
                                  const ko_real margins[])
{
    uint32_t status = 0U;
    if (KO_UNLIKELY(margins[0] < KO_REAL(0.0))) {
        status |= KO_OUT_OF_RANGE;
    }
    if (KO_UNLIKELY(margins[1] < KO_REAL(0.0))) { /* such a pose is no start for closing the loops again */
        status |= KO_NEAR_SINGULAR;
#if KO_LOOP_MEMORY
        ko_copy(memory, core->memory, KO_MEMORY);
#endif
    }
#if KO_LOOP_MEMORY
    ko_model_wrap(context, x, memory);
    ko_copy(core->memory, memory, KO_MEMORY);
#else /* it holds only counts, which seldom change */
    ko_real excess[1];
    (void)memory;
    ko_model_excess(context, x, excess);
    if (KO_UNLIKELY(excess[0] > KO_REAL(0.0))) {
        ko_model_wrap(context, x, core->memory);
    }
#endif
    return status;
}

/* The filter has settled once no sensor has been unsettled, and no variance has halved again, for a whole window.
 * Each step looks at one state. */
KO_INLINE uint32_t ko_settle(const ko_parameters *parameters, ko_core *core, uint32_t status)
{
    const uint32_t i = core->unsettled % (uint32_t)KO_STATES;
    if ((status & KO_DIVERGED) != 0U) {
        ko_diverge(parameters, core);
    } else if (core->wants_trial) {
        ko_inflate(parameters, core);
    } else if (core->is_converging && (ko_variance(core, (int32_t)i) < core->milestone[i])) {
        core->milestone[i] = KO_REAL(0.5) * ko_variance(core, (int32_t)i);
        core->unsettled = KO_SETTLE_STEPS;
    } else {
        core->unsettled -= core->has_updated ? 1U : 0U;
    }
    core->unsettled_steps += (core->unsettled_steps < KO_MOST_DISTRUST) ? 1U : 0U;
    if (core->unsettled == 0U) {
        core->unsettled_steps = 0U;
        core->has_settled = true;
        core->is_converging = false;
        bool has_culprit = false; /* if it is the wrong one, the next divergence must try another */
        for (int32_t j = 0; j < KO_SENSORS; j++) {
            has_culprit = has_culprit || core->health[j].isolation.is_isolated;
        }
        core->divergences = has_culprit ? core->divergences : 0U;
    }
    core->has_failed = core->has_failed && !ko_has_innovations(core); /* until then a failure may not show */
    return status | KO_CONVERGING;
}

KO_INLINE void ko_report_failure(const ko_context *context, const ko_core *core, ko_estimates *estimates)
{
    ko_report_states(context, &core->belief, estimates);
    KO_OUTER for (int32_t k = KO_STATES; k < KO_ESTIMATES; k++) {
        estimates->value[k] = KO_REAL(0.0);
        estimates->std[k] = KO_LARGEST;
    }
}

#endif
