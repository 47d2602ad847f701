/* A model's motion and sensors with no filter, for hardware-in-the-loop. */
#ifndef KO_PLANT_H
#define KO_PLANT_H

#include "filter/ko_loops.h"

KO_FUNCTION void ko_plant_init(const ko_parameters *parameters, ko_core *core, const ko_real state[])
{
    ko_set_clock(core, 0U);
    ko_copy(core->input, ko_default_inputs, KO_INPUTS);
    ko_copy(core->x, state, KO_STATES);
    const ko_context context = ko_context_of(parameters, core);
    ko_walk_loops(&context, core, state);
    ko_model_wrap(&context, core->x, core->memory);
}

KO_FUNCTION uint32_t ko_plant_hold(ko_core *core, const ko_real input[])
{
    uint32_t status = 0U;
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        if (ko_is_finite(input[i])) {
            core->input[i] = input[i];
        } else {
            status = KO_INVALID_SAMPLE;
        }
    }
    return status;
}

/* `truth` takes the states with their whole turns, then the outputs. */
KO_FUNCTION void ko_plant_read(const ko_parameters *parameters, const ko_core *core, ko_real readings[],
                               ko_real truth[])
{
    const ko_context context = ko_context_of(parameters, core);
    ko_model_unwrap(&context, core->x, truth);
    ko_model_sense(&context, core->x, readings, &truth[KO_STATES]);
}

KO_FUNCTION void ko_plant_store(const ko_context *context, ko_core *core, const ko_real next[])
{
    ko_copy(core->x, next, KO_STATES);
    ko_model_wrap(context, core->x, core->memory);
#if KO_ATTITUDES
    ko_real restated[KO_STATES];
    ko_real jacobian[KO_STATES][KO_STATES];
    ko_model_restate(context, core->x, restated, jacobian);
    ko_copy(core->x, restated, KO_STATES);
#endif
}

/* A step whose result is not finite leaves the state as it was. */
KO_FUNCTION uint32_t ko_plant_step(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real next[KO_STATES];
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_real margins[2];
    uint32_t status = 0U;
    ko_model_advance(&context, core->x, next, memory, margins);
    for (int32_t i = 0; i < KO_STATES; i++) {
        next[i] += core->x[i];
        status |= ko_is_finite(next[i]) ? 0U : KO_DIVERGED;
    }
    if (status == 0U) {
        if (margins[0] < KO_REAL(0.0)) {
            status = KO_OUT_OF_RANGE;
        }
        if (margins[1] < KO_REAL(0.0)) { /* such a pose is no start for closing the loops again */
            status |= KO_NEAR_SINGULAR;
        } else {
            ko_copy(core->memory, memory, KO_MEMORY);
        }
        ko_plant_store(&context, core, next);
    }
    ko_set_clock(core, ko_clock(core) + 1U);
    return status;
}

#endif
