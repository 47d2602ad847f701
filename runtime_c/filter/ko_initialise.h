/* Initialises the state from the first measurements. */
#ifndef KO_INITIALISE_H
#define KO_INITIALISE_H

#include "filter/ko_place.h"
#if KO_LATE > 0
#include "filter/ko_delay.h"
#endif

#if KO_INITIALISES

#include "filter/ko_first_samples.h"
#if KO_FIT_STATES > 0
#include "filter/ko_pose_fit.h"
#endif
#if KO_ALIGNS
#include "filter/ko_alignment.h"
#endif

/* For so many steps a repeated value confirms nothing: a sensor that is not ready may send the same word meanwhile. */
#define KO_WAKING_STEPS 16U

KO_NOINLINE void ko_await_samples(ko_core *core, bool is_wanted, bool is_lost)
{
    core->initialisation.is_active = is_wanted;
    core->initialisation.is_lost = is_lost;
    core->initialisation.is_pending = false;
    core->initialisation.is_fitting = false;
    core->initialisation.age = 0U;
    core->initialisation.restarts = 0U;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        core->initialisation.awaited[j] = ko_sets_state(core, j) ? KO_FIRST : 0U;
        core->initialisation.value[j] = KO_LARGEST;
    }
#if KO_FIT_STATES > 0
    core->initialisation.is_tilted = false;
    for (int32_t k = 0; k < KO_FIT_SENSORS; k++) {
        core->initialisation.awaited[ko_fit_sensors[k].sensor] = KO_FIRST;
    }
#endif
}

/* Whether the next samples set the state, or it has been given. */
KO_FUNCTION void ko_begin_initialisation(ko_core *core, bool is_wanted)
{
    ko_await_samples(core, is_wanted, false);
#if KO_ALIGNS
    ko_begin_alignment(core);
#endif
#if KO_LATE > 0
    ko_begin_lag(core);
#endif
}

/* The filter is lost: the next samples set the pose again, and whole turns go on from where they are. */
KO_FUNCTION void ko_reinitialise(ko_core *core)
{
    if (!core->initialisation.is_fitting) {
        ko_await_samples(core, true, true);
    }
#if KO_ALIGNS
    if (!core->initialisation.alignment.is_active) {
        ko_begin_window(core);
    }
#endif
}

/* Sets what first samples tell, or starts over if a later one contradicts them. Says whether the state has moved. */
KO_FUNCTION bool ko_use_direct_samples(const ko_parameters *parameters, ko_core *core, ko_start *start)
{
    bool has_moved = false;
    bool is_contradicted = false;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        if (!(start->is_due[j] && ko_sets_state(core, j))) {
            /* it has no news */
        } else if (core->initialisation.awaited[j] == KO_FIRST) {
            ko_set_directly(core, start, j);
            has_moved = true;
        } else {
            is_contradicted = is_contradicted || ko_contradicts(parameters, core, start, j);
        }
    }
    if (is_contradicted && (core->initialisation.restarts < KO_MOST_RESTARTS)) {
        core->initialisation.restarts++;
        ko_start_over(core, start);
        has_moved = true;
    }
    return has_moved;
}

/* Counts the samples that have come. A sensor that has fallen silent after its first is not waited for without end. */
KO_FUNCTION void ko_count_samples(ko_core *core, const ko_start *start)
{
    const bool is_late = core->initialisation.age >= KO_CONFIRMATION_STEPS;
    const bool is_awake = core->initialisation.age >= KO_WAKING_STEPS;
    core->initialisation.is_pending = core->initialisation.is_fitting;
    core->initialisation.is_active = core->initialisation.is_fitting;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        uint8_t *const awaited = &core->initialisation.awaited[j];
        if (start->is_due[j] && ((ko_abs(start->jump[j]) > KO_REAL(0.0)) || is_awake || (*awaited == KO_FIRST))) {
            (*awaited)--;
        }
        if (is_late && ko_has_sample(core, j)) {
            *awaited = 0U;
            core->initialisation.value[j] = KO_LARGEST;
        }
        if (*awaited > 0U) {
            core->initialisation.is_active = true;
            core->initialisation.is_pending = core->initialisation.is_pending || ko_has_sample(core, j);
        }
    }
    core->initialisation.age = core->initialisation.is_pending ? (core->initialisation.age + 1U) : 0U;
}

