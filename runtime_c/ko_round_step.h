/* One step of an EKF whose covariance advances once in a round of KO_ROUND steps. Every step corrects and predicts the
 * state, with the forecast of the sensors that the round before has left, and does its share of the round's work. */
#ifndef KO_ROUND_STEP_H
#define KO_ROUND_STEP_H

#include "ko_chores.h"
#include "ko_health.h"
#include "ko_round_work.h"

/* The round's work takes several steps, so what it reads is set aside. */
KO_NOINLINE void ko_open_round(const ko_context *context, ko_core *core)
{
    ko_round *const round = &core->round;
    ko_copy(round->x, core->belief.x, KO_STATES);
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        round->input[i] = round->has_forecast ? round->next_input[i] : core->input[i];
        round->next_input[i] = KO_REAL(0.0);
    }
    ko_copy(round->memory, core->memory, KO_MEMORY);
    round->time[0] = context->time;
    ko_sensor_noise(context, round->noise);
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        round->heard_before[j] = round->heard[j];
        round->heard[j] = KO_REAL(0.0);
    }
    round->is_doubted = round->wants_doubt;
    round->wants_doubt = false;
}

/* All at once. */
KO_FUNCTION void ko_find_slopes(const ko_context *context, ko_core *core)
{
    ko_open_round(context, core);
    for (int32_t step = 0; step <= KO_LINEARISED; step++) {
        ko_linearise(context, &core->round, step);
    }
}

/* Slopes, and the outputs' deviations, for the time until the first round has found its own. */
KO_NOINLINE void ko_prime(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_find_slopes(&context, core);
    (void)ko_find_deviations(core);
}

/* P is whole only between rounds. */
KO_NOINLINE void ko_end_round(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    for (int32_t step = core->round.step; (step > 0) && (step < KO_ROUND); step++) {
        (void)ko_work(&context, core);
    }
}

/* P is that before any sample of the round. A sample has the gain of the middle one: as if half the others that its
 * sensor gave in the last round had come before it, and had agreed with the estimate. */
KO_INLINE uint32_t ko_correct(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                              const ko_real expected[], ko_real x[])
{
    ko_round *const round = &core->round;
    ko_real weights[KO_SENSORS];
    ko_real innovations[KO_SENSORS];
    ko_joint joint;
    uint32_t status = 0U;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        weights[j] = KO_REAL(0.5) * ko_max(round->heard_before[j] - KO_REAL(1.0), KO_REAL(0.0));
        innovations[j] = KO_REAL(0.0);
        if (KO_UNLIKELY(!sample->fresh[j])) {
            status |= ko_miss(core, j);
        } else {
            ko_reading reading;
            reading.value = sample->value[j];
            reading.innovation = ko_within(reading.value - expected[j], ko_sensors[j].period);
            reading.noise = round->noise[j];
            reading.variance = round->forecast.spread[j][j] + round->noise[j];
            reading.nis = (reading.innovation * reading.innovation) / reading.variance;
            if (!KO_UNLIKELY(!ko_admit(parameters, core, j, &reading, &status))) {
                round->heard[j] += KO_REAL(1.0);
                weights[j] += KO_REAL(1.0);
                innovations[j] = reading.innovation / weights[j];
            }
        }
    }
    ko_factor_joint(&round->forecast, round->noise, weights, &joint);
    ko_apply_joint(&round->forecast, &joint, innovations, x);
#if KO_LEARNED > 0
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        round->corrections[k] += x[i] - core->belief.x[i];
        x[i] = ko_weighted(core, k, core->belief.x[i], x[i]);
    }
#endif
    return status;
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
    ko_copy(x, core->belief.x, KO_STATES);
    ko_model_sense(context, x, expected, &cache);
    if (core->round.has_forecast) {
        *status |= ko_correct(context->parameters, core, sample, expected, x);
    }
    KO_TRACE_CORRECTED(core, x);

    KO_PHASE(1);
    ko_model_advance(context, x, core->round.slopes, change, memory, margins, outputs, &cache);

    KO_PHASE(3);
    ko_model_unwrap(context, x, estimates->value);
    for (int32_t k = 0; k < KO_OUTPUTS; k++) {
        estimates->value[KO_STATES + k] = outputs[k];
    }
    ko_copy(estimates->std, core->round.std, KO_ESTIMATES);
    ko_real sum = KO_REAL(0.0);
    KO_INNER for (int32_t i = 0; i < KO_STATES; i++) {
        x[i] += change[i];
        sum += x[i];
    }
    const bool is_finite = ko_is_finite(sum);
    if (is_finite) {
        *status |= core->round.flags | ko_keep_memory(context, core, x, memory, margins);
        ko_copy(core->belief.x, x, KO_STATES);
    }
    return is_finite;
}

KO_INLINE uint32_t ko_step(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                           ko_estimates *estimates)
{
    const ko_context context = ko_context_of(parameters, core);
    uint32_t status = ko_take_sample(parameters, core, sample);
    for (int32_t i = 0; i < KO_INPUTS; i++) {
        core->round.next_input[i] += core->input[i] * (KO_REAL(1.0) / (ko_real)KO_ROUND);
    }
    if (core->round.step == 0) {
        ko_open_round(&context, core);
    }
    bool is_finite = ko_follow(&context, core, sample, estimates, &status);
    if (is_finite) {
        is_finite = ko_work(&context, core);
    }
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

#endif
