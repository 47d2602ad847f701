/* One step of an EKF whose covariance advances once in KO_COVARIANCE_STEPS steps, a covariance step. Every step
 * corrects and predicts the state, with the forecast of the sensors that the covariance step before has left, and does
 * its share of the covariance step's work. */
#ifndef KO_MULTIRATE_H
#define KO_MULTIRATE_H

#include "filter/ko_step.h"
#include "monitor/ko_health.h"
#include "filter/ko_multirate_tasks.h"

/* The covariance step's work takes several steps, so what it reads is set aside. */
KO_NOINLINE void ko_begin_tasks(const ko_context *context, ko_core *core)
{
    ko_multirate *const multirate = &core->multirate;
    ko_copy(multirate->x, core->belief.x, KO_STATES);
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        multirate->input[i] = multirate->has_forecast ? multirate->next_input[i] : core->input[i];
        multirate->next_input[i] = KO_REAL(0.0);
    }
    ko_copy(multirate->memory, core->memory, KO_MEMORY);
    multirate->time[0] = context->time;
    ko_sensor_noise(context, multirate->noise);
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        multirate->accepted_before[j] = multirate->accepted[j];
        multirate->accepted[j] = KO_REAL(0.0);
    }
    multirate->is_factored = false;
    multirate->is_inflating = multirate->wants_inflation;
    multirate->wants_inflation = false;
}

KO_FUNCTION void ko_linearise_at_once(const ko_context *context, ko_core *core)
{
    for (int32_t step = 0; step <= KO_LINEARISED; step++) {
        ko_linearise(context, &core->multirate, step);
    }
}

KO_FUNCTION void ko_find_jacobians(const ko_context *context, ko_core *core)
{
    ko_begin_tasks(context, core);
    ko_linearise_at_once(context, core);
}

#if KO_ATTITUDES
/* Between covariance steps, where P is whole. The forecast is restated with P, and the Jacobians are found anew. */
KO_NOINLINE void ko_restate_multirate(const ko_context *context, ko_core *core)
{
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        ko_real row[KO_STATES];
        ko_copy(row, core->multirate.forecast.cross[j], KO_STATES);
        ko_model_restate_change(context, core->belief.x, row, core->multirate.forecast.cross[j]);
    }
    ko_restate(context->parameters, core);
    ko_fill_lower(core->belief.p);
    ko_copy(core->multirate.x, core->belief.x, KO_STATES);
    ko_linearise_at_once(context, core);
    (void)ko_find_deviations(core);
}
#endif

/* After a change of P from outside, what was found from it no longer holds. */
KO_NOINLINE void ko_restart_multirate(ko_core *core)
{
    ko_multirate *const multirate = &core->multirate;
    for (int32_t k = 0; k < KO_JACOBIAN_ENTRIES; k++) {
        multirate->jacobians[k] = KO_REAL(0.0);
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        multirate->accepted[j] = KO_REAL(0.0);
        multirate->is_used[j] = false;
        for (int32_t i = 0; i < KO_STATES; i++) {
            multirate->forecast.cross[j][i] = KO_REAL(0.0);
        }
        for (int32_t i = 0; i < KO_SENSORS; i++) {
            multirate->forecast.spread[i][j] = KO_REAL(0.0);
        }
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        multirate->std[i] = ko_sqrt(core->belief.p[i][i]);
    }
#if KO_LEARNED > 0
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        multirate->corrections[k] = KO_REAL(0.0);
    }
    ko_keep_learned(core);
#endif
    multirate->step = 0;
    multirate->flags = 0U;
    multirate->has_forecast = false;
    multirate->wants_inflation = false;
}

/* Jacobians, and the outputs' deviations, for the time until the first covariance step has found its own. */
KO_NOINLINE void ko_prime(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_find_jacobians(&context, core);
    (void)ko_find_deviations(core);
}

/* P is whole only between covariance steps. */
KO_NOINLINE void ko_finish_tasks(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    for (int32_t step = core->multirate.step; (step > 0) && (step < KO_COVARIANCE_STEPS); step++) {
        (void)ko_work(&context, core);
    }
}

