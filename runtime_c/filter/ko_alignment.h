/* In-flight alignment: the attitude of a free body from its IMU and its velocity, however it moves.
 *
 * In flight an accelerometer does not show gravity, and a filter that is far off finds its way slowly or not at all.
 * But the change of the velocity, less gravity's share, is the integral of the specific force. The gyros give that in
 * the axes that the body had when the window began, and one rotation takes the second to the first. Their mean slopes
 * give its tilt. The rest of them, and any magnetometer, give its heading. This acts only if the filter disagrees. */
#ifndef KO_ALIGNMENT_H
#define KO_ALIGNMENT_H

#include "filter/ko_window.h"

#define KO_ALIGNMENT_SPACING KO_REAL(0.095) /* seconds between the velocities that it takes */

#if KO_ALIGNS_IN_PLANE
#include "filter/ko_heading.h"
#else

#define KO_BEARING_ERROR KO_REAL(0.03) /* rad */
#define KO_KNOWN_TILT KO_REAL(0.0025)  /* a variance */
#define KO_SAME_TILT KO_REAL(0.98)     /* this and the next: cosines */
#define KO_SAME_HEADING KO_REAL(0.96)

typedef struct {
    ko_quaternion attitude; /* the filter's, with the right tilt */
    ko_real axis[3];        /* about which the heading is open */
    ko_real cosine;         /* of the tilt's correction */
    ko_real variance;       /* of the tilt */
    ko_real heading[2];     /* the log-likelihood of a turn is this times its cosine and sine */
} ko_aligned;

KO_FUNCTION void ko_solve_alignment(const ko_context *context, ko_real noise, ko_aligned *found)
{
    const ko_core *const core = context->core;
    const ko_window *const window = &core->initialisation.alignment.window;
    const ko_real *const slope = &window->moments[0][4];
    const ko_real size = ko_sqrt(ko_dot3(slope, slope));
#if KO_ALIGNS_ANGLES
    ko_real parts[4];
    ko_model_quaternion_of(context, &core->belief.x[ko_aligning.states[3]], parts);
    const ko_quaternion present = {parts[0], {parts[1], parts[2], parts[3]}};
#else
    const ko_quaternion present = ko_from_attitude(KO_REAL(1.0), &core->belief.x[ko_aligning.states[3]]);
#endif
    ko_real turned[3];
    ko_real normal[3] = {0};
    ko_real along = KO_REAL(0.0);
    ko_real trace = KO_REAL(0.0);
    ko_real misfit = KO_REAL(0.0);

    /* The least rotation that brings the two slopes together. */
    ko_rotate(ko_compose(present, ko_turn_of(window, KO_REAL(-1.0))), &window->moments[0][1], turned);
    ko_add_cross(turned, slope, normal);
    const ko_real sizes = size * ko_sqrt(ko_dot3(turned, turned));
    found->cosine = ko_dot3(turned, slope) / sizes;
    const ko_quaternion tilt = ko_unit_quaternion(KO_REAL(1.0) + found->cosine, KO_REAL(1.0) / sizes, normal);
    found->attitude = ko_compose(tilt, present);

    /* Wahba's problem about that axis. What it leaves unexplained counts as noise. */
    const ko_quaternion first = ko_compose(found->attitude, ko_turn_of(window, KO_REAL(-1.0)));
    for (int32_t i = 0; i < 3; i++) {
        found->axis[i] = slope[i] / size;
        normal[i] = KO_REAL(0.0);
    }
    for (int32_t i = 0; i < 3; i++) {
        ko_real unit[3] = {0};
        unit[i] = KO_REAL(1.0);
        ko_rotate(first, &window->moments[4 + i][1], turned);
        ko_add_cross(turned, unit, normal);
        trace += turned[i];
        along = ko_fma(found->axis[i], ko_dot3(turned, found->axis), along);
        misfit += window->moments[1 + i][1 + i] + window->moments[4 + i][4 + i];
    }
    const ko_real sine = ko_dot3(normal, found->axis);
    misfit = ko_fma(KO_REAL(-2.0), along + ko_sqrt(ko_square(trace - along) + ko_square(sine)), misfit);
    const ko_real variance = ko_max(misfit / (KO_REAL(3.0) * (window->count - KO_REAL(2.0))), noise);
    found->variance = (variance * window->moments[0][0]) / ko_square(size);
    found->heading[0] = (trace - along) / variance;
    found->heading[1] = sine / variance;
}

KO_FUNCTION void ko_turn_about_axis(const ko_context *context, const ko_aligned *found, ko_real cosine, ko_real sine,
                                    ko_real state[])
{
    const ko_real size = ko_sqrt(ko_square(cosine) + ko_square(sine));
    const ko_quaternion turn = ko_unit_quaternion(size + cosine, sine, found->axis);
    const ko_quaternion turned = ko_compose(turn, found->attitude);
#if KO_ALIGNS_ANGLES
    const ko_real parts[4] = {turned.w, turned.v[0], turned.v[1], turned.v[2]};
    ko_model_angles_of(context, parts, &state[ko_aligning.states[3]]);
#else
    (void)context;
    ko_to_attitude(turned, &state[ko_aligning.states[3]]);
#endif
}

