/* Closing a mechanism's loops at a state that may be far from the last. */
#ifndef KO_LOOPS_H
#define KO_LOOPS_H

#include "ko_model.h"

/* Sets the memory for `state`. Loops are walked there from the drawn pose, so that they close on its branch. */
KO_INLINE void ko_walk_loops(const ko_context *context, ko_core *core, const ko_real state[])
{
    for (int32_t i = 0; i < KO_MEMORY; i++) {
        core->memory[i] = ko_drawn_memory[i];
    }
#if KO_LOOP_MEMORY
    ko_real way[KO_STATES];
    ko_real strides = KO_REAL(0.0);
    for (int32_t i = 0; i < KO_STATES; i++) {
        way[i] = ko_within(state[i] - ko_drawn_state[i], ko_periods[i]);
        strides = ko_max(strides, ko_abs(way[i]) * ko_strides_per_unit[i]);
    }
    strides = ko_min(ko_floor(strides) + KO_REAL(2.0), (ko_real)KO_MOST_STRIDES);
    const int32_t count = (int32_t)strides;
    for (int32_t k = 1; k <= count; k++) {
        ko_real x[KO_STATES];
        ko_real memory[KO_MEMORY];
        for (int32_t i = 0; i < KO_STATES; i++) {
            x[i] = ko_fma((ko_real)k / strides, way[i], ko_drawn_state[i]);
        }
        ko_model_close_loops(context, x, memory);
        ko_copy(core->memory, memory, KO_MEMORY);
    }
#else
    (void)context;
    (void)state;
#endif
}

#endif