KO_NOINLINE void ko_take_first_samples(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
    ko_start start;
    bool has_work = core->initialisation.is_fitting;
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const bool has_come = sample->fresh[j] && ko_is_finite(sample->value[j]) &&
                              !core->health[j].isolation.is_isolated &&
                              ((core->health[j].flags & KO_STUCK_SENSOR) == 0U);
        start.jump[j] = sample->value[j] - core->initialisation.value[j];
        if (has_come) {
            core->initialisation.value[j] = sample->value[j];
        }
        start.is_due[j] = has_come && (core->initialisation.awaited[j] > 0U);
        has_work = has_work || start.is_due[j];
    }
    if (has_work) {
        const ko_context context = ko_context_of(parameters, core);
        ko_model_unwrap(&context, core->belief.x, start.state);
        ko_model_stated_noise(&context, start.noise);
#if KO_LATE > 0
        ko_allow_for_ages(core, sample, start.noise);
#endif
        if (!core->initialisation.is_pending) {
            ko_keep_start(&context, core, &start);
        }
        bool has_moved = ko_use_direct_samples(parameters, core, &start);
        if (has_moved) {
            ko_place(parameters, core, start.state);
        }
#if KO_FIT_STATES > 0
        const bool has_fitted = ko_fit_pose(parameters, core, &start, has_moved);
        has_moved = has_moved || has_fitted;
#endif
        if (has_moved) {
            core->unsettled = KO_SETTLE_STEPS;
            core->is_converging = true;
#if KO_LATE > 0
            ko_restart_lag(parameters, core);
#endif
        }
    }
    ko_count_samples(core, &start);
}

/* Called in each step, before the filter. */
KO_INLINE void ko_initialise(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
#if KO_LATE > 0
    ko_extend_lag(parameters, core);
#endif
#if KO_ALIGNS
    if (KO_UNLIKELY(core->initialisation.is_active || core->initialisation.alignment.is_active)) {
#else
    if (KO_UNLIKELY(core->initialisation.is_active)) {
#endif
        ko_sample copy; /* so that an ordinary step's can stay in registers */
        copy = *sample;
#if KO_LATE > 0
        for (int32_t k = 0; k < KO_LATE; k++) {
            copy.fresh[ko_late[k].sensor] = copy.late[k].is_fresh;
        }
#endif
#if KO_ALIGNS
        if (core->initialisation.alignment.is_active && ko_align(parameters, core, &copy)) {
#if KO_LATE > 0
            ko_restart_lag(parameters, core);
#endif
        } else if (core->initialisation.is_active) {
            ko_take_first_samples(parameters, core, &copy);
        } else {
            /* the first samples have done their part */
        }
#else
        ko_take_first_samples(parameters, core, &copy);
#endif
    }
}

#else /* no sensor tells of the pose */

KO_INLINE void ko_begin_initialisation(ko_core *core, bool is_wanted)
{
    (void)is_wanted;
    core->initialisation.is_active = false;
#if KO_LATE > 0
    ko_begin_lag(core);
#endif
}

KO_INLINE void ko_reinitialise(ko_core *core)
{
    (void)core;
}

KO_INLINE void ko_initialise(const ko_parameters *parameters, ko_core *core, const ko_sample *sample)
{
#if KO_LATE > 0
    ko_extend_lag(parameters, core);
#else
    (void)parameters;
    (void)core;
#endif
    (void)sample;
}

#endif

#endif
