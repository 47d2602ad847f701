/* The binding, and what a smoother needs besides: a record of each step, and the estimates for any belief. */

static void kb_record_prediction(const void *context, void *cache, const void *prior, const void *belief,
                                 const void *next);
static inline void kb_record_points(const void *context, void *potter, const void *factor, const void *rows);

#define KO_TRACE_PREDICTION kb_record_prediction
#define KO_TRACE_POINTS kb_record_points

#include "binding.c"

#define KB_LOOP_CLOSINGS 4

typedef struct {
    ko_belief posterior;
    ko_belief prediction; /* for the next step, before whole turns are taken out and variances capped */
    ko_real cross[KO_STATES][KO_STATES]; /* the covariance of the prediction with the posterior */
    ko_real prior[KO_STATES];
    ko_real stored[KO_STATES]; /* the next step's prior, unless a sensor's first sample replaces it */
    ko_core core;
} kb_record;

static kb_record *kb_record_of(const ko_context *context)
{
    return kb_handle_of((ko_core *)context->core)->record;
}

static inline void kb_record_points(const void *context, void *potter, const void *factor, const void *rows)
{
    kb_record *const record = kb_record_of(context);
    if (record != NULL) {
        kb_cross_from_points(potter, factor, rows, record->cross);
    }
}

#if KO_ATTITUDES
/* The next step may state an attitude the other way round. The record must do the same. */
static void kb_restate(const ko_context *context, kb_record *record)
{
    ko_real restated[KO_STATES];
    ko_real jacobian[KO_STATES][KO_STATES];
    ko_core core = record->core;
    ko_model_restate(context, record->prediction.x, restated, jacobian);
    for (int32_t j = 0; j < KO_STATES; j++) {
        ko_real column[KO_STATES];
        for (int32_t i = 0; i < KO_STATES; i++) {
            column[i] = record->cross[i][j];
        }
        for (int32_t i = 0; i < KO_STATES; i++) {
            record->cross[i][j] = ko_dot(jacobian[i], column, KO_STATES);
        }
    }
    core.belief = record->prediction;
    ko_restate(context->parameters, &core);
    record->prediction = core.belief;
}
#endif

static void kb_record_prediction(const void *context, void *cache, const void *prior, const void *belief,
                                 const void *next)
{
    kb_record *const record = kb_record_of(context);
    if (record != NULL) {
        record->core = *((const ko_context *)context)->core;
        ko_copy(record->prior, prior, KO_STATES);
        record->posterior = *(const ko_belief *)belief;
        record->prediction = *(const ko_belief *)next;
        kb_finish_cross(context, cache, &record->posterior, record->cross);
#if KO_ATTITUDES
        kb_restate(context, record);
#endif
    }
}

KB_EXPORT size_t kb_record_size(void)
{
    return sizeof(kb_record);
}

KB_EXPORT void kb_record_steps(kb_handle *handle, size_t steps, const KB_NAME(_inputs) inputs[], uint32_t status[],
                               kb_record records[])
{
    KB_NAME(_outputs) outputs;
    for (size_t k = 0U; k < steps; k++) {
        handle->record = &records[k];
        status[k] = KB_NAME(_step)(&handle->observer, &inputs[k], &outputs);
        ko_copy(records[k].stored, handle->observer.core.belief.x, KO_STATES);
    }
    handle->record = NULL;
}

/* The estimates for each record's posterior. A step with no fresh sample reports its belief as it is. */
KB_EXPORT void kb_report(const kb_handle *handle, size_t steps, const KB_NAME(_inputs) stale[],
                         const kb_record records[], KB_NAME(_outputs) outputs[])
{
    kb_handle scratch = *handle;
    ko_core *const core = &scratch.observer.core;
    for (size_t k = 0U; k < steps; k++) {
        *core = records[k].core;
        core->belief = records[k].posterior;
#if KO_LOOP_MEMORY
        for (int32_t i = 0; i < KB_LOOP_CLOSINGS; i++) { /* they were closed in the filter's pose, not in this one */
            const ko_context context = ko_context_of(&scratch.observer.parameters, core);
            ko_real memory[KO_MEMORY];
            ko_model_close_loops(&context, core->belief.x, memory);
            ko_copy(core->memory, memory, KO_MEMORY);
        }
#endif
        (void)KB_NAME(_step)(&scratch.observer, &stale[k], &outputs[k]);
    }
}
