/* The work of a covariance step, as tasks that the generator has dealt out to its steps.
 *
 * It linearises where the covariance step began, takes from P what the covariance step before has accepted, carries P
 * over one covariance step, and forecasts the sensors for the next. F is half a step of the positions, a whole one of
 * the rest, and another half. */
#ifndef KO_MULTIRATE_TASKS_H
#define KO_MULTIRATE_TASKS_H

#include "linalg/ko_batch.h"
#include "filter/ko_restart.h"

#if KO_LEARNED > 0
/* In the course of a covariance step P is not whole, so a save takes this copy. */
KO_FUNCTION void ko_keep_learned(ko_core *core)
{
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        for (int32_t l = k; l < KO_LEARNED; l++) {
            core->multirate.learned[k][l] = core->belief.p[ko_learned[k].state][ko_learned[l].state];
        }
    }
}
#endif

KO_NOINLINE void ko_linearise(const ko_context *context, ko_multirate *multirate, int32_t step)
{
    ko_model_linearise(context, multirate->x, multirate->input, multirate->memory, multirate->time, step,
                       &multirate->scratch.linearise);
    if (step == KO_LINEARISED) {
        ko_model_keep_jacobians(context, multirate->jacobians, &multirate->scratch.linearise);
    }
}

/* Each position moves with its speed for half a covariance step, in the upper triangle of p. */
KO_NOINLINE void ko_half_step(ko_real p[][KO_STATES])
{
    const ko_real half = (KO_REAL(0.5) * KO_STEP) * (ko_real)KO_COVARIANCE_STEPS;
    for (int32_t d = 0; d < KO_KINEMATIC_ROWS; d++) {
        const int32_t i = ko_kinematic_rows[d][0];
        const int32_t speed = ko_kinematic_rows[d][1];
        p[i][i] = ko_fma(half, ko_fma(half, p[speed][speed], p[i][speed] + p[i][speed]), p[i][i]);
        for (int32_t k = 0; k < i; k++) {
            p[k][i] = ko_fma(half, p[k][speed], p[k][i]);
        }
        for (int32_t k = i + 1; k < speed; k++) {
            p[i][k] = ko_fma(half, p[k][speed], p[i][k]);
        }
        KO_UNROLL_SOME for (int32_t k = speed; k < KO_STATES; k++) {
            p[i][k] = ko_fma(half, p[speed][k], p[i][k]);
        }
    }
}

#if KO_LEARNED > 0
/* Gives P beforehand what the weights withhold of the downdate, and sets those for the steps to come. */
KO_FUNCTION void ko_learn(ko_core *core, const ko_downdate *downdate)
{
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        const ko_real before = core->belief.p[i][i];
        const ko_real *const own = ko_downdate_column(downdate, i);
        const ko_real after = before - ko_downdate_entry(own, own);
        for (int32_t l = k; (core->learning[k].kept > KO_REAL(0.0)) && (l < KO_LEARNED); l++) {
            const int32_t j = ko_learned[l].state;
            const ko_real kept = core->learning[k].kept * core->learning[l].kept;
            const ko_real taken = ko_downdate_entry(own, ko_downdate_column(downdate, j));
            core->belief.p[i][j] = ko_fma(kept, taken, core->belief.p[i][j]);
        }
        ko_weigh_update(core, k, core->multirate.corrections[k], before, after);
        core->multirate.corrections[k] = KO_REAL(0.0);
    }
}
#endif

KO_NOINLINE void ko_weigh_samples(ko_core *core)
{
    ko_multirate *const multirate = &core->multirate;
    ko_batch batch;
    ko_factor_batch(&multirate->forecast, multirate->noise, multirate->accepted_before, &batch);
    ko_find_downdate(&multirate->forecast, &batch, &multirate->scratch.downdate);
#if KO_LEARNED > 0
    ko_learn(core, &multirate->scratch.downdate);
#endif
}

