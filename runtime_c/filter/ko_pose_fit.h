/* Fits the positions that no sensor reads directly to the first samples, by Levenberg and Marquardt's method.
 *
 * It runs only where the filter could not do the same: a sample is far from the prior, or far more precise. A step does
 * a few iterations. Until they have found the pose, the filter starts over in each step. */
#ifndef KO_POSE_FIT_H
#define KO_POSE_FIT_H

#include "linalg/ko_covariance.h"
#include "filter/ko_first_samples.h"
#include "filter/ko_place.h"

#define KO_ITERATIONS_IN_STEP 4
#define KO_ITERATIONS_IN_ATTEMPT 16
#define KO_ATTEMPTS 6
/* A reading's variance from the state, over its sensor's: where an update loses all its digits, and well below. */
#define KO_TOO_PRECISE (KO_REAL(0.125) / KO_EPSILON)
#define KO_PRECISE KO_REAL(1e4)
#define KO_WIDEST_ANGLE KO_REAL(0.5) /* a standard deviation that a filter can still linearise over */
#define KO_FAR_ANGLE KO_REAL(0.25)

/* Shares of gravity: the error of an accelerometer that is taken to be at rest; how far the size of its reading may
 * then be off; and how far its direction must be off to call for a fit. No level acceleration meets the last two. */
#define KO_GRAVITY_ERROR KO_REAL(0.1)
#define KO_AT_REST KO_REAL(0.05)
#define KO_TILTED KO_REAL(0.4)

typedef struct {
    ko_real residual[KO_FIT_SENSORS];
    ko_real jacobian[KO_FIT_SENSORS][KO_STATES];
} ko_misfit;

typedef struct {
    ko_misfit misfit;
    ko_real variance[KO_FIT_SENSORS]; /* of the sensor, and of what it reads beside the fitted states */
    ko_real prior[KO_FIT_STATES];     /* standard deviations; zero for a state that stays as it was given */
    bool is_used[KO_FIT_SENSORS];
} ko_fit;

/* Compares the latest samples with what the sensors would read in the pose of the filter. */
KO_NOINLINE void ko_find_misfit(const ko_parameters *parameters, ko_core *core, ko_misfit *misfit)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real expected[KO_FIT_SENSORS];
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        for (int32_t i = 0; i < KO_STATES; i++) {
            misfit->jacobian[k][i] = KO_REAL(0.0);
        }
    }
    ko_model_read_at_rest(&context, core->belief.x, expected, misfit->jacobian);
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        const int32_t sensor = ko_fit_sensors[k].sensor;
        misfit->residual[k] = ko_within(core->initialisation.value[sensor] - expected[k], ko_sensors[sensor].period);
    }
}

/* The squared length of a vector with an entry for each of the fit's sensors, over the group of sensor `k`. */
KO_FUNCTION ko_real ko_group_square(const ko_real vector[], int32_t k)
{
    ko_real sum = KO_REAL(0.0);
    for (int32_t other = 0; other < KO_FIT_SENSORS; other++) {
        if (ko_fit_sensors[other].group == ko_fit_sensors[k].group) {
            sum += ko_square(vector[other]);
        }
    }
    return sum;
}

/* Whether an accelerometer and its fellows read as much as gravity alone would give. */
KO_NOINLINE bool ko_reads_gravity(const ko_core *core, const ko_start *start, int32_t k)
{
    const ko_fit_sensor *const own = &ko_fit_sensors[k];
    ko_real values[KO_FIT_SENSORS];
    for (int32_t other = 0; other < KO_FIT_SENSORS; other++) {
        values[other] = core->initialisation.value[ko_fit_sensors[other].sensor];
    }
    const ko_real excess = ko_sqrt(ko_group_square(values, k)) - own->gravity;
    return ko_square(excess) < ko_fma(KO_REAL(4.0), start->noise[own->sensor], ko_square(KO_AT_REST * own->gravity));
}

