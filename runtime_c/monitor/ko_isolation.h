/* Fault detection and isolation: whether a sample beyond the gate is the sensor's fault or the estimate's.
 *
 * The sensor is isolated, and the filter goes on without it, for as long as one of these holds:
 * - it shows a fault's signature: it jumped, and has since kept either that reading or that offset;
 * - it has witnesses: two or more others agree with the model, and can tell what it should read. That is put to a
 *   trial: the filter forgets its confidence, and converges again on the others alone.
 * It is taken back when it agrees again. If neither holds, the estimate is at fault, and the filter follows the sensor.
 */
#ifndef KO_ISOLATION_H
#define KO_ISOLATION_H

#include "monitor/ko_measurement.h"
#include "monitor/ko_state_set.h"

#define KO_WELL_AGREEING KO_REAL(0.05) /* the filtered NIS of a witness while converging, over the squared gate */
#define KO_OLDEST 0x20000000U /* steps */
#define KO_WITNESSED KO_REAL(3.0) /* by so much its prediction's variance may grow without it */

typedef struct {
    int32_t agreeing;
    ko_state_set observed; /* by those */
    bool is_disputed; /* one is in lasting disagreement too, with no fault of its own to explain that */
} ko_others;

KO_FUNCTION ko_others ko_poll_others(const ko_core *core, int32_t sensor, ko_real gate)
{
    ko_others others = {0, {{0U}}, false};
    for (int32_t i = 0; i < KO_SENSORS; i++) {
        const ko_health *const other = &core->health[i];
        const ko_isolation *const its = &other->isolation;
        const bool is_faulty = its->is_isolated && (its->has_repeated || (its->steps >= KO_LOST_STEPS));
        if ((i != sensor) && ko_share_states(&ko_sensors[i].coupled, &ko_sensors[sensor].coupled) && !is_faulty &&
            ((other->flags & (KO_MISSING_SAMPLES | KO_STUCK_SENSOR)) == 0U)) {
            const bool is_unsure = core->is_converging && (other->filtered_nis > (KO_WELL_AGREEING * gate));
            if (!is_unsure) {
                others.agreeing++;
                ko_add_states(&others.observed, &ko_sensors[i].observes);
            }
            others.is_disputed = others.is_disputed || (other->run >= KO_FEW_SAMPLES);
        }
    }
    return others;
}

/* Did the reading jump, by far more than its innovations have lately been? The process noise may allow much more. */
KO_INLINE bool ko_is_abrupt(const ko_health *health, int32_t sensor, const ko_reading *reading, ko_real gate)
{
    const ko_real jump = reading->innovation - health->innovation;
    const ko_real usual = ko_usual_variance(health, sensor, reading);
    return (health->last < KO_LARGEST) && (ko_square(jump) > (gate * usual)) &&
           (ko_square(reading->innovation) > (gate * usual)) &&
           (((reading->value - health->last) * jump) > (KO_REAL(0.5) * ko_square(jump)));
}

/* A jump is the start of an offset only if the estimate was right before it. Soon after a divergence, it may as well
 * be the end of a fault that the filter has followed. */
KO_FUNCTION bool ko_is_proven(const ko_core *core)
{
    return core->has_settled && ((core->steps - core->last_divergence) >= KO_OFFSET_STEPS);
}

KO_FUNCTION void ko_isolate(ko_isolation *isolation, const ko_reading *reading, bool is_abrupt, bool was_proven)
{
    const ko_isolation onset = {.offset = reading->innovation,
                                .recent = reading->innovation,
                                .reading = reading->value,
                                .largest = ko_abs(reading->innovation),
                                .most_spread = KO_WITNESSED * (reading->variance - reading->noise),
                                .next_trial = KO_LOST_STEPS,
                                .is_isolated = true,
                                .is_frozen = is_abrupt,
                                .is_offset = is_abrupt && was_proven};
    *isolation = onset;
}

/* Once the filter has diverged, each sensor in turn is left out to see whether the others then agree. */
KO_FUNCTION void ko_put_on_trial(ko_isolation *isolation)
{
    const ko_isolation trial = {.trial_end = KO_SETTLE_STEPS, .next_trial = KO_OFFSET_STEPS, .is_isolated = true};
    *isolation = trial;
}

/* An offset ends when the reading jumps back, which shows even where the prediction has grown vague. */
KO_FUNCTION void ko_follow_offset(ko_health *health, int32_t sensor, const ko_reading *reading, ko_real gate)
{
    ko_isolation *const isolation = &health->isolation;
    const ko_real half = KO_REAL(0.5) * ko_square(isolation->offset);
    const bool has_jumped =
        (((health->last - reading->value) * isolation->offset) > half) || (isolation->departures > 0U);
    const bool is_back = has_jumped && (((isolation->recent - reading->innovation) * isolation->offset) > half);
    const bool is_far = ko_square(reading->innovation - isolation->offset) > (KO_REAL(0.5) * half);
    const bool fits = (reading->nis < (KO_AGREEING * gate)) && (half > ((KO_REAL(0.5) * gate) * reading->variance));
    const bool is_elsewhere = is_far && (fits || (isolation->samples < KO_FEW_SAMPLES));
    const uint32_t longest = (ko_sensors[sensor].can_halt ? 6U : 1U) * KO_OFFSET_STEPS; /* positions do not jump */
    if (is_back || is_elsewhere) {
        isolation->departures++;
    } else {
        isolation->departures = 0U;
        isolation->recent = ko_fma(KO_REAL(0.25), reading->innovation - isolation->recent, isolation->recent);
    }
    if ((isolation->departures > ((isolation->samples < KO_FEW_SAMPLES) ? 0U : KO_FEW_SAMPLES)) ||
        (isolation->steps >= longest)) {
        isolation->is_offset = false;
    }
}