#if KO_BEARINGS > 0
/* The log-likelihood of a vector's reading is a sinusoid of the turn, so three turns give it whole. */
KO_FUNCTION void ko_add_bearings(const ko_context *context, const ko_real noise[], ko_aligned *found)
{
    static const ko_real turns[3][2] = {
        {KO_REAL(1.0), KO_REAL(0.0)}, {KO_REAL(-0.5), KO_REAL(0.8660254)}, {KO_REAL(-0.5), KO_REAL(-0.8660254)}};
    const ko_alignment *const alignment = &context->core->initialisation.alignment;
    const ko_real angles = found->variance + ko_square(KO_BEARING_ERROR);
    ko_real state[KO_STATES];
    ko_real expected[KO_BEARINGS];
    ko_copy(state, alignment->x, KO_STATES);
    for (int32_t n = 0; n < 3; n++) {
        ko_turn_about_axis(context, found, turns[n][0], turns[n][1], state);
        ko_model_read_bearings(context, state, expected);
        const ko_real turned = angles * ko_dot(expected, expected, KO_BEARINGS);
        for (int32_t k = 0; k < KO_BEARINGS; k++) {
            const int32_t sensor = ko_bearings[k];
            const ko_real cost = ko_square(alignment->latest[sensor] - expected[k]) / (noise[sensor] + turned);
            found->heading[0] = ko_fma(cost, turns[n][0] * KO_REAL(-0.33333333), found->heading[0]);
            found->heading[1] = ko_fma(cost, turns[n][1] * KO_REAL(-0.33333333), found->heading[1]);
        }
    }
}
#endif

/* Starts the filter again at that attitude. */
KO_NOINLINE void ko_realign(const ko_parameters *parameters, ko_core *core, const ko_aligned *found)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real state[KO_STATES];
    ko_spreads spreads;
    ko_real *const variances = spreads.variances;
    ko_prepare_restart(parameters, core, state, &spreads);
    for (int32_t i = 0; i < 3; i++) {
        const int32_t position = ko_aligning.states[i];
        variances[(position < 0) ? ko_aligning.states[6 + i] : position] = KO_UPSET_VARIANCE;
        variances[ko_aligning.states[3 + i]] = KO_ALIGNED_VARIANCE;
        variances[ko_aligning.states[6 + i]] = KO_UPSET_VARIANCE;
        variances[ko_aligning.states[9 + i]] = KO_UPSET_VARIANCE;
        state[ko_aligning.states[9 + i]] = KO_REAL(0.0);
    }
    ko_turn_about_axis(&context, found, found->heading[0], found->heading[1], state);
    ko_restart_aligned(parameters, core, state, variances);
}

/* Ends the alignment once the heading is known. */
KO_NOINLINE void ko_check_attitude(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real noise[KO_SENSORS];
    ko_aligned found;
    ko_model_stated_noise(&context, noise);
    ko_solve_alignment(&context, noise[ko_aligning.velocities.sensors[0]] + ko_square(KO_VELOCITY_ERROR), &found);
    if (found.variance < KO_KNOWN_TILT) {
#if KO_BEARINGS > 0
        ko_add_bearings(&context, noise, &found);
#endif
        const ko_real information = ko_sqrt(ko_square(found.heading[0]) + ko_square(found.heading[1]));
        const bool has_heading = (information * KO_KNOWN_HEADING) > KO_REAL(1.0);
        if ((found.cosine < KO_SAME_TILT) || (has_heading && (found.heading[0] < (KO_SAME_HEADING * information)))) {
            ko_realign(parameters, core, &found);
        }
        core->initialisation.alignment.is_active = !has_heading;
#if KO_ALIGNS_ANGLES
        if (has_heading) {
            core->initialisation.alignment.has_heading = true;
        }
#endif
    }
}

#endif

/* Says whether it has moved the state. */
KO_NOINLINE bool ko_align(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
    ko_alignment *const alignment = &core->initialisation.alignment;
    const ko_window *const window = &alignment->window;
    const uint32_t restarts = alignment->restarts;
    bool has_velocity = (window->time - window->last_time) > ko_max(KO_ALIGNMENT_SPACING, ko_aligning.age - KO_STEP);
#if KO_ALIGNS_ANGLES /* nothing that is learned without a heading is worth keeping */
    if (!(window->time > KO_REAL(0.0)) && (alignment->is_first || alignment->has_heading)) {
#else
    if (!(window->time > KO_REAL(0.0))) {
#endif
#if KO_ALIGNS_IN_PLANE
        alignment->guess = core->belief.x[ko_aligning.heading];
#endif
        for (int32_t i = 0; i < KO_STATES; i++) {
            alignment->x[i] = core->belief.x[i];
            alignment->variances[i] = ko_variance(core, i);
        }
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        if (sample->fresh[j] && ko_is_finite(sample->value[j])) {
            alignment->latest[j] = sample->value[j];
        }
    }
    for (int32_t k = 0; k < 3; k++) {
        const int32_t sensor = ko_aligning.velocities.sensors[k];
        has_velocity = has_velocity && sample->fresh[sensor] && ko_is_finite(sample->value[sensor]);
    }
    if (has_velocity) {
        ko_add_velocity(alignment);
        if (window->count > KO_REAL(3.0)) {
            ko_check_attitude(parameters, core);
        }
    }
    ko_integrate_imu(alignment);
    if (alignment->is_first && ((alignment->restarts | core->initialisation.restarts) > 0U)) {
        ko_unsettle_for(core, KO_SETTLE_STEPS); /* the first guess was wrong, so its heading is too */
    }
    if (alignment->is_active && (window->time > ko_aligning.window)) {
        ko_begin_window(core);
    }
    alignment->is_first = alignment->is_first && alignment->is_active && (window->time > KO_REAL(0.0));
    return alignment->restarts != restarts;
}

#endif
