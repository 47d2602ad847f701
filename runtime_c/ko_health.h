/* Decides for each sample whether the filter may use it, and notices missing, stuck and contradicting sensors.
 *
 * A sample's surprise is its squared innovation over the innovation's variance; `level` is a sensor's running mean of
 * that. The gate grows with the level, and each rejection about doubles it, so no sensor is locked out for long. */
#ifndef KO_HEALTH_H
#define KO_HEALTH_H

#include "ko_context.h"

/* Levels, as multiples of the squared gate: above the first the filter is unsettled, above the second lost. */
#define KO_CALM KO_REAL(0.45)
#define KO_LOST KO_REAL(1.5)
#define KO_LEVEL_WEIGHT KO_REAL(0.0625)

#define KO_FEW_REPEATS 4U
#define KO_LONG_UNREPEATED 50U /* samples */
#define KO_MOVED KO_REAL(64.0) /* a change of eight standard deviations, squared */
#define KO_SKIPPED (KO_INVALID_SAMPLE | KO_REJECTED_SAMPLE)

typedef struct {
    ko_real value;
    ko_real innovation;
    ko_real variance;
    ko_real surprise;
} ko_reading;

KO_INLINE ko_real ko_gate(const ko_parameters *parameters)
{
    return parameters->gate * parameters->gate;
}

KO_INLINE void ko_note_surprise(ko_health *health, ko_real surprise)
{
    health->level = ko_fma(KO_LEVEL_WEIGHT, surprise - health->level, health->level);
}

/* A step without a usable sample from this sensor. */
KO_INLINE uint32_t ko_miss(ko_core *core, int32_t sensor)
{
    ko_health *const health = &core->health[sensor];
    if (health->is_calm && (ko_sensors[sensor].patience == 0U) && (health->last < KO_LARGEST)) {
        health->patience = 1U; /* it has been coming in every step */
    }
    health->is_calm = false;
    if (health->age < (uint32_t)INT32_MAX) {
        health->age++;
    }
    health->flags &= KO_STUCK_SENSOR;
    if (health->age > (health->patience + ko_sensors[sensor].delay)) {
        health->flags |= KO_MISSING_SAMPLES;
    }
    return health->flags;
}

/* Counts in `moves` each time that another sensor has clearly changed. Says whether one of them is unsettled. */
KO_FUNCTION bool ko_ask_others(const ko_parameters *parameters, ko_core *core, int32_t sensor)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real noise[KO_SENSORS];
    bool is_disputed = false;
    ko_model_sensor_noise(&context, noise);
    for (int32_t i = 0; i < KO_SENSORS; i++) {
        ko_health *const other = &core->health[i];
        const ko_real change = other->last - other->anchor;
        if ((i != sensor) && (other->repeats == 0U)) {
            is_disputed = is_disputed || (other->level > (KO_CALM * ko_gate(parameters)));
            if ((other->flags == 0U) && ((change * change) > (KO_MOVED * noise[i]))) {
                other->anchor = other->last;
                core->moves++;
            }
        }
    }
    return is_disputed;
}

/* A repeated value may be a stuck sensor, or a coarse one at rest while the model is wrong. It is flagged if it
 * froze all at once or its innovations have long leant one way. It is left out only if other sensors both move and
 * contradict it, or if it froze at once and is not of a kind that an end stop can halt. */
KO_FUNCTION uint32_t ko_judge_repeat(const ko_parameters *parameters, ko_core *core, int32_t sensor,
                                     const ko_reading *reading)
{
    ko_health *const health = &core->health[sensor];
    const ko_real gate = ko_gate(parameters);
    const bool is_disputed = ko_ask_others(parameters, core, sensor) || (reading->surprise > gate);
    if (health->repeats == 0U) {
        health->frozen_steps = 0U;
        health->moves_before = core->moves;
        health->lean = KO_REAL(0.0);
        health->lean_variance = KO_REAL(0.0);
        health->has_agreed = health->level < (KO_CALM * gate);
        /* A coarse sensor slows down through short repeats, and a sensor of speed may rest at exactly zero. */
        health->is_sudden = ((core->steps - health->last_repeat) > (KO_LONG_UNREPEATED * (health->age + 1U))) &&
                            (ko_abs(reading->value) > KO_REAL(0.0));
        health->is_suspect = health->is_sudden;
        health->is_left_out = false;
    }
    health->last_repeat = core->steps;
    if (health->frozen_steps < KO_STUCK_STEPS) {
        health->frozen_steps += health->age + 1U;
    }
    if (health->repeats < KO_FEW_REPEATS) {
        health->repeats++;
    }
    health->lean += reading->innovation;
    health->lean_variance += reading->variance;
    health->is_suspect = health->is_suspect || ((health->lean * health->lean) > (gate * health->lean_variance));

    const bool is_lasting = health->repeats == KO_FEW_REPEATS;
    const bool is_long = is_lasting && (health->frozen_steps >= KO_STUCK_STEPS);
    const bool is_contradicted = health->has_agreed && is_disputed && ((core->moves - health->moves_before) >= 2U);
    const bool is_dead = is_long && health->is_sudden && !ko_sensors[sensor].can_halt && (KO_SENSORS > 1);
    health->is_left_out = health->is_left_out || (is_lasting && is_contradicted) || is_dead;
    const bool is_stuck = is_long && (health->is_suspect || health->is_left_out);
    return (is_stuck ? KO_STUCK_SENSOR : 0U) | (health->is_left_out ? KO_REJECTED_SAMPLE : 0U);
}

