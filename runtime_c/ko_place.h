/* Moves an observer to a state. */
#ifndef KO_PLACE_H
#define KO_PLACE_H

#include "ko_loops.h"

/* Sets the state, and closes the loops there. */
KO_NOINLINE void ko_place(const ko_parameters *parameters, ko_core *core, const ko_real state[])
{
    const ko_context context = ko_context_of(parameters, core);
    ko_walk_loops(&context, core, state);
    for (int32_t i = 0; i < KO_STATES; i++) {
        core->belief.x[i] = state[i];
    }
    ko_model_wrap(&context, core->belief.x, core->memory);
}

#endif