/* Sets the weights, for the misfit that has been found. */
KO_NOINLINE void ko_weigh_fit(const ko_core *core, const ko_start *start, ko_fit *fit)
{
    ko_real held[KO_STATES];
    for (int32_t i = 0; i < KO_STATES; i++) {
        held[i] = ko_start_variance(core, i);
    }
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        const int32_t i = ko_fit_states[n].state;
        fit->prior[n] = KO_REAL(0.0);
        if (core->initialisation.is_lost || !ko_fit_states[n].is_given) {
            fit->prior[n] = ko_sqrt(held[i]);
            held[i] = KO_REAL(0.0);
        }
    }
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        const ko_fit_sensor *const own = &ko_fit_sensors[k];
        fit->is_used[k] = (own->group < 0) ? ko_has_sample(core, own->sensor)
                                           : (core->initialisation.uses_gravity && ko_reads_gravity(core, start, k));
        fit->variance[k] = start->noise[own->sensor] + ko_square(KO_GRAVITY_ERROR * own->gravity) +
                           ko_square(KO_EPSILON * core->initialisation.value[own->sensor]);
        for (int32_t i = 0; i < KO_STATES; i++) {
            fit->variance[k] = ko_fma(ko_square(fit->misfit.jacobian[k][i]), held[i], fit->variance[k]);
        }
    }
}

/* The variance that the fitted states' prior gives a reading. */
KO_NOINLINE ko_real ko_prior_spread(const ko_fit *fit, int32_t k)
{
    ko_real sum = KO_REAL(0.0);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        sum += ko_square(fit->misfit.jacobian[k][ko_fit_states[n].state] * fit->prior[n]);
    }
    return sum;
}

KO_NOINLINE ko_real ko_fit_cost(const ko_fit *fit, const ko_misfit *misfit)
{
    ko_real sum = KO_REAL(0.0);
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        if (fit->is_used[k]) {
            sum += ko_square(misfit->residual[k]) / fit->variance[k];
        }
    }
    return sum;
}

/* Whether what is left of the misfit is noise, or so small beside the prior that the filter can take it out. */
KO_FUNCTION bool ko_is_explained(const ko_fit *fit)
{
    bool is_explained = true;
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        const ko_real limit = ko_fma(KO_REAL(16.0), fit->variance[k], KO_REAL(0.1) * ko_prior_spread(fit, k));
        if (fit->is_used[k] && !(ko_square(fit->misfit.residual[k]) <= limit)) {
            is_explained = false;
        }
    }
    return is_explained;
}

/* Linear least squares, for a change of zero within `stds`. Potter's update gives that change and a square root of its
 * covariance, and needs only half the digits of the normal equations. */
KO_NOINLINE void ko_solve_fit(const ko_fit *fit, const ko_real stds[], ko_real change[], ko_real root[][KO_FIT_STATES])
{
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        change[n] = KO_REAL(0.0);
        for (int32_t c = 0; c < KO_FIT_STATES; c++) {
            root[n][c] = (n == c) ? stds[n] : KO_REAL(0.0);
        }
    }
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        if (fit->is_used[k]) {
            ko_real projected[KO_FIT_STATES] = {0};
            ko_real residual = fit->misfit.residual[k];
            for (int32_t n = 0; n < KO_FIT_STATES; n++) {
                const ko_real slope = fit->misfit.jacobian[k][ko_fit_states[n].state];
                residual = ko_fma(-slope, change[n], residual);
                for (int32_t c = 0; c < KO_FIT_STATES; c++) {
                    projected[c] = ko_fma(slope, root[n][c], projected[c]);
                }
            }
            const ko_real total = ko_dot(projected, projected, KO_FIT_STATES) + fit->variance[k];
            const ko_real share = KO_REAL(1.0) / (KO_REAL(1.0) + ko_sqrt(fit->variance[k] / total));
            for (int32_t n = 0; n < KO_FIT_STATES; n++) {
                const ko_real gain = ko_dot(root[n], projected, KO_FIT_STATES) / total;
                change[n] = ko_fma(gain, residual, change[n]);
                for (int32_t c = 0; c < KO_FIT_STATES; c++) {
                    root[n][c] = ko_fma(-share * gain, projected[c], root[n][c]);
                }
            }
        }
    }
}