KO_FUNCTION uint32_t ko_judge_surprise(ko_core *core, ko_health *health, ko_real surprise, ko_real gate)
{
    const ko_real limit = (KO_REAL(0.5) * gate) * (KO_REAL(1.0) + ko_max(health->level, KO_REAL(1.0)));
    const bool is_within = surprise <= limit;
    ko_note_surprise(health, is_within ? surprise : limit);
    core->has_heard = core->has_heard || is_within;
    if (health->level > (KO_CALM * gate)) {
        core->unsettled = KO_SETTLE_STEPS;
    }
    if (health->level <= (KO_LOST * gate)) {
        health->strikes = 0U;
    } else if (surprise > gate) {
        health->strikes += (health->age < health->patience) ? (health->age + 1U) : 1U;
    } else {
        /* an outlier's wake: the level is still high, but this sample fits */
    }
    return (is_within ? 0U : KO_REJECTED_SAMPLE) | ((health->strikes >= KO_LOST_STEPS) ? KO_DIVERGED : 0U);
}

KO_NOINLINE uint32_t ko_judge(const ko_parameters *parameters, ko_core *core, int32_t sensor, ko_real value,
                              ko_real surprise)
{
    ko_health *const health = &core->health[sensor];
    const ko_reading reading = {value, health->innovation, health->variance, surprise};
    const ko_real gate = ko_gate(parameters);
    uint32_t flags = 0U;
    if (!ko_is_finite(value)) {
        flags = KO_INVALID_SAMPLE | ko_miss(core, sensor);
    } else if (!(reading.variance > KO_REAL(0.0))) {
        flags = KO_REJECTED_SAMPLE | KO_DIVERGED;
        core->unsettled = KO_SETTLE_STEPS;
    } else {
        if (ko_sensors[sensor].detect_stuck && (ko_to_bits(value) == ko_to_bits(health->last))) {
            flags = ko_judge_repeat(parameters, core, sensor, &reading);
        } else {
            health->repeats = 0U;
        }
        if ((flags & KO_SKIPPED) == 0U) {
            flags |= ko_judge_surprise(core, health, surprise, gate);
        }
        health->is_calm =
            (flags == 0U) && ((health->age | health->repeats) == 0U) && (health->level < (KO_CALM * gate));
        if (ko_sensors[sensor].patience == 0U) {
            health->patience = (2U * health->age) + 1U;
        }
        health->age = 0U;
        health->last = value;
    }
    health->flags = flags;
    return flags;
}

/* Whether to use a fresh sample. A calm sensor's ordinary sample, which is nearly every one, needs no judging. */
KO_INLINE bool ko_admit(const ko_parameters *parameters, ko_core *core, int32_t sensor, const ko_reading *reading,
                        uint32_t *status)
{
    ko_health *const health = &core->health[sensor];
    const bool is_new = !ko_sensors[sensor].detect_stuck || (ko_to_bits(reading->value) != ko_to_bits(health->last));
    const bool is_ordinary =
        (reading->innovation * reading->innovation) < ((KO_CALM * ko_gate(parameters)) * reading->variance);
    bool is_admitted = true;
    health->innovation = reading->innovation;
    health->variance = reading->variance;
    if (KO_UNLIKELY(!(health->is_calm && is_new && is_ordinary))) {
        const uint32_t flags = ko_judge(parameters, core, sensor, reading->value, reading->surprise);
        *status |= flags;
        is_admitted = (flags & KO_SKIPPED) == 0U;
    } else {
        ko_note_surprise(health, reading->surprise);
        health->last = reading->value;
        core->has_heard = true;
    }
    return is_admitted;
}

#endif
