/* Out-of-sequence measurements. A ring keeps the last KO_DELAY steps, each with the observer as it was before that
 * step. A late sample joins the step in which it was taken, and the steps from there are done again. */
#ifndef KO_DELAY_H
#define KO_DELAY_H

#include "filter/ko_one_step.h"

#define KO_RING (KO_DELAY + 1U)

KO_INLINE uint32_t ko_slot(const ko_history *history, uint32_t steps_ago)
{
    return ((history->newest + KO_RING) - steps_ago) % KO_RING;
}

/* Puts each sample into its step. Returns how many steps back the oldest went. */
KO_INLINE uint32_t ko_file(ko_history *history, const ko_sample *sample)
{
    uint32_t oldest = 0U;
    history->newest = (history->newest + 1U) % KO_RING;
    history->sample[history->newest] = *sample;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const uint32_t delay = ko_sensors[j].delay;
        if (delay > 0U) {
            history->sample[history->newest].fresh[j] = false;
            if (sample->fresh[j] && (delay <= history->kept)) {
                ko_sample *const then = &history->sample[ko_slot(history, delay)];
                then->value[j] = sample->value[j];
                then->fresh[j] = true;
                oldest = (delay > oldest) ? delay : oldest;
            }
        }
    }
    return oldest;
}

/* Validity is judged after a step and not in it, so doing the steps again would not bring back what it has noted. */
KO_INLINE void ko_rewind(ko_core *core, ko_core *past)
{
    ko_copy(past->healthy_std, core->healthy_std, KO_ESTIMATES);
    past->last_degraded = core->last_degraded;
    past->is_adrift = past->is_adrift || core->is_adrift;
    *core = *past;
}

KO_INLINE uint32_t ko_step_with_history(const ko_parameters *parameters, ko_core *core, ko_history *history,
                                        const ko_sample *sample, ko_estimates *estimates)
{
    const uint32_t oldest = ko_file(history, sample);
    uint32_t status = 0U;
    if (oldest > 0U) {
        ko_rewind(core, &history->before[ko_slot(history, oldest)]);
    }
    for (uint32_t done = 0U; done <= oldest; done++) {
        const uint32_t ago = oldest - done;
        history->before[ko_slot(history, ago)] = *core;
        const uint32_t flags = ko_one_step(parameters, core, &history->sample[ko_slot(history, ago)], estimates);
        status |= (ago == 0U) ? flags : (flags & KO_DIVERGED);
        for (int32_t j = 0; j < KO_SENSORS; j++) { /* of a past step, only what became of a late sample is news */
            if ((ago > 0U) && (ko_sensors[j].delay == ago) && sample->fresh[j]) {
                status |= core->health[j].flags;
            }
        }
    }
    if (history->kept < KO_DELAY) {
        history->kept++;
    }
    return status;
}

#endif
