/* What every kind of step does around its filter: taking the sample in, keeping the state in range, and reporting. */
#ifndef KO_CHORES_H
#define KO_CHORES_H

#include "ko_restart.h"

KO_INLINE uint32_t ko_take_sample(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
    uint32_t status = 0U;
    KO_OUTER for (int32_t i = 0; i < KO_INPUTS; i++) {
        if (KO_UNLIKELY(!ko_is_finite(sample->input[i]))) {
            status = KO_INVALID_SAMPLE;
        } else {
            core->input[i] = sample->input[i];
        }
    }
    ko_initialise(parameters, core, sample);
    return status;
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
        ko_copy(memory, core->memory, KO_MEMORY);
    }
    ko_model_wrap(context, x, memory);
    ko_copy(core->memory, memory, KO_MEMORY);
    return status;
}

/* The filter has settled once no sensor has been unsettled, and no variance has halved again, for a whole window.
 * Each step looks at one state. */
KO_INLINE uint32_t ko_settle(const ko_parameters *parameters, ko_core *core, uint32_t status)
{
    const uint32_t i = core->unsettled % (uint32_t)KO_STATES;
    if ((status & KO_DIVERGED) != 0U) {
        ko_doubt(parameters, core);
    } else if (core->belief.p[i][i] < core->milestone[i]) {
        core->milestone[i] = KO_REAL(0.5) * core->belief.p[i][i];
        core->unsettled = KO_SETTLE_STEPS;
    } else {
        core->unsettled -= core->has_heard ? 1U : 0U;
    }
#if KO_ROUND > 1 /* a failure may show only when its round ends */
    core->has_failed = core->has_failed && !core->round.has_forecast;
#else
    core->has_failed = false;
#endif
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