KO_NOINLINE void ko_finish_prediction(const ko_context *context, ko_core *core)
{
    ko_propagate_diagonal(core->multirate.jacobians, core->belief.p);
    ko_half_step(core->belief.p);
    ko_add_noise(context, core, core->belief.p);
    core->multirate.next_flags = ko_cap(core);
    if (core->multirate.is_inflating) {
        ko_add_inflation(context->parameters, core);
    }
    ko_fill_lower(core->belief.p);
}

/* Says whether the deviations are finite. */
KO_NOINLINE bool ko_find_deviations(ko_core *core)
{
    ko_real *const std = core->multirate.std;
    ko_real sum = KO_REAL(0.0);
    for (int32_t block_row = KO_RATE_BLOCK_ROWS + KO_SENSOR_BLOCK_ROWS; block_row < KO_BLOCK_ROWS; block_row++) {
        ko_output_deviations(block_row, core->multirate.jacobians, core->belief.p, std);
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        std[i] = ko_sqrt(core->belief.p[i][i]);
        sum += std[i];
    }
    return ko_is_finite(sum);
}

KO_NOINLINE void ko_publish(ko_multirate *multirate)
{
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        ko_copy_long(ko_near(multirate->forecast.cross[j]), multirate->scratch.cross[j], KO_STATES);
    }
    for (int32_t block_row = KO_RATE_BLOCK_ROWS; block_row < (KO_RATE_BLOCK_ROWS + KO_SENSOR_BLOCK_ROWS); block_row++) {
        for (int32_t fuller = KO_RATE_BLOCK_ROWS; fuller <= block_row; fuller++) {
            ko_forecast_spread(block_row, fuller, multirate->jacobians, &multirate->forecast);
        }
    }
    ko_set_apart(&multirate->forecast);
    multirate->flags = multirate->next_flags;
    multirate->has_forecast = true;
}

KO_INLINE void ko_do_task(const ko_context *context, ko_core *core, int32_t task)
{
    ko_multirate *const multirate = &core->multirate;
    if (task < KO_TASK_DOWNDATE) {
        KO_PHASE(2);
#if KO_LEARNED > 0
        ko_test_conditions(context, core);
#endif
        ko_weigh_samples(core);
    } else if (task < KO_TASK_FIRST_HALF) {
        KO_PHASE(2);
        ko_apply_downdate(&multirate->scratch.downdate, (task - KO_TASK_DOWNDATE) * KO_HEIGHT, core->belief.p);
    } else if (task < KO_TASK_ROWS) {
        KO_PHASE(1);
        ko_half_step(core->belief.p);
        ko_fill_lower(core->belief.p);
    } else if (task < KO_TASK_COLUMNS) {
        ko_propagate_rows(task - KO_TASK_ROWS, multirate->jacobians, core->belief.p, multirate->scratch.propagated);
    } else if (task < KO_TASK_SECOND_HALF) {
        ko_propagate_columns(task - KO_TASK_COLUMNS, multirate->jacobians, multirate->scratch.propagated,
                             core->belief.p);
    } else if (task < KO_TASK_FORECAST) {
        ko_finish_prediction(context, core);
    } else {
        KO_PHASE(2);
        ko_forecast_cross(KO_RATE_BLOCK_ROWS + (task - KO_TASK_FORECAST), multirate->jacobians, core->belief.p,
                          multirate->scratch.cross);
    }
}

/* This step's share. Says whether the covariance is still finite. */
KO_NOINLINE bool ko_work(const ko_context *context, ko_core *core)
{
    ko_multirate *const multirate = &core->multirate;
    const int32_t step = multirate->step;
    bool is_finite = true;
    KO_PHASE(1);
    ko_linearise(context, multirate, step);
    for (int32_t task = ko_first_tasks[step]; task < ko_first_tasks[step + 1]; task++) {
        ko_do_task(context, core, task);
    }
    multirate->step = (step + 1) % KO_COVARIANCE_STEPS;
    if (multirate->step == 0) {
        ko_publish(multirate);
#if KO_LEARNED > 0
        ko_keep_learned(core);
#endif
        KO_PHASE(3);
        is_finite = ko_find_deviations(core);
    }
    return is_finite;
}

#endif
