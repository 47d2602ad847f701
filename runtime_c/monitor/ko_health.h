/* Decides for each sample whether the filter may use it, and notices missing, stuck and faulty sensors. */
#ifndef KO_HEALTH_H
#define KO_HEALTH_H

#include "monitor/ko_isolation.h"
#include "monitor/ko_stuck.h"

#define KO_SKIPPED (KO_INVALID_SAMPLE | KO_REJECTED_SAMPLE | KO_HELD_BACK)
#define KO_MEAN_WEIGHT ((ko_real)1.0 / (ko_real)KO_MEAN_STEPS)
#define KO_MOST_MEAN_WEIGHT KO_REAL(0.2) /* of a slow sensor's sample */
#define KO_BIASED KO_REAL(0.2) /* a mean of the NIS with its innovation's sign, over the squared gate */
#define KO_SIGN_WEIGHT KO_REAL(0.03125)
#define KO_JITTER 4U /* a gap of up to so many steps is taken for a habit of the sensor */
#define KO_SENSOR_FAULTS (KO_MISSING_SAMPLES | KO_STUCK_SENSOR | KO_FAULTY_SENSOR)

KO_INLINE void ko_filter_nis(ko_health *health, ko_real nis, ko_real signed_nis, ko_real mean_weight)
{
    health->mean = ko_fma(mean_weight, signed_nis - health->mean, health->mean);
    health->filtered_nis = ko_fma(KO_NIS_WEIGHT, nis - health->filtered_nis, health->filtered_nis);
}

#if KO_LEARNS_NOISE
/* Signs alone, so that no outlier can sway it. */
KO_INLINE void ko_correlate_signs(ko_health *health, ko_real innovation)
{
    const ko_real agreement = ko_copysign(KO_SIGN_WEIGHT, innovation * health->innovation);
    health->correlation = ko_fma(KO_REAL(1.0) - KO_SIGN_WEIGHT, health->correlation, agreement);
}
#endif

/* A step without a usable sample from this sensor. */
KO_INLINE uint32_t ko_count_miss(ko_core *core, int32_t sensor)
{
    ko_health *const health = &core->health[sensor];
    if (health->is_routine && (ko_sensors[sensor].timeout == 0U) && (health->last < KO_LARGEST)) {
        health->timeout = (2U * health->jitter) + 1U; /* it has been coming in every step */
    }
    health->is_routine = false;
    if (health->age < (uint32_t)INT32_MAX) {
        health->age++;
    }
    health->flags &= KO_STUCK_SENSOR | KO_FAULTY_SENSOR;
    if (health->age > (health->timeout + ko_sensors[sensor].delay)) {
        health->flags |= KO_MISSING_SAMPLES;
    }
    return health->flags;
}

/* For the filters, which are given no late samples. */
KO_INLINE uint32_t ko_miss(ko_core *core, int32_t sensor)
{
#if KO_LATE > 0
    return (ko_sensors[sensor].delay > 0U) ? 0U : ko_count_miss(core, sensor);
#else
    return ko_count_miss(core, sensor);
#endif
}

/* The gate widens with the filtered NIS, to suit a sensor that is noisier than declared. */
KO_FUNCTION ko_real ko_nis_limit(const ko_health *health, ko_real gate)
{
    return (KO_REAL(0.5) * gate) * (KO_REAL(1.0) + ko_max(health->filtered_nis, KO_REAL(1.0)));
}

