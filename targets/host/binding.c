/* A bundle as a shared library with fixed names, for Python to load. Compile it with -DKO_MODEL=prefix. */
#include <stddef.h>
#include <string.h>

#include "kb_names.h"

#include KB_TEXT(KO_MODEL.h)

typedef struct {
    KB_NAME(_observer) observer;
    KB_NAME(_belief) *posterior; /* where the next step records its own, if anywhere */
    void *record; /* the same, for smoother.c */
    KB_NAME(_belief) between_rounds; /* in the course of one, P is not whole */
} kb_handle;

static inline kb_handle *kb_handle_of(KB_NAME(_core) *core)
{
    return (kb_handle *)(void *)((char *)core - offsetof(kb_handle, observer.core));
}

static void kb_add_offsets(const kb_handle *handle, KB_NAME(_belief) *belief);

#define KO_TRACE_POSTERIOR(core, belief)                                   \
    if (KO_UNLIKELY(kb_handle_of(core)->posterior != NULL)) {              \
        ko_copy_belief(kb_handle_of(core)->posterior, (belief));           \
        kb_add_offsets(kb_handle_of(core), kb_handle_of(core)->posterior); \
    }

#define KO_TRACE_CORRECTED(core, state)                                            \
    if (KO_UNLIKELY(kb_handle_of(core)->posterior != NULL)) {                      \
        if ((core)->multirate.step == 0) {                                             \
            kb_handle_of(core)->between_rounds = (core)->belief;                   \
        }                                                                          \
        *kb_handle_of(core)->posterior = kb_handle_of(core)->between_rounds;       \
        ko_copy(kb_handle_of(core)->posterior->x, (state), KO_STATES);             \
        kb_add_offsets(kb_handle_of(core), kb_handle_of(core)->posterior);         \
    }

#include KB_TEXT(KO_MODEL.c)

static void kb_add_offsets(const kb_handle *handle, ko_belief *belief)
{
    const ko_context context = ko_context_of(&handle->observer.parameters, &handle->observer.core);
    ko_model_add_offsets(&context, belief->x);
}

KB_EXPORT size_t kb_size(void)
{
    return sizeof(kb_handle);
}

KB_EXPORT void kb_init(kb_handle *handle, const ko_parameters *parameters)
{
    KB_NAME(_init)(&handle->observer, parameters);
}

KB_EXPORT void kb_reset(kb_handle *handle, const KB_NAME(_state) *state)
{
    KB_NAME(_reset)(&handle->observer, state);
}

KB_EXPORT uint32_t kb_step(kb_handle *handle, const KB_NAME(_inputs) *inputs, KB_NAME(_outputs) *outputs)
{
    return KB_NAME(_step)(&handle->observer, inputs, outputs);
}

#if KO_RECEIVERS > 0
KB_EXPORT bool kb_get_origin(const kb_handle *handle, ko_origin *origin)
{
    return KB_NAME(_get_origin)(&handle->observer, origin);
}

KB_EXPORT bool kb_set_origin(kb_handle *handle, const ko_origin *origin)
{
    return KB_NAME(_set_origin)(&handle->observer, origin);
}
#endif

/* `innovations` has a pair for each sensor in each step: the innovation and its variance, whether or not they are new.
 * `beliefs` has a pair for each step: the posterior, and the prediction made from it. Either may be null. */
KB_EXPORT void kb_replay(kb_handle *handle, size_t steps, const KB_NAME(_inputs) inputs[], KB_NAME(_outputs) outputs[],
                         uint32_t status[], ko_real innovations[][KO_SENSORS][2], ko_belief beliefs[][2])
{
    const ko_core *const core = &handle->observer.core;
    for (size_t k = 0U; k < steps; k++) {
        handle->posterior = (beliefs != NULL) ? &beliefs[k][0] : NULL;
        status[k] = KB_NAME(_step)(&handle->observer, &inputs[k], &outputs[k]);
        if (beliefs != NULL) {
            beliefs[k][1] = core->belief;
            kb_add_offsets(handle, &beliefs[k][1]);
        }
        for (int32_t j = 0; (innovations != NULL) && (j < KO_SENSORS); j++) {
            innovations[k][j][0] = core->health[j].innovation;
            innovations[k][j][1] = core->health[j].variance;
        }
    }
    handle->posterior = NULL;
}

typedef struct {
    ko_real change[KO_STATES];
    ko_real expected[KO_SENSORS];
    ko_real outputs[KO_ROOM(KO_OUTPUTS)];
    ko_real transition[KO_STATES][KO_STATES]; /* F', and H below: only the extended filters have them */
    ko_real jacobian[KO_SENSORS][KO_STATES];
    ko_real gradients[KO_ROOM(KO_OUTPUTS)][KO_STATES];
    ko_real margins[2];
} kb_probing;

/* It defines kb_probe_kernels and, if the filter can be smoothed, kb_cross_from_points and kb_finish_cross. */
#include KB_TEXT(probes/KO_FILTER.h)

/* The model's own kernels at any state. The observer is reset to it. */
KB_EXPORT void kb_probe(kb_handle *handle, const ko_real state[], const ko_real inputs[], uint32_t steps,
                        kb_probing *found)
{
    ko_core *const core = &handle->observer.core;
    ko_set_clock(core, steps);
    ko_copy(core->input, inputs, KO_INPUTS);
    ko_reset(&handle->observer.parameters, core, state);
    const ko_context context = ko_context_of(&handle->observer.parameters, core);
    (void)memset(found, 0, sizeof *found);
    kb_probe_kernels(&context, core, found);
}
