/* Tells a stuck sensor from one at rest, while it repeats one value.
 *
 * A sensor that froze all at once is suspect, and its samples are held back. If the prediction stays with the reading,
 * the mechanism is at rest; if it leaves, the sensor is stuck. Any other repeats its rounding error too, so its samples
 * are used only when the prediction has grown vaguer than the sensor. It is stuck if the model pulls away from it by
 * more than the process noise allows, or if the other sensors contradict it while they move.
 *
 * A coarse sensor that has just stepped is half a count ahead of the mechanism. While it steps steadily, the sample
 * halfway through each count is therefore used in place of the first. */
#ifndef KO_STUCK_H
#define KO_STUCK_H

#include "monitor/ko_measurement.h"

#define KO_FEW_REPEATS 4U
#define KO_MOST_REPEATS 65535U
#define KO_COARSEST KO_REAL(16.0) /* a count squared, over the sensor's variance: 12 if it has no other noise */
#define KO_SAME_CHANGE KO_REAL(0.0625)
#define KO_LONG_UNREPEATED 50U /* samples */
#define KO_MOVED KO_REAL(64.0) /* a change of eight standard deviations, squared */
#define KO_BAND_OF_REST KO_REAL(4.5) /* over the sensor's variance: a coarse reading is off by up to 3 */
#define KO_PULLED KO_REAL(2.25) /* a mean innovation of one and a half standard deviations, squared */
#define KO_VAGUE KO_REAL(3.0) /* an innovation's variance over the sensor's */

/* Counts in `moves` each time that another sensor has clearly changed. Says whether one of them is inconsistent. */
KO_FUNCTION bool ko_others_dispute(const ko_parameters *parameters, ko_core *core, int32_t sensor)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real noise[KO_SENSORS];
    bool is_disputed = false;
    ko_model_sensor_noise(&context, noise);
    for (int32_t i = 0; i < KO_SENSORS; i++) {
        ko_health *const other = &core->health[i];
        if ((i != sensor) && (other->stuck.repeats == 0U)) {
            is_disputed = is_disputed || (other->filtered_nis > (KO_CONSISTENT * ko_gate(parameters)));
            if ((other->flags == 0U) && (ko_square(other->last - other->stuck.anchor) > (KO_MOVED * noise[i]))) {
                other->stuck.anchor = other->last;
                core->moves++;
            }
        }
    }
    return is_disputed;
}

KO_FUNCTION void ko_clear_suspicion(ko_stuck *stuck)
{
    stuck->sum = KO_REAL(0.0);
    stuck->sum_variance = KO_REAL(0.0);
    stuck->count = KO_REAL(0.0);
    stuck->resting_steps = 0U;
    stuck->is_suspect = false;
    stuck->has_left = false;
}

KO_FUNCTION void ko_begin_repeats(ko_core *core, int32_t sensor, ko_real value, ko_real gate)
{
    const ko_health *const health = &core->health[sensor];
    ko_stuck *const stuck = &core->health[sensor].stuck;
    ko_clear_suspicion(stuck);
    stuck->moves_before = core->moves;
    stuck->has_agreed = health->filtered_nis < (KO_CONSISTENT * gate);
    stuck->is_contradicted = false;
    /* A coarse sensor slows down through short repeats, and a sensor of speed may rest at exactly zero. */
    stuck->is_sudden = ((core->steps - stuck->last_repeat) > (KO_LONG_UNREPEATED * (health->age + 1U))) &&
                       (ko_sensors[sensor].is_inertial || (ko_abs(value) > KO_REAL(0.0)));
    stuck->is_suspect = stuck->is_sudden;
}

/* While it is in use: do its innovations lie to one side, by more than the process noise accounts for? */
KO_FUNCTION bool ko_is_pulled(ko_stuck *stuck, const ko_reading *reading, ko_real gate)
{
    const ko_real kept = KO_REAL(1.0) - (KO_AGREEING / (KO_REAL(2.0) * gate)); /* so that a long rest is forgotten */
    stuck->sum = ko_fma(kept, stuck->sum, reading->innovation);
    stuck->sum_variance = ko_fma(kept, stuck->sum_variance, reading->variance);
    stuck->count = ko_fma(kept, stuck->count, KO_REAL(1.0));
    return ko_square(stuck->sum) >
           (ko_max(gate, KO_PULLED * stuck->count) * stuck->sum_variance);
}

/* It came to rest gradually, and only the model speaks against it. It is flagged, but the estimate follows it. */
KO_FUNCTION bool ko_is_believed(const ko_stuck *stuck)
{
    return stuck->has_left && !stuck->is_sudden && !stuck->is_contradicted;
}

