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
        if ((core)->round.step == 0) {                                             \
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

#if KO_ROUND > 1
/* With rounds, `transition` is that of Euler's method over one step. */
static void kb_probe_slopes(const ko_context *context, ko_core *core, ko_step_cache *cache, kb_probing *found)
{
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_find_slopes(context, core);
    for (int32_t band = 0; band < KO_BANDS; band++) {
        for (int32_t k = ko_band_starts[band] * KO_HEIGHT; k < (ko_band_starts[band + 1] * KO_HEIGHT); k++) {
            const int32_t row = ko_band_rows[band][k % KO_HEIGHT];
            const int32_t column = ko_band_columns[k / KO_HEIGHT];
            if (band < KO_RATE_BANDS) {
                found->transition[column][row] = KO_STEP * core->round.slopes[k];
            } else if (band < (KO_RATE_BANDS + KO_SENSOR_BANDS)) {
                found->jacobian[row][column] = core->round.slopes[k];
            } else {
                found->gradients[row][column] = core->round.slopes[k];
            }
        }
    }
    for (int32_t d = 0; d < KO_DRIFTING; d++) {
        found->transition[ko_drifts[d][1]][ko_drifts[d][0]] = KO_STEP;
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        found->transition[i][i] += KO_REAL(1.0);
    }
    ko_model_sense(context, core->belief.x, found->expected, cache);
    ko_model_advance(context, core->belief.x, core->round.slopes, found->change, memory, found->margins, found->outputs,
                     cache);
}
#endif

/* The model's own kernels at any state. The observer is reset to it. */
KB_EXPORT void kb_probe(kb_handle *handle, const ko_real state[], const ko_real inputs[], uint32_t steps, kb_probing *found)
{
    ko_core *const core = &handle->observer.core;
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_step_cache cache;
    ko_set_clock(core, steps);
    ko_copy(core->input, inputs, KO_INPUTS);
    ko_reset(&handle->observer.parameters, core, state);
    const ko_context context = ko_context_of(&handle->observer.parameters, core);
    const ko_real *const x = core->belief.x;
    (void)memset(found, 0, sizeof *found);
#if KO_DRAWS_ONCE
    ko_real expected[KO_SENSORS];
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real change[KO_STATES];
#if KO_LINEAR > 0
    ko_model_sense(&context, x, expected, found->jacobian);
    for (int32_t j = 0; j < KO_LINEAR; j++) {
        found->expected[ko_linear_sensors[j]] = expected[j];
    }
#endif
    ko_model_centre(&context, x, &cache);
    ko_draw(0, x, NULL, base, point);
    ko_model_levels(&context, 0, point, &cache);
    ko_model_advance(&context, point, expected, change, &cache);
    ko_model_loops(&context, memory, found->margins, &cache);
    for (int32_t i = 0; i < KO_STATES; i++) {
        found->change[ko_order[i]] = change[i];
    }
    ko_model_report(&context, x, found->outputs, found->gradients, &cache);
    for (int32_t j = 0; j < KO_SAMPLED; j++) {
        found->expected[ko_sampled_sensors[j]] = expected[j];
    }
#elif KO_SIGMA
    ko_sense_cache sense_cache;
    ko_model_sense_pose(&context, x, &sense_cache);
    ko_model_sense(&context, x, found->expected, &sense_cache);
    ko_model_report(&context, x, found->outputs, found->gradients, &cache);
    ko_real start[KO_STATES];
    ko_copy(start, x, KO_STATES);
#if KO_DRIFTS
    ko_model_propagate(&context, x, start, &cache);
#endif
    ko_model_pose(&context, start, &cache);
    ko_model_advance(&context, start, found->change, memory, found->margins, &cache);
#if KO_DRIFTS /* the drift is the speeds' share of the positions, found without the positions' own rounding */
    ko_real speeds[KO_STATES] = {KO_REAL(0.0)};
    ko_copy(&speeds[KO_POSITIONS], &x[KO_POSITIONS], KO_STATES - KO_POSITIONS);
    ko_model_propagate(&context, speeds, start, &cache);
    for (int32_t i = 0; i < KO_POSITIONS; i++) {
        found->change[i] += start[i];
    }
#endif
#elif KO_ROUND > 1
    kb_probe_slopes(&context, core, &cache, found);
#else
    ko_model_sense(&context, x, found->expected, found->jacobian, &cache);
    ko_model_advance(&context, x, found->change, memory, found->margins, found->outputs, found->gradients, &cache);
    for (int32_t j = 0; j < KO_STATES; j++) {
        ko_real unit[KO_STATES] = {KO_REAL(0.0)};
        unit[j] = KO_REAL(1.0);
        ko_model_propagate(&context, unit, found->transition[j], &cache);
    }
#endif
}