KO_NOINLINE void ko_try_pose(const ko_parameters *parameters, ko_core *core, ko_start *start, const ko_real pose[],
                             ko_misfit *misfit)
{
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        start->state[ko_fit_states[n].state] = pose[n];
    }
    ko_place(parameters, core, start->state);
    ko_find_misfit(parameters, core, misfit);
}

/* One iteration. Says whether the cost has stopped falling. Iteration 0 moves only translations, without damping, so
 * that a long way to go does not turn the angles. */
KO_FUNCTION bool ko_iterate_fit(const ko_parameters *parameters, ko_core *core, ko_start *start, ko_fit *fit)
{
    const bool is_shift = core->initialisation.iterations == 0;
    const ko_real radius = core->initialisation.radius;
    ko_real stds[KO_FIT_STATES];
    ko_real pose[KO_FIT_STATES];
    ko_real root[KO_FIT_STATES][KO_FIT_STATES];
    ko_real turn = KO_REAL(1.0);
    ko_misfit misfit;
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        const ko_real for_angle = is_shift ? KO_REAL(0.0) : ko_min(radius, KO_REAL(10.0));
        stds[n] = fit->prior[n] * (ko_fit_states[n].is_angle ? for_angle : (is_shift ? KO_REAL(1e4) : radius));
    }
    ko_solve_fit(fit, stds, pose, root);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) { /* no linearisation holds for more than a radian */
        turn = ko_max(turn, ko_fit_states[n].is_angle ? ko_abs(pose[n]) : KO_REAL(0.0));
    }
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        pose[n] = core->initialisation.pose[n] + (pose[n] / turn);
    }
    ko_try_pose(parameters, core, start, pose, &misfit);
    const ko_real before = ko_fit_cost(fit, &fit->misfit);
    const ko_real fall = before - ko_fit_cost(fit, &misfit);
    if (fall > KO_REAL(0.0)) {
        ko_copy(core->initialisation.pose, pose, KO_FIT_STATES);
        fit->misfit = misfit;
    }
    if (!is_shift) {
        core->initialisation.radius *= (fall > KO_REAL(0.0)) ? KO_REAL(4.0) : KO_REAL(0.0625);
    }
    core->initialisation.iterations++;
    const bool is_level = ko_abs(fall) < ko_fma(KO_REAL(0.001), before, KO_REAL(0.1));
    return (!is_shift && is_level) || ((before - fall) < KO_REAL(0.01));
}

/* From the state that was kept. Later attempts turn its angles by steps of the golden angle, which spreads them
 * evenly, to get off a saddle or out of a false minimum. */
KO_NOINLINE void ko_begin_attempt(ko_core *core, const ko_fit *fit, int32_t attempt)
{
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        const bool turns = ko_fit_states[n].is_angle && (fit->prior[n] > KO_REAL(0.0));
        const int32_t steps = turns ? (attempt * (n + 1)) : 0;
        const ko_real turn = ko_within(KO_REAL(2.4) * (ko_real)steps, KO_REAL(6.2832));
        core->initialisation.pose[n] = core->initialisation.x[ko_fit_states[n].state] + turn;
    }
    core->initialisation.attempt = attempt;
    core->initialisation.iterations = 0;
    core->initialisation.is_coarse = true;
    core->initialisation.radius = KO_REAL(10.0);
}

KO_FUNCTION void ko_begin_refining(ko_core *core)
{
    core->initialisation.is_coarse = false;
    core->initialisation.iterations = 1;
    core->initialisation.radius = KO_REAL(10.0);
}

#if KO_ATTITUDES
/* Keeps the fit's attitudes the short way round, since they pass through infinity at a full turn. */
KO_NOINLINE void ko_restate_pose(const ko_parameters *parameters, ko_core *core, const ko_start *start)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real state[KO_STATES];
    ko_real restated[KO_STATES];
    ko_real unused[KO_STATES][KO_STATES];
    ko_copy(state, start->state, KO_STATES);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        state[ko_fit_states[n].state] = core->initialisation.pose[n];
    }
    ko_model_restate(&context, state, restated, unused);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        core->initialisation.pose[n] = restated[ko_fit_states[n].state];
    }
}
#endif

