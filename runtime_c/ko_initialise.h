/* Initialises the state from the first measurements. */
#ifndef KO_INITIALISE_H
#define KO_INITIALISE_H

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

/* Whether the next samples set the state, or it has been given. */
KO_FUNCTION void ko_begin_initialisation(ko_core *core, bool is_wanted)
{
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        core->initialisation.awaits[j] = is_wanted && (ko_seeds[j].state >= 0);
    }
    core->initialisation.is_active = is_wanted;
}

/* A sensor that reads a state directly sets it with its first sample. */
KO_NOINLINE void ko_take_first_samples(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real state[KO_STATES];
    bool has_moved = false;
    ko_model_unwrap(&context, core->belief.x, state);
    core->initialisation.is_active = false;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_seed *const seed = &ko_seeds[j];
        if (core->initialisation.awaits[j] && sample->fresh[j] && ko_is_finite(sample->value[j])) {
            state[seed->state] = (sample->value[j] - seed->offset) / seed->gain;
            if (seed->tied >= 0) {
                state[seed->tied] = seed->ratio * state[seed->state];
            }
            core->initialisation.awaits[j] = false;
            has_moved = true;
        }
        core->initialisation.is_active = core->initialisation.is_active || core->initialisation.awaits[j];
    }
    if (has_moved) {
        ko_place(parameters, core, state);
    }
}

/* Called in each step, before the filter. */
KO_INLINE void ko_initialise(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
    if (KO_SEEDS && KO_UNLIKELY(core->initialisation.is_active)) {
        const ko_sample copy = *sample; /* so that an ordinary step's can stay in registers */
        ko_take_first_samples(parameters, core, &copy);
    }
}

#endif