/* For a sensor that is not to blame. Each rejection about doubles its gate, so the filter soon follows it. */
KO_FUNCTION uint32_t ko_judge_innovation(ko_core *core, ko_health *health, const ko_reading *reading, ko_real gate)
{
    const ko_real nis = reading->nis;
    const ko_real limit = ko_nis_limit(health, gate);
    const bool is_within = nis <= limit;
    const ko_real mean_weight = ko_min(KO_MEAN_WEIGHT * ((ko_real)health->age + KO_REAL(1.0)), KO_MOST_MEAN_WEIGHT);
    const ko_real signed_nis = ko_copysign(ko_min(nis, KO_CONSISTENT * gate), reading->innovation);
    ko_filter_nis(health, is_within ? nis : limit, is_within ? signed_nis : health->mean, mean_weight);
    core->has_updated = core->has_updated || is_within;
    health->is_followed = (health->is_followed && !is_within) || (health->filtered_nis > (KO_CONSISTENT * gate));
    if (core->is_converging && (health->filtered_nis > (KO_CONSISTENT * gate))) {
        ko_unsettle_for(core, KO_SETTLE_STEPS);
    } else if ((health->run >= KO_FEW_SAMPLES) || (health->filtered_nis > (KO_LOST * gate))) { /* a brief upset */
        ko_unsettle_for(core, 2U * (health->age + 1U));
    } else {
        /* noise comes in bursts, but does not keep to one side */
    }
    if (health->filtered_nis <= (KO_LOST * gate)) {
        health->strikes = 0U;
    } else if (nis > gate) {
        health->strikes += (health->age < health->timeout) ? (health->age + 1U) : 1U;
    } else {
        /* an outlier's wake: the filtered NIS is still high, but this sample fits */
    }
    return (is_within ? 0U : KO_REJECTED_SAMPLE) | ((health->strikes >= KO_LOST_STEPS) ? KO_DIVERGED : 0U);
}

KO_FUNCTION uint32_t ko_judge_sample(ko_core *core, int32_t sensor, const ko_reading *reading, ko_real gate)
{
    ko_health *const health = &core->health[sensor];
    ko_isolation *const isolation = &health->isolation;
    const bool is_abrupt = !ko_sensors[sensor].is_alone && ko_is_abrupt(health, sensor, reading, gate);
    uint32_t flags = KO_REJECTED_SAMPLE;
    if (isolation->is_isolated) {
        isolation->is_isolated = ko_stays_isolated(core, sensor, reading, gate);
        health->is_followed = !isolation->is_isolated;
    } else if (!health->is_followed &&
               (is_abrupt || !(core->is_converging || (reading->nis <= ko_nis_limit(health, gate))))) {
        ko_isolate(isolation, reading, is_abrupt, ko_is_proven(core));
    } else {
        /* it is within the gate, or the filter has yet to catch up with it */
    }
    if (!isolation->is_isolated) {
        flags = ko_judge_innovation(core, health, reading, gate);
    } else if (isolation->samples >= KO_FEW_SAMPLES) {
        flags |= KO_FAULTY_SENSOR;
    } else {
        /* so far, an outlier */
    }
    return flags;
}

KO_NOINLINE uint32_t ko_judge(const ko_parameters *parameters, ko_core *core, int32_t sensor, ko_real value,
                              ko_real innovation, ko_real variance, ko_real noise)
{
    ko_health *const health = &core->health[sensor];
    const ko_reading reading = {value, innovation, variance, noise, (innovation * innovation) / variance};
    const ko_real gate = ko_gate(parameters);
    uint32_t flags = 0U;
    if (!ko_is_finite(value)) {
        flags = KO_INVALID_SAMPLE | ko_count_miss(core, sensor);
    } else if (!(variance > KO_REAL(0.0))) {
        flags = KO_REJECTED_SAMPLE | KO_DIVERGED;
        core->unsettled = KO_SETTLE_STEPS;
    } else {
        if (ko_sensors[sensor].detect_stuck && (value == health->last)) {
            flags = ko_judge_repeat(parameters, core, sensor, &reading);
        } else {
            health->is_followed = health->is_followed || ((health->flags & KO_STUCK_SENSOR) != 0U); /* it jumps back */
            flags = ko_end_repeats(health, &reading, gate);
        }
        const bool is_same_side = (innovation * health->innovation) > KO_REAL(0.0);
        if (reading.nis < (KO_CONSISTENT * gate)) {
            health->run = 0U;
        } else {
            health->run = is_same_side ? (health->run + ((health->run < KO_FEW_SAMPLES) ? 1U : 0U)) : 1U;
        }
        if (((flags & KO_SKIPPED) == 0U) || health->isolation.is_isolated) {
            flags |= ko_judge_sample(core, sensor, &reading, gate);
        }
        if (core->is_adrift && ((health->flags & KO_SENSOR_FAULTS) != 0U) && (flags == 0U)) {
            core->is_adrift = false;
            core->is_converging = true;
            ko_unsettle_for(core, KO_SETTLE_STEPS);
        }
        health->is_routine =
            (flags == 0U) && ((health->age | health->stuck.repeats | health->run) == 0U) && !health->is_followed;
        if (ko_sensors[sensor].timeout == 0U) {
            health->jitter =
                ((health->age > health->jitter) && (health->age <= KO_JITTER)) ? health->age : health->jitter;
            health->timeout = (2U * ((health->age > health->jitter) ? health->age : health->jitter)) + 1U;
        }
#if KO_LEARNS_NOISE
        ko_correlate_signs(health, innovation);
#endif
        health->age = 0U;
        health->last = value;
        health->innovation = innovation;
        health->variance = variance;
    }
    health->flags = flags & ~KO_HELD_BACK;
    return flags;
}

