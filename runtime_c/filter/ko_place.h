/* Moves an observer to a state. */
#ifndef KO_PLACE_H
#define KO_PLACE_H

#include "filter/ko_loops.h"

/* Sets the state, and closes the loops there. */
KO_NOINLINE void ko_place(const ko_parameters *parameters, ko_core *core, const ko_real state[])
{
    const ko_context context = ko_context_of(parameters, core);
    ko_walk_loops(&context, core, state);
    for (int32_t i = 0; i < KO_STATES; i++) {
        core->belief.x[i] = state[i];
    }
#if KO_LIMITED_ANGLES > 0
    for (int32_t k = 0; k < KO_LIMITED_ANGLES; k++) { /* a range of less than a turn tells the turn */
        const ko_limited_angle *const angle = &ko_limited_angles[k];
        core->belief.x[angle->state] = angle->centre + ko_within(state[angle->state] - angle->centre, angle->period);
    }
#endif
    ko_model_wrap(&context, core->belief.x, core->memory);
}

#endif