#if KO_COVARIANCE_STEPS == 1
/* As for a state that is set directly, the samples count little, since the filter goes on to use them. */
KO_FUNCTION void ko_set_fit_covariance(ko_core *core, const ko_start *start, ko_fit *fit)
{
    ko_real stds[KO_FIT_STATES];
    ko_real unused[KO_FIT_STATES];
    ko_real root[KO_FIT_STATES][KO_FIT_STATES];
    ko_weigh_fit(core, start, fit);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) { /* a prior that was far off is worth no more than that */
        const int32_t i = ko_fit_states[n].state;
        const ko_real moved = ko_abs(start->state[i] - core->initialisation.x[i]);
        stds[n] = ko_max(fit->prior[n], ko_fit_states[n].is_angle ? ko_min(moved, KO_WIDEST_ANGLE) : moved);
    }
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        const ko_real most = KO_PRECISE * fit->variance[k];
        const ko_real left = ko_min(most, ko_square(fit->misfit.residual[k]));
        fit->variance[k] = ko_fma((ko_fit_sensors[k].group < 0) ? KO_MOST_PRIOR : KO_REAL(1.0), fit->variance[k], left);
        fit->is_used[k] = fit->is_used[k] && ko_is_finite(fit->variance[k]);
    }
    ko_solve_fit(fit, stds, unused, root);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        for (int32_t c = n; (c < KO_FIT_STATES) && (stds[n] > KO_REAL(0.0)); c++) {
            core->belief.p[ko_fit_states[n].state][ko_fit_states[c].state] = ko_dot(root[n], root[c], KO_FIT_STATES);
        }
    }
}
#endif

/* This step's share of the fit, on the latest samples. If no pose explains them, the state stays as it was kept. */
KO_FUNCTION void ko_continue_fit(const ko_parameters *parameters, ko_core *core, ko_start *start, ko_fit *fit)
{
    ko_real kept[KO_FIT_STATES];
    bool is_converged = false;
    ko_start_over(core, start);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        kept[n] = start->state[ko_fit_states[n].state];
    }
#if KO_ATTITUDES
    ko_restate_pose(parameters, core, start);
#endif
    ko_try_pose(parameters, core, start, core->initialisation.pose, &fit->misfit);
    ko_weigh_fit(core, start, fit);
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        if (core->initialisation.is_coarse) { /* a precise sensor would make the way a narrow, curved valley */
            fit->variance[k] = ko_fma(KO_REAL(0.3), ko_prior_spread(fit, k), fit->variance[k]);
        }
    }
    for (int32_t done = 0; (done < KO_ITERATIONS_IN_STEP) && !is_converged; done++) {
        is_converged = ko_iterate_fit(parameters, core, start, fit);
    }
    const bool is_over = is_converged || (core->initialisation.iterations >= KO_ITERATIONS_IN_ATTEMPT);
    bool is_found = false;
    if (!is_over) {
        /* the next step goes on */
    } else if (!ko_is_explained(fit)) {
        ko_begin_attempt(core, fit, core->initialisation.attempt + 1);
    } else if (core->initialisation.is_coarse) {
        ko_begin_refining(core);
    } else {
        is_found = true;
    }
    core->initialisation.is_fitting = !is_found && (core->initialisation.attempt < KO_ATTEMPTS);
    ko_try_pose(parameters, core, start, is_found ? core->initialisation.pose : kept, &fit->misfit);
#if KO_COVARIANCE_STEPS == 1
    ko_set_fit_covariance(core, start, fit);
#endif
}

/* Gravity calls for a fit only if the filter has failed to predict the accelerometers too: then no motion that the
 * model knows of explains them. */
KO_FUNCTION bool ko_is_gravity_off(ko_core *core, const ko_fit *fit, int32_t k)
{
    const ko_real limit = ko_square(KO_TILTED * ko_fit_sensors[k].gravity);
    ko_real innovations[KO_FIT_SENSORS];
    for (int32_t other = 0; other < KO_FIT_SENSORS; other++) {
        innovations[other] = core->health[ko_fit_sensors[other].sensor].innovation;
    }
    if (ko_group_square(fit->misfit.residual, k) > limit) {
        core->initialisation.is_tilted = true;
    }
    return core->initialisation.is_tilted && (ko_group_square(innovations, k) > limit);
}