/* Innovations that have long lain to one side, though within the gate, show an estimate that is wrong and sure of
 * itself. It is not valid meanwhile, and if that lasts, the filter has diverged. */
KO_NOINLINE uint32_t ko_test_means(const ko_parameters *parameters, ko_core *core)
{
    bool is_biased = false;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_health *const health = &core->health[j];
        const ko_real limit = KO_BIASED * ko_gate(parameters);
        is_biased = is_biased || (((health->flags & KO_SENSOR_FAULTS) == 0U) && (ko_abs(health->mean) > limit));
    }
    core->biased_steps = is_biased ? (core->biased_steps + KO_CHECK_STEPS) : 0U;
    if (is_biased) {
        ko_unsettle_for(core, KO_SETTLE_STEPS);
    }
    return (core->biased_steps > KO_MEAN_STEPS) ? KO_DIVERGED : 0U;
}

/* Whether to use a fresh sample. A healthy sensor's ordinary sample, which is nearly every one, needs no judging. */
KO_INLINE bool ko_admit(const ko_parameters *parameters, ko_core *core, int32_t sensor, const ko_reading *reading,
                        uint32_t *status)
{
    ko_health *const health = &core->health[sensor];
    const bool is_new = !ko_sensors[sensor].detect_stuck || (reading->value != health->last);
    const ko_real limit = KO_CONSISTENT * ko_gate(parameters);
    const ko_real square = ko_square(reading->innovation);
    bool is_ordinary = health->is_routine && is_new && (square < (limit * reading->variance));
    if (KO_UNLIKELY(is_ordinary && !ko_sensors[sensor].is_alone &&
                    !(square < (limit * ko_usual_variance(health, sensor, reading))))) {
        /* It is far larger than of late. Unless it came in a jump, judging it would change nothing. */
        is_ordinary = !health->is_followed && !ko_is_abrupt(health, sensor, reading, ko_gate(parameters));
    }
    bool is_admitted = true;
    if (KO_UNLIKELY(!is_ordinary)) {
        const uint32_t flags =
            ko_judge(parameters, core, sensor, reading->value, reading->innovation, reading->variance, reading->noise);
        *status |= flags & ~KO_HELD_BACK;
        is_admitted = (flags & KO_SKIPPED) == 0U;
    } else {
        const ko_real inverse = KO_REAL(1.0) / reading->variance; /* which the filter has found already */
        const ko_real signed_nis = (ko_abs(reading->innovation) * reading->innovation) * inverse;
        ko_filter_nis(health, reading->nis, signed_nis, KO_MEAN_WEIGHT);
#if KO_LEARNS_NOISE
        ko_correlate_signs(health, reading->innovation);
#endif
        health->last = reading->value;
        health->innovation = reading->innovation;
        health->variance = reading->variance;
        core->has_updated = true;
    }
    return is_admitted;
}

#endif