/* P is that before any sample of the covariance step. A sample has the gain of the middle one: as if half the others
 * that its sensor gave in the last covariance step had come before it, and had agreed with the estimate. */
KO_NOINLINE void ko_factor_for_step(ko_multirate *multirate)
{
    ko_real weights[KO_SENSORS];
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_real earlier = KO_REAL(0.5) * ko_max(multirate->accepted_before[j] - KO_REAL(1.0), KO_REAL(0.0));
        weights[j] = earlier + (multirate->is_used[j] ? KO_REAL(1.0) : KO_REAL(0.0));
        multirate->shares[j] = KO_REAL(1.0) / (earlier + KO_REAL(1.0));
    }
    ko_factor_batch(&multirate->forecast, multirate->noise, weights, &multirate->batch);
    multirate->is_factored = true;
}

/* The factors serve until the covariance step ends, or other sensors are used. */
KO_INLINE uint32_t ko_correct(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                              const ko_real expected[], ko_real x[])
{
    ko_multirate *const multirate = &core->multirate;
    ko_real innovations[KO_SENSORS];
    uint32_t status = 0U;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        bool is_used = false;
        innovations[j] = KO_REAL(0.0);
        if (KO_UNLIKELY(!sample->fresh[j])) {
            status |= ko_miss(core, j);
        } else {
            ko_reading reading;
            reading.value = sample->value[j];
            reading.innovation = ko_within(reading.value - expected[j], ko_sensors[j].period);
            reading.noise = multirate->noise[j];
            reading.variance = multirate->forecast.spread[j][j] + multirate->noise[j];
            reading.nis = (reading.innovation * reading.innovation) / reading.variance;
            if (!KO_UNLIKELY(!ko_admit(parameters, core, j, &reading, &status))) {
                multirate->accepted[j] += KO_REAL(1.0);
                innovations[j] = reading.innovation;
                is_used = true;
            }
        }
        if (KO_UNLIKELY(is_used != multirate->is_used[j])) {
            multirate->is_used[j] = is_used;
            multirate->is_factored = false;
        }
    }
    if (!multirate->is_factored) {
        ko_factor_for_step(multirate);
    }
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        innovations[j] *= multirate->shares[j];
    }
    ko_apply_batch(&multirate->forecast, &multirate->batch, innovations, core->belief.x, x);
#if KO_LEARNED > 0
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        multirate->corrections[k] += x[i] - core->belief.x[i];
        x[i] = ko_weighted(core, k, core->belief.x[i], x[i]);
    }
#endif
    return status;
}

KO_NOINLINE void ko_carry(const ko_real jacobians[], const ko_real correction[], const ko_real way[],
                          ko_real rates[restrict], ko_real shifts[restrict])
{
    ko_times_vector(0, KO_RATE_BLOCK_ROWS, jacobians, way, rates);
    ko_times_vector(KO_RATE_BLOCK_ROWS + KO_SENSOR_BLOCK_ROWS, KO_BLOCK_ROWS, jacobians, correction, shifts);
}

/* The change of the corrected state over a step, and its outputs. The held A and G carry the correction. */
KO_INLINE void ko_advance(const ko_context *context, const ko_real x[], ko_real change[], ko_real memory[],
                          ko_real margins[], ko_real outputs[], ko_step_cache *cache)
{
    const ko_real *const jacobians = context->core->multirate.jacobians;
    ko_real correction[KO_STATES];
    ko_real way[KO_STATES];
    ko_real rates[KO_STATES];
    ko_real shifts[KO_ROOM(KO_OUTPUTS)];
    ko_model_aim(context, x, correction, way, cache);
    ko_carry(jacobians, correction, way, rates, shifts);
    ko_model_advance(context, rates, &jacobians[KO_DIAGONAL_ENTRIES], shifts, change, memory, margins, outputs, cache);
}