/* A field sensor alone takes a wrong heading for a tilt that the prior allows. With gravity the turn shows. */
KO_FUNCTION bool ko_is_heading_off(const ko_fit *fit)
{
    ko_real stds[KO_FIT_STATES];
    ko_real change[KO_FIT_STATES];
    ko_real root[KO_FIT_STATES][KO_FIT_STATES];
    bool is_off = false;
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        stds[n] = KO_REAL(10.0) * fit->prior[n];
    }
    ko_solve_fit(fit, stds, change, root);
    for (int32_t n = 0; n < KO_FIT_STATES; n++) {
        if (ko_fit_states[n].is_angle && (ko_abs(change[n]) > ko_max(KO_REAL(2.0) * fit->prior[n], KO_FAR_ANGLE))) {
            is_off = true;
        }
    }
    return is_off;
}

/* Begins a fit if this step's samples call for one. */
KO_FUNCTION void ko_consider_fit(const ko_parameters *parameters, ko_core *core, const ko_start *start, ko_fit *fit)
{
    bool is_far = false;
    bool is_precise = false;
    bool has_first = false;
    bool has_gravity = false;
    core->initialisation.uses_gravity = true;
    ko_find_misfit(parameters, core, &fit->misfit);
    ko_weigh_fit(core, start, fit);
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        const int32_t sensor = ko_fit_sensors[k].sensor;
        const bool is_first = core->initialisation.awaited[sensor] == KO_FIRST;
        const ko_real spread = ko_prior_spread(fit, k);
        if (!(start->is_due[sensor] && fit->is_used[k])) {
            /* it has no news */
        } else if (ko_fit_sensors[k].group >= 0) {
            const bool is_off = ko_is_gravity_off(core, fit, k);
            is_far = is_far || is_off;
            has_gravity = true;
        } else {
            const ko_real limit = ko_fma(KO_REAL(9.0), spread, ko_square(parameters->gate) * fit->variance[k]);
            has_first = has_first || is_first;
            const bool is_wanted = is_first && core->initialisation.is_lost;
            is_far = is_far || is_wanted || (ko_square(fit->misfit.residual[k]) > limit);
            is_precise = is_precise ||
                         ((KO_COVARIANCE_STEPS == 1) && is_first && (spread > (KO_TOO_PRECISE * fit->variance[k])));
        }
    }
    if (has_first && has_gravity) {
        is_far = is_far || ko_is_heading_off(fit);
    }
    const bool has_unknowns = ko_dot(fit->prior, fit->prior, KO_FIT_STATES) > KO_REAL(0.0);
    is_far = is_far && has_unknowns && (core->initialisation.restarts < KO_MOST_RESTARTS);
    if (is_far || is_precise) {
        ko_begin_attempt(core, fit, 0);
        if (!is_far) {
            ko_begin_refining(core);
        }
        core->initialisation.restarts += is_far ? 1U : 0U;
        core->initialisation.uses_gravity = is_far;
        core->initialisation.is_tilted = false;
        core->initialisation.is_fitting = true;
    }
}

/* `has_moved` says that a state has just been set, so that the fit's sensors must confirm the pose anew. */
KO_NOINLINE bool ko_fit_pose(const ko_parameters *parameters, ko_core *core, ko_start *start, bool has_moved)
{
    ko_fit fit;
    if (!core->initialisation.is_fitting) {
        ko_consider_fit(parameters, core, start, &fit);
    }
    const bool has_fitted = core->initialisation.is_fitting;
    if (has_fitted) {
        ko_continue_fit(parameters, core, start, &fit);
    }
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        const int32_t sensor = ko_fit_sensors[k].sensor;
        const bool is_open = has_moved || has_fitted || !ko_has_innovations(core);
        if (is_open && ko_has_sample(core, sensor)) {
            core->initialisation.awaited[sensor] = KO_FIRST - 1U;
            start->is_due[sensor] = false;
        }
    }
    return has_fitted;
}

#endif