/* While it is suspect: does the prediction stay with it? */
KO_FUNCTION void ko_watch_suspect(ko_core *core, int32_t sensor, const ko_reading *reading)
{
    ko_health *const health = &core->health[sensor];
    ko_stuck *const stuck = &health->stuck;
    if (ko_square(reading->innovation) > (KO_BAND_OF_REST * reading->noise)) {
        stuck->has_left = true;
        stuck->resting_steps = 0U;
    } else {
        stuck->resting_steps += health->age + 1U;
    }
    if (stuck->resting_steps >= KO_STUCK_STEPS) {
        if (!ko_sensors[sensor].can_halt) {
            stuck->has_left = true;
            stuck->resting_steps = 0U;
        } else {
            ko_clear_suspicion(stuck);
            stuck->is_suspect = core->moves != stuck->moves_before; /* it may be a turning point */
            stuck->moves_before = core->moves;
        }
    }
}

/* Far from its prediction, or better than that. */
KO_FUNCTION bool ko_is_needed(const ko_reading *reading, ko_real gate)
{
    return (reading->nis > (KO_CONSISTENT * gate)) || (reading->variance > (KO_VAGUE * reading->noise));
}

/* A new value. It is held back only if the last count was used, so that a sensor which speeds up is not left out. */
KO_FUNCTION uint32_t ko_end_repeats(ko_health *health, const ko_reading *reading, ko_real gate)
{
    ko_stuck *const stuck = &health->stuck;
    const bool was_used = stuck->repeats >= stuck->middle;
    stuck->middle = 0U;
    if (stuck->repeats > 1U) {
        const ko_real change = ko_abs(reading->value - health->last);
        if ((ko_abs(change - stuck->change) < (KO_SAME_CHANGE * change)) &&
            (ko_square(change) < (KO_COARSEST * reading->noise))) {
            stuck->middle = stuck->repeats / 2U;
        }
        stuck->change = change;
    }
    stuck->repeats = 0U;
    return ((stuck->middle > 0U) && was_used && !ko_is_needed(reading, gate)) ? KO_HELD_BACK : 0U;
}

KO_FUNCTION uint32_t ko_judge_repeat(const ko_parameters *parameters, ko_core *core, int32_t sensor,
                                     const ko_reading *reading)
{
    ko_health *const health = &core->health[sensor];
    ko_stuck *const stuck = &health->stuck;
    const ko_real gate = ko_gate(parameters);
    const bool is_disputed = ko_others_dispute(parameters, core, sensor) || (reading->nis > gate);
    uint32_t flags = 0U;
    if (stuck->repeats == 0U) {
        ko_begin_repeats(core, sensor, reading->value, gate);
    }
    stuck->last_repeat = core->steps;
    stuck->repeats += (stuck->repeats < KO_MOST_REPEATS) ? 1U : 0U;
    const bool is_lasting = stuck->repeats >= KO_FEW_REPEATS;
    const bool is_chosen = stuck->repeats == ((stuck->middle > 0U) ? stuck->middle : 1U); /* one may be chance */
    const bool is_far = reading->nis > (KO_CONSISTENT * gate);
    const bool is_starting = ko_sensors[sensor].is_inertial && !core->has_settled; /* on a test bench, perhaps */
    const bool is_needed = is_starting || ko_is_needed(reading, gate);
    if (stuck->is_suspect) {
        ko_watch_suspect(core, sensor, reading);
    } else if (is_needed && is_lasting && core->has_settled && (ko_is_pulled(stuck, reading, gate) || is_far)) {
        stuck->has_left = true;
        stuck->is_suspect = stuck->is_sudden;
    } else {
        /* nothing speaks against it */
    }
    if (is_lasting && stuck->has_agreed && is_disputed && ((core->moves - stuck->moves_before) >= 2U)) {
        stuck->is_contradicted = true;
    }
    if (stuck->is_contradicted || (is_lasting && stuck->has_left && stuck->is_sudden)) {
        flags = KO_STUCK_SENSOR | KO_REJECTED_SAMPLE;
    } else if (ko_is_believed(stuck)) {
        flags = KO_STUCK_SENSOR;
    } else if ((stuck->is_suspect && (stuck->repeats > 1U)) || !(stuck->is_suspect || is_chosen || is_needed)) {
        flags = KO_HELD_BACK;
    } else {
        /* it is at rest */
    }
    return flags;
}

#endif
