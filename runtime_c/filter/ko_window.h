/* What an alignment gathers: the integral of the specific force, in the axes that the body had when the window began,
 * beside the velocity over the ground. One rotation takes the changes of the first to those of the second. */
#ifndef KO_WINDOW_H
#define KO_WINDOW_H

#include "linalg/ko_covariance.h"
#include "filter/ko_first_samples.h"
#include "filter/ko_place.h"
#include "math/ko_quaternion.h"

#define KO_VELOCITY_ERROR KO_REAL(0.05) /* m/s, beside the sensor's noise */
#define KO_KNOWN_HEADING KO_REAL(0.03)  /* a variance */
#define KO_ALIGNED_VARIANCE KO_REAL(0.04)
#define KO_UPSET_VARIANCE KO_REAL(100.0) /* of the body's position and speeds, which a wrong attitude has spoilt */

KO_FUNCTION void ko_begin_window(ko_core *core)
{
    const ko_window empty = {0};
    core->initialisation.alignment.window = empty;
    core->initialisation.alignment.window.turn[0] = KO_REAL(1.0);
    core->initialisation.alignment.is_active = true;
}

KO_FUNCTION void ko_begin_alignment(ko_core *core)
{
    ko_alignment *const alignment = &core->initialisation.alignment;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        alignment->latest[j] = KO_REAL(0.0);
    }
    alignment->restarts = 0U;
    alignment->is_first = true;
#if KO_ALIGNS_ANGLES
    alignment->has_heading = ko_aligning.has_heading;
#endif
    ko_begin_window(core);
}

KO_FUNCTION void ko_read_triad(const ko_alignment *alignment, const ko_triad *triad, ko_real vector[])
{
    for (int32_t i = 0; i < 3; i++) {
        vector[i] = KO_REAL(0.0);
        for (int32_t k = 0; k < 3; k++) {
            vector[i] = ko_fma(alignment->latest[triad->sensors[k]], triad->axes[k][i], vector[i]);
        }
    }
}

KO_INLINE ko_quaternion ko_turn_of(const ko_window *window, ko_real sign)
{
    return ko_unit_quaternion(window->turn[0], sign, &window->turn[1]);
}

/* Over the step that follows. */
KO_FUNCTION void ko_integrate_imu(ko_alignment *alignment)
{
    ko_window *const window = &alignment->window;
    ko_real rate[3];
    ko_real force[3];
    ko_real turned[3];
    ko_read_triad(alignment, &ko_aligning.gyros, rate);
    ko_read_triad(alignment, &ko_aligning.accelerometers, force);
    ko_quaternion turn = ko_turn_of(window, KO_REAL(1.0));
    ko_rotate(turn, force, turned);
    turn = ko_compose(turn, ko_from_attitude(KO_STEP, rate));
    window->turn[0] = turn.w;
    for (int32_t i = 0; i < 3; i++) {
        window->turn[i + 1] = turn.v[i];
        window->integral[i] = ko_fma(KO_STEP, turned[i], window->integral[i]);
    }
    window->time += KO_STEP;
#if KO_ALIGNS_IN_PLANE
    alignment->guess = ko_fma(KO_STEP, rate[2], alignment->guess);
#endif
}

/* Adds the time, the integral and the velocity less gravity's share to their means and moments, as Welford does. */
KO_FUNCTION void ko_add_velocity(ko_alignment *alignment)
{
    ko_window *const window = &alignment->window;
    const ko_real back = ko_aligning.age / (window->time - window->last_time);
    ko_real point[7];
    ko_real deviation[7];
    point[0] = window->time;
    ko_read_triad(alignment, &ko_aligning.velocities, &point[4]);
    for (int32_t i = 0; i < 3; i++) {
        point[1 + i] = ko_fma(-back, window->integral[i] - window->last_integral[i], window->integral[i]);
        point[4 + i] = ko_fma(-window->time, ko_aligning.gravity[i], point[4 + i]);
        window->last_integral[i] = window->integral[i];
    }
#if KO_ALIGNS_IN_PLANE /* as the vehicle turns, its antenna goes round the IMU */
    ko_real rate[3];
    ko_real swing[3] = {0};
    ko_real turned[3];
    ko_read_triad(alignment, &ko_aligning.gyros, rate);
    ko_add_cross(rate, ko_aligning.lever, swing);
    ko_rotate(ko_turn_of(window, KO_REAL(1.0)), swing, turned);
    point[1] += turned[0];
    point[2] += turned[1];
#endif
    window->last_time = window->time;
    window->count += KO_REAL(1.0);
    for (int32_t i = 0; i < 7; i++) {
        deviation[i] = point[i] - window->means[i];
        window->means[i] += deviation[i] / window->count;
    }
    for (int32_t i = 0; i < 7; i++) {
        KO_UNROLL_WHOLE for (int32_t j = 0; j < 7; j++) {
            window->moments[i][j] = ko_fma(point[i] - window->means[i], deviation[j], window->moments[i][j]);
        }
    }
}

/* The state and the variances to start again from. Forces and biases have made up for the error, so what they have
 * learned since they were kept is given up. */
KO_FUNCTION void ko_prepare_restart(const ko_parameters *parameters, const ko_core *core, ko_real state[],
                                    ko_spreads *spreads)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_model_unwrap(&context, core->belief.x, state);
    ko_get_spreads(parameters, core, spreads);
    for (int32_t i = KO_POSITIONS + KO_SPEEDS; i < KO_STATES; i++) {
        state[i] = core->initialisation.alignment.x[i];
        spreads->variances[i] = core->initialisation.alignment.variances[i];
    }
}

KO_FUNCTION void ko_restart_aligned(const ko_parameters *parameters, ko_core *core, const ko_real state[],
                                    const ko_real variances[])
{
    ko_set_variances(core, variances);
    ko_place(parameters, core, state);
    for (int32_t j = 0; j < KO_SENSORS; j++) { /* the sensors were judged by a wrong state, and have done their part */
        const ko_isolation none = {0};
        core->health[j].isolation = none;
        core->initialisation.awaited[j] = ko_has_sample(core, j) ? 0U : core->initialisation.awaited[j];
    }
    core->initialisation.is_fitting = false;
    core->initialisation.is_pending = false;
    core->initialisation.alignment.restarts++;
    ko_unsettle(core);
}

#endif
