/* The heading of a vehicle that stays level, from an alignment's window. Its tables have the plane as x and y. */
#ifndef KO_HEADING_H
#define KO_HEADING_H

#include "filter/ko_window.h"

#define KO_WHOLE_TURN KO_REAL(6.283185307179586)
#define KO_NEAR_HEADING KO_REAL(0.28) /* rad */

/* Starts the filter again, turned by `change`, at the measured velocity. */
KO_NOINLINE void ko_turn_heading(const ko_parameters *parameters, ko_core *core, ko_real change)
{
    const int32_t *const own = ko_aligning.states;
    ko_real state[KO_STATES];
    ko_real velocity[3];
    ko_real speeds[3];
    ko_spreads spreads;
    ko_prepare_restart(parameters, core, state, &spreads);
    state[ko_aligning.heading] += change;
    spreads.variances[ko_aligning.heading] = KO_ALIGNED_VARIANCE;
    for (int32_t i = KO_POSITIONS; i < (KO_POSITIONS + KO_SPEEDS); i++) { /* at another heading they may be reversed */
        spreads.variances[i] = ko_fma(KO_REAL(4.0) * state[i], state[i], spreads.variances[i]);
    }
    const ko_real half = KO_REAL(0.5) * ko_aligning.speeds_turn * (ko_aligning.drawn - state[ko_aligning.heading]);
    ko_quaternion back = {0};
    ko_sincos(half, &back.v[2], &back.w);
    ko_read_triad(&core->initialisation.alignment, &ko_aligning.velocities, velocity);
    ko_rotate(back, velocity, speeds);
    for (int32_t n = 0; n < 4; n++) { /* x and y, then their speeds */
        const int32_t i = own[(n < 2) ? n : (n + 4)];
        if (i >= 0) {
            state[i] = (n < 2) ? state[i] : speeds[n - 2];
            spreads.variances[i] = (n < 2) ? KO_UPSET_VARIANCE : spreads.variances[i];
        }
    }
    ko_restart_aligned(parameters, core, state, spreads.variances);
}

/* Wahba's problem in the plane. What it leaves unexplained counts as noise. Ends the alignment once it is solved. */
KO_NOINLINE void ko_check_attitude(const ko_parameters *parameters, ko_core *core)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_alignment *const alignment = &core->initialisation.alignment;
    const ko_window *const window = &alignment->window;
    const ko_real cosine = window->moments[1][4] + window->moments[2][5];
    const ko_real sine = window->moments[1][5] - window->moments[2][4];
    const ko_real size = ko_sqrt(ko_square(cosine) + ko_square(sine));
    ko_real misfit = KO_REAL(-2.0) * size;
    ko_real noise[KO_SENSORS];
    for (int32_t i = 1; i < 7; i++) {
        misfit += window->moments[i][i];
    }
    ko_model_stated_noise(&context, noise);
    const ko_real stated = noise[ko_aligning.velocities.sensors[0]] + ko_square(KO_VELOCITY_ERROR);
    const ko_real scatter = ko_max(misfit / ko_fma(KO_REAL(2.0), window->count, KO_REAL(-3.0)), stated);
    if (ko_fma(ko_square(ko_aligning.bias), window->moments[0][0], scatter) < (KO_KNOWN_HEADING * size)) {
        const ko_real turned = KO_REAL(2.0) * ko_atan2(window->turn[3], window->turn[0]);
        const ko_real found = (ko_aligning.drawn + ko_atan2(sine, cosine)) + turned;
        const ko_real change = ko_within(found - core->belief.x[ko_aligning.heading], KO_WHOLE_TURN);
        /* A filter that began at a wrong heading has learned wrong things, even if it has come round since. */
        const ko_real missed =
            alignment->has_heading ? KO_REAL(0.0) : ko_within(found - alignment->guess, KO_WHOLE_TURN);
        if (ko_max(ko_abs(change), ko_abs(missed)) > KO_NEAR_HEADING) {
            ko_turn_heading(parameters, core, change);
        }
        alignment->has_heading = true;
        alignment->is_active = false;
    }
}

#endif