KO_FUNCTION void ko_follow_signature(ko_health *health, int32_t sensor, const ko_reading *reading, ko_real gate)
{
    ko_isolation *const isolation = &health->isolation;
    const bool is_same_reading = ko_square(reading->value - isolation->reading) < (gate * reading->noise);
    const bool is_repeated = reading->value == health->last;
    ko_follow_offset(health, sensor, reading, gate);
    if ((isolation->repeated_steps >= KO_STUCK_STEPS) &&
        (ko_square(reading->value - health->last) > (gate * reading->noise))) {
        isolation->is_offset = false; /* it was frozen, and has come back */
    }
    if (!is_repeated) {
        isolation->repeated_steps = 0U;
    } else if (isolation->repeated_steps < KO_STUCK_STEPS) {
        isolation->repeated_steps += health->age + 1U;
    } else {
        /* long enough */
    }
    isolation->is_frozen = (isolation->is_frozen && is_same_reading && !isolation->has_repeated) || is_repeated;
    isolation->has_repeated = is_repeated;
    isolation->largest = ko_max(isolation->largest, ko_abs(reading->innovation));
}

/* The jump may be that of a parameter which it reads. The other sensors must then be free to find that. */
KO_FUNCTION void ko_question_parameters(ko_core *core, int32_t sensor)
{
#if KO_LEARNED > 0
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        if (ko_learned[k].is_parameter && ko_has_state(&ko_sensors[sensor].reads, ko_learned[k].state)) {
            core->learning[k].is_questioned = true;
        }
    }
#else
    (void)core;
    (void)sensor;
#endif
}

/* For one that disagrees and shows no signature. Trials come ever more seldom. */
KO_FUNCTION bool ko_has_witnesses(ko_core *core, int32_t sensor, const ko_reading *reading, ko_others others)
{
    ko_isolation *const isolation = &core->health[sensor].isolation;
    ko_state_set known = others.observed;
    ko_add_states(&known, &ko_learned_states);
    const bool is_observed = ko_is_subset(&ko_sensors[sensor].reads, &known);
    const bool is_old = isolation->steps >= KO_OFFSET_STEPS;
    const bool is_pinned = is_old || (isolation->trial_end > 0U) ||
                           ((reading->variance - reading->noise) <= isolation->most_spread);
    const bool has_witnesses = is_observed && is_pinned && !others.is_disputed && (others.agreeing > (is_old ? 0 : 1));
    if (has_witnesses && (isolation->steps >= isolation->next_trial) && (isolation->samples >= KO_FEW_SAMPLES)) {
        isolation->trial_end = isolation->steps + KO_SETTLE_STEPS;
        isolation->next_trial =
            (isolation->steps < (KO_OLDEST / 8U)) ? (KO_OFFSET_STEPS + (8U * isolation->steps)) : UINT32_MAX;
        core->wants_trial = true;
        core->unsettled = KO_SETTLE_STEPS;
    }
    return has_witnesses;
}

/* Says whether the sensor stays isolated. */
KO_FUNCTION bool ko_stays_isolated(ko_core *core, int32_t sensor, const ko_reading *reading, ko_real gate)
{
    ko_health *const health = &core->health[sensor];
    ko_isolation *const isolation = &health->isolation;
    const bool is_young = isolation->steps < KO_LOST_STEPS;
    const bool is_weakly_tried = (isolation->trial_end > 0U) && (reading->variance > (KO_WITNESSED * reading->noise));
    const bool agrees = reading->nis < (is_weakly_tried ? gate : (KO_AGREEING * gate));
    const ko_others others = ko_poll_others(core, sensor, gate);
    const bool is_backed = (others.agreeing > 0) && !others.is_disputed;
    bool stays = true;
    ko_follow_signature(health, sensor, reading, gate);
    if (isolation->steps < KO_OLDEST) {
        isolation->steps += (health->age < KO_OLDEST) ? (health->age + 1U) : KO_OLDEST;
        isolation->samples++;
    }
    isolation->agreements = agrees ? (isolation->agreements + 1U) : 0U;
    if (isolation->steps < isolation->trial_end) {
        /* the others need time to converge */
    } else if (isolation->has_repeated || (isolation->is_frozen && is_backed && !agrees)) {
        const bool can_tell = ko_square(isolation->largest) > (gate * reading->variance);
        stays = !(can_tell && (isolation->agreements >= KO_STUCK_STEPS));
    } else if (isolation->is_offset && (is_backed || !is_young)) {
        /* the prediction may have drifted towards it */
    } else if (agrees) {
        stays = is_backed && !is_young && (isolation->agreements < KO_FEW_SAMPLES);
    } else {
        stays = ko_has_witnesses(core, sensor, reading, others);
        if ((isolation->trial_end == 0U) && (health->run >= KO_FEW_SAMPLES)) { /* it may yet be right */
            ko_unsettle_for(core, 2U * (health->age + 1U));
        }
    }
    if (stays && !isolation->has_repeated && (isolation->samples == (2U * KO_FEW_SAMPLES))) {
        ko_question_parameters(core, sensor);
    }
    return stays;
}

#endif
