/* Which estimates a controller may act on, in a step whose status is not zero. */
#ifndef KO_VALIDITY_H
#define KO_VALIDITY_H

#include "monitor/ko_health.h"
#include "monitor/ko_learning.h"
#if KO_AWAITS
#include "monitor/ko_unknown.h"
#endif

#define KO_NONE_VALID (KO_CONVERGING | KO_OUT_OF_RANGE | KO_NEAR_SINGULAR | KO_DIVERGED | KO_BAD_CALIBRATION)
#define KO_SOME_VALID (KO_SENSOR_FAULTS | KO_LOST_INPUT | KO_UNBOUNDED | KO_PARAMETER_LIMIT)

/* By so much a standard deviation may grow while sensors are out. */
#define KO_DEGRADED KO_REAL(3.0)

typedef struct {
    ko_state_set corrupted; /* their deviations do not cover their errors */
    ko_state_set unobserved;
    bool is_adrift; /* an angle has grown vague */
} ko_doubtful_states;

KO_FUNCTION ko_doubtful_states ko_find_doubtful(const ko_core *core, const ko_real std[])
{
    ko_doubtful_states found = {{{0U}}, {{0U}}, false};
    ko_state_set deprived = {{0U}};
    ko_state_set observed = {{0U}};
#if KO_AWAITS
    found.corrupted = ko_find_unknown(core);
#endif
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_health *const health = &core->health[j];
        if ((health->flags & KO_SENSOR_FAULTS) == 0U) {
            ko_add_states(&observed, &ko_sensors[j].observes);
        } else {
            ko_add_states(&found.unobserved, &ko_sensors[j].observes);
            ko_add_states(&deprived, &ko_sensors[j].coupled);
        }
        if (((health->flags & KO_STUCK_SENSOR) != 0U) && ko_is_believed(&health->stuck) &&
            !health->isolation.is_isolated) {
            ko_add_states(&found.corrupted, &ko_sensors[j].coupled);
        }
    }
    ko_remove_states(&found.unobserved, &observed);
    for (int32_t i = 0; i < KO_STATES; i++) {
        if ((ko_square(std[i]) * core->inverse_cap[i]) > KO_NEARLY_CAPPED) {
            ko_add_state(&found.unobserved, i);
        }
        if (ko_has_state(&deprived, i) && ko_has_state(&ko_angles, i) &&
            (std[i] > (KO_DEGRADED * core->healthy_std[i]))) {
            ko_add_states(&found.unobserved, &deprived); /* the model is linearised about it */
            found.is_adrift = true;
        }
    }
#if KO_LEARNED > 0
    const ko_state_set relied_on = ko_common_states(&observed, &deprived);
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t state = ko_learned[k].state;
        if (ko_is_implausible(core, k)) {
            ko_add_state(&found.corrupted, state);
            /* The sensors that are left may agree with the model only because it has gone so far. */
            if (ko_has_state(&relied_on, state)) {
                ko_add_states(&found.corrupted, &deprived);
            }
        }
    }
#endif
    return found;
}

#if KO_AWAITS
/* While a state is unknown, a step that has no other flag to make its estimates doubtful says UNBOUNDED. */
KO_INLINE uint32_t ko_flag_unknown(ko_core *core, uint32_t status)
{
    uint32_t flags = status;
    if (KO_UNLIKELY(core->initialisation.has_unknown) && ((status & (KO_NONE_VALID | KO_SOME_VALID)) == 0U)) {
        const ko_state_set unknown = ko_find_unknown(core);
        core->initialisation.has_unknown = ko_share_states(&unknown, &unknown);
        flags |= core->initialisation.has_unknown ? KO_UNBOUNDED : 0U;
    }
    return flags;
}
#endif

KO_INLINE bool ko_is_lost(const ko_core *core, int32_t input)
{
    return core->input_ages[input] > ko_input_timeouts[input];
}

/* An estimate with a limit on its deviation is held to that in place of its sensors' health. */
KO_NOINLINE void ko_judge_estimates(ko_core *core, uint32_t status, const ko_real std[], bool valid[])
{
    const bool is_degraded = (status & KO_SENSOR_FAULTS) != 0U;
    const bool is_onset = is_degraded && ((core->steps - core->last_degraded) > KO_LOST_STEPS);
    if (is_onset) {
        ko_copy(core->healthy_std, std, KO_ESTIMATES);
    }
    if (is_degraded && !(is_onset && core->is_converging)) { /* an inflated deviation is no measure of growth */
        core->last_degraded = core->steps;
    }
    const ko_doubtful_states doubtful = ko_find_doubtful(core, std);
    core->is_adrift = doubtful.is_adrift;
    for (int32_t k = 0; k < KO_ESTIMATES; k++) {
        const bool has_grown = is_degraded && (std[k] > (KO_DEGRADED * core->healthy_std[k]));
        const bool is_informed = !has_grown && !ko_share_states(&ko_needs[k], &doubtful.unobserved);
        valid[k] = ((status & KO_NONE_VALID) == 0U) && !ko_share_states(&ko_needs[k], &doubtful.corrupted) &&
                   (is_informed || ko_has_max_std[k]);
        for (int32_t i = 0; ((status & KO_LOST_INPUT) != 0U) && (i < KO_INPUTS); i++) {
            valid[k] = valid[k] && !(ko_is_lost(core, i) && ko_input_affects[i][k]);
        }
    }
}

#endif