/* Corrects the stored state, reports it and predicts the next, which is stored only if it is finite. */
KO_NOINLINE bool ko_follow(const ko_context *context, ko_core *core, const ko_sample *sample, ko_estimates *estimates,
                           uint32_t *status)
{
    ko_step_cache cache;
    ko_real expected[KO_SENSORS];
    ko_real x[KO_STATES];
    ko_real change[KO_STATES];
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_real margins[2];
    ko_real outputs[KO_ROOM(KO_OUTPUTS)];
    KO_PHASE(2);
    ko_model_sense(context, core->belief.x, expected, &cache);
    if (core->multirate.has_forecast) {
        *status |= ko_correct(context->parameters, core, sample, expected, x);
    } else {
        ko_copy(x, core->belief.x, KO_STATES);
    }
    KO_TRACE_CORRECTED(core, x);
#if KO_LATE > 0
    ko_note_correction(core, x);
#endif

    KO_PHASE(1);
    ko_advance(context, x, change, memory, margins, outputs, &cache);

    KO_PHASE(3);
    ko_model_unwrap(context, x, estimates->value);
    KO_UNROLL_WHOLE for (int32_t k = 0; k < KO_OUTPUTS; k++) {
        estimates->value[KO_STATES + k] = outputs[k];
    }
    ko_copy_long(estimates->std, core->multirate.std, KO_ESTIMATES);
    ko_real sum = KO_REAL(0.0);
    KO_UNROLL_WHOLE for (int32_t i = 0; i < KO_STATES; i++) {
        x[i] += change[i];
        sum += x[i];
    }
    const bool is_finite = ko_is_finite(sum);
    if (is_finite) {
        *status |= core->multirate.flags | ko_keep_memory(context, core, x, memory, margins);
        ko_copy_long(core->belief.x, x, KO_STATES);
    }
    return is_finite;
}

KO_INLINE uint32_t ko_step(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                           ko_estimates *estimates)
{
    const ko_context context = ko_context_of(parameters, core);

    /* Take the inputs, and initialise from the first samples. */
    uint32_t status = ko_take_sample(parameters, core, sample);
#if KO_LATE > 0
    status |= ko_use_late_samples(&context, core, &core->belief, sample);
#endif
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        core->multirate.next_input[i] += core->input[i] * (KO_REAL(1.0) / (ko_real)KO_COVARIANCE_STEPS);
    }
    if (core->multirate.step == 0) {
        ko_begin_tasks(&context, core);
#if KO_ATTITUDES
        ko_real margin[1];
        ko_model_attitude_margin(&context, core->belief.x, margin);
        if (KO_UNLIKELY(margin[0] < KO_REAL(0.0))) {
            ko_restate_multirate(&context, core);
        }
#endif
    }

    /* Update and predict the state, then do this step's share of the covariance's work. */
    bool is_finite = ko_follow(&context, core, sample, estimates, &status);
    if (is_finite) {
        is_finite = ko_work(&context, core);
    }

    /* Recover if either is not finite. */
    KO_PHASE(3);
    if (!is_finite) {
        ko_recover(parameters, core);
        ko_report_failure(&context, core, estimates);
        status |= KO_DIVERGED | KO_CONVERGING;
    } else if (core->unsettled > 0U) {
        status = ko_settle(parameters, core, status);
    } else {
        /* an ordinary step */
    }
    return ko_finish_step(parameters, core, status);
}

KO_INLINE void ko_complete_covariance(const ko_parameters *parameters, ko_core *core)
{
    ko_finish_tasks(parameters, core);
}

KO_INLINE void ko_covariance_changed(ko_core *core)
{
    ko_restart_multirate(core);
}

KO_INLINE void ko_state_changed(const ko_parameters *parameters, ko_core *core)
{
    ko_prime(parameters, core);
}

KO_INLINE void ko_request_inflation(const ko_parameters *parameters, ko_core *core)
{
    (void)parameters;
    core->multirate.wants_inflation = true;
}

KO_INLINE ko_real ko_variance(const ko_core *core, int32_t state)
{
    return ko_square(core->multirate.std[state]);
}

#if KO_LEARNED > 0
KO_INLINE ko_real ko_learned_covariance(const ko_core *core, int32_t k, int32_t l)
{
    return core->multirate.learned[k][l];
}
#endif

KO_INLINE bool ko_has_innovations(const ko_core *core)
{
    return core->multirate.has_forecast;
}

#endif
