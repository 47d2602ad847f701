/* Fault detection and isolation: whether a sample beyond the gate is the sensor's fault or the estimate's.
 *
 * The sensor is isolated, and the filter goes on without it, for as long as one of these holds:
 * - it shows a fault's signature: it jumped, and has since kept either that reading or that offset;
 * - it has witnesses: without it, two or more others agree with the model, and still pin down what it should read.
 * It is taken back when it agrees again. If neither holds, the estimate is at fault, and the filter follows the sensor.
 */
#ifndef KO_ISOLATION_H
#define KO_ISOLATION_H

#include "ko_measurement.h"

#define KO_WELL_AGREEING KO_REAL(0.05) /* the filtered NIS of a witness while converging, over the squared gate */
#define KO_WITNESSED KO_REAL(3.0) /* by so much its prediction's variance may grow without it */

typedef struct {
    int32_t agreeing;
    bool is_disputed; /* one is in lasting disagreement too, with no fault of its own to explain that */
} ko_others;

KO_FUNCTION ko_others ko_poll_others(const ko_core *core, int32_t sensor, ko_real gate)
{
    ko_others others = {0, false};
    for (int32_t i = 0; i < KO_SENSORS; i++) {
        const ko_health *const other = &core->health[i];
        const ko_isolation *const its = &other->isolation;
        const bool is_faulty = its->is_isolated && (its->has_repeated || (its->steps >= KO_LOST_STEPS));
        if ((i != sensor) && ((ko_sensors[i].coupled & ko_sensors[sensor].coupled) != 0U) && !is_faulty &&
            ((other->flags & (KO_MISSING_SAMPLES | KO_STUCK_SENSOR)) == 0U)) {
            const bool is_unsure = core->is_converging && (other->filtered_nis > (KO_WELL_AGREEING * gate));
            others.agreeing += is_unsure ? 0 : 1;
            others.is_disputed = others.is_disputed || (other->run >= KO_FEW_SAMPLES);
        }
    }
    return others;
}

/* Did the reading jump, by far more than its innovations have lately been? The process noise may allow much more. */
KO_FUNCTION bool ko_is_abrupt(const ko_health *health, const ko_reading *reading, ko_real gate)
{
    const ko_real jump = reading->innovation - health->innovation;
    const ko_real usual = ko_usual_variance(health, reading);
    return (health->last < KO_LARGEST) && (ko_square(jump) > (gate * usual)) &&
           (ko_square(reading->innovation) > (gate * usual)) &&
           (((reading->value - health->last) * jump) > (KO_REAL(0.5) * ko_square(jump)));
}

KO_FUNCTION void ko_isolate(ko_isolation *isolation, const ko_reading *reading, bool is_abrupt)
{
    const ko_isolation onset = {.offset = reading->innovation,
                                .recent = reading->innovation,
                                .reading = reading->value,
                                .largest = ko_abs(reading->innovation),
                                .most_spread = KO_WITNESSED * (reading->variance - reading->noise),
                                .is_isolated = true,
                                .is_frozen = is_abrupt,
                                .is_offset = is_abrupt};
    *isolation = onset;
}

/* Once the filter has diverged, each sensor in turn is left out to see whether the others then agree. */
KO_FUNCTION void ko_put_on_trial(ko_isolation *isolation)
{
    const ko_isolation trial = {.is_isolated = true, .is_on_trial = true};
    *isolation = trial;
}

/* An offset ends when the reading jumps back, which shows even where the prediction has grown vague. */
KO_FUNCTION void ko_follow_offset(ko_health *health, const ko_reading *reading, ko_real gate)
{
    ko_isolation *const isolation = &health->isolation;
    const ko_real half = KO_REAL(0.5) * ko_square(isolation->offset);
    const bool has_jumped =
        (((health->last - reading->value) * isolation->offset) > half) || (isolation->departures > 0U);
    const bool is_back = has_jumped && (((isolation->recent - reading->innovation) * isolation->offset) > half);
    const bool is_far = ko_square(reading->innovation - isolation->offset) > (KO_REAL(0.5) * half);
    const bool fits = (reading->nis < (KO_AGREEING * gate)) && (half > ((KO_REAL(0.5) * gate) * reading->variance));
    const bool is_elsewhere = is_far && (fits || (isolation->samples < KO_FEW_SAMPLES));
    if (is_back || is_elsewhere) {
        isolation->departures++;
    } else {
        isolation->departures = 0U;
        isolation->recent = ko_fma(KO_REAL(0.25), reading->innovation - isolation->recent, isolation->recent);
    }
    if ((isolation->departures > ((isolation->samples < KO_FEW_SAMPLES) ? 0U : KO_FEW_SAMPLES)) ||
        (isolation->steps >= KO_OFFSET_STEPS)) {
        isolation->is_offset = false;
    }
}

KO_FUNCTION void ko_follow_signature(ko_health *health, const ko_reading *reading, ko_real gate)
{
    ko_isolation *const isolation = &health->isolation;
    const bool is_same_reading = ko_square(reading->value - isolation->reading) < (gate * reading->noise);
    const bool is_repeated = reading->value == health->last;
    ko_follow_offset(health, reading, gate);
    isolation->repeated_steps = is_repeated ? (isolation->repeated_steps + health->age + 1U) : 0U;
    if (isolation->repeated_steps >= KO_STUCK_STEPS) { /* that is no offset */
        isolation->repeated_steps = KO_STUCK_STEPS;
        isolation->is_offset = false;
    }
    isolation->is_frozen = (isolation->is_frozen && is_same_reading && !isolation->has_repeated) || is_repeated;
    isolation->has_repeated = is_repeated;
    isolation->largest = ko_max(isolation->largest, ko_abs(reading->innovation));
}

/* Says whether the sensor stays isolated. */
KO_FUNCTION bool ko_stays_isolated(ko_core *core, int32_t sensor, const ko_reading *reading, ko_real gate)
{
    ko_health *const health = &core->health[sensor];
    ko_isolation *const isolation = &health->isolation;
    const bool is_young = isolation->steps < KO_LOST_STEPS;
    ko_follow_signature(health, reading, gate);
    if (isolation->steps < KO_OFFSET_STEPS) {
        isolation->steps += health->age + 1U;
        isolation->samples++;
    }
    const bool agrees = reading->nis < (KO_AGREEING * gate);
    const bool can_tell = ko_square(isolation->largest) > (gate * reading->variance);
    const ko_others others = ko_poll_others(core, sensor, gate);
    const bool is_backed = (others.agreeing > 0) && !others.is_disputed;
    const ko_real most_spread = ko_max(isolation->most_spread, isolation->is_on_trial ? reading->noise : KO_REAL(0.0));
    const bool has_witnesses =
        is_backed && (others.agreeing > 1) && ((reading->variance - reading->noise) <= most_spread);
    bool stays = true;
    isolation->agreements = agrees ? (isolation->agreements + 1U) : 0U;
    if (isolation->is_on_trial && (isolation->steps < (KO_SETTLE_STEPS / 2U))) {
        /* the others need time to converge */
    } else if (isolation->has_repeated || (isolation->is_frozen && is_backed && !agrees)) {
        stays = !(can_tell && (isolation->agreements >= KO_STUCK_STEPS));
    } else if (isolation->is_offset && (is_backed || !is_young)) {
        /* the prediction may have drifted towards it */
    } else if (agrees) {
        stays = has_witnesses && !is_young && (isolation->agreements < KO_FEW_SAMPLES);
    } else {
        stays = has_witnesses;
    }
    return stays;
}

#endif
