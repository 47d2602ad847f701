/* Guards against a false solution, in a mechanism with angles that no sensor reads in a pose.
 *
 * A false solution has innovations of modest size that are far from white. So after each start the filter is on
 * probation: while its innovations are correlated nothing is valid, and a second filter, the rival, starts from other
 * angles. A rival with whiter innovations takes its place. If several find nothing better, the model is to blame. */
#ifndef KO_SEARCH_H
#define KO_SEARCH_H

#include "filter/ko_filter.h"
#include "filter/ko_restart.h"
#include "monitor/ko_validity.h"

/* The correlation is a mean over at least 64 steps, and over longer than an impact lasts. */
#define KO_CORRELATION_WEIGHT ko_min(KO_REAL(0.015625), KO_REAL(1.5625) / (ko_real)KO_TRIAL_STEPS)
#define KO_CORRELATED KO_REAL(0.5) /* over five times what white innovations give */
#define KO_CLIPPED_ROOT KO_REAL(3.0)
#define KO_CLIPPED (KO_CLIPPED_ROOT * KO_CLIPPED_ROOT) /* the most NIS that counts */
#define KO_SAME_ANGLE KO_REAL(0.1)
#define KO_GUESS_VARIANCE KO_REAL(0.09)
#define KO_DECISIVE KO_REAL(40.0) /* a lead */
#define KO_FALLEN KO_REAL(15.0)   /* a rival is dropped so far below half its best lead */
#define KO_SKIPPED_STEPS 10U

#define KO_PROBATION_STEPS (10U * KO_TRIAL_STEPS)
#define KO_WITHHELD_STEPS (4U * KO_TRIAL_STEPS)
#define KO_VOTES 48U      /* for the solution at hand: one from each rival that is no better */
#define KO_SAME_VOTES 16U /* and so many from one that finds the same */

KO_FUNCTION void ko_begin_probation(ko_search *search, uint32_t withheld)
{
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        search->last[j] = KO_REAL(0.0);
        search->correlation[j] = KO_REAL(0.0);
    }
    search->probation = KO_PROBATION_STEPS;
    search->withheld = withheld;
    search->age = 0U;
    search->votes = 0U;
}

KO_FUNCTION void ko_begin_search(ko_search *search)
{
    ko_begin_probation(search, (7U * KO_TRIAL_STEPS) / 2U);
    search->guesses = 0U;
    search->has_diverged = false;
}

KO_INLINE bool ko_is_used(const ko_health *health, bool is_fresh)
{
    return !KO_UNLIKELY(!health->is_routine) ||
           (is_fresh && ((health->flags & KO_SENSOR_FAULTS) == 0U) && (health->age == 0U));
}

/* A start leaves the variance at zero. */
KO_INLINE bool ko_has_innovation(const ko_health *health, bool is_fresh)
{
    return ko_is_used(health, is_fresh) && (health->variance > KO_REAL(0.0));
}

KO_INLINE ko_real ko_clipped_nis(const ko_health *health)
{
    return ko_min(KO_CLIPPED, ko_square(health->innovation) / health->variance);
}

/* Says whether the lag-1 autocovariance of some sensor's normalised innovations is beyond the limit. */
KO_INLINE bool ko_correlate(const ko_core *core, ko_search *search, const ko_sample *sample)
{
    const ko_real limit = (search->guesses > 0U) ? (KO_REAL(0.5) * KO_CORRELATED) : KO_CORRELATED;
    bool is_correlated = false;
    KO_OUTER for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_health *const health = &core->health[j];
        ko_real own = search->correlation[j];
        if (!KO_UNLIKELY(!ko_is_used(health, sample->fresh[j]))) {
            ko_real normalised = health->innovation / ko_sqrt(health->variance);
            if (KO_UNLIKELY(!(ko_abs(normalised) <= KO_CLIPPED_ROOT))) {
                const ko_real size = (health->variance > KO_REAL(0.0)) ? KO_CLIPPED_ROOT : KO_REAL(0.0);
                normalised = (normalised < KO_REAL(0.0)) ? -size : size;
            }
            own = ko_fma(KO_CORRELATION_WEIGHT, ko_fma(normalised, search->last[j], -own), own);
            search->correlation[j] = own;
            search->last[j] = normalised;
        }
        if (KO_UNLIKELY(own > limit)) {
            is_correlated = true;
        }
    }
    return is_correlated;
}

KO_NOINLINE void ko_start_rival(const ko_parameters *parameters, const ko_core *core, ko_search *search)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_real state[KO_STATES];
    ko_spreads spreads;
    search->guesses = (search->guesses % 1000U) + 1U;
    ko_model_unwrap(&context, core->belief.x, state);
    ko_get_spreads(parameters, core, &spreads);
    for (int32_t k = 0; k < KO_SEARCHED; k++) {
        const ko_real turns = ko_searched[k].stride * (ko_real)search->guesses;
        state[ko_searched[k].state] += ko_searched[k].period * (turns - ko_nearest(turns));
        spreads.inflations[ko_searched[k].state] = ko_max(spreads.inflations[ko_searched[k].state], KO_GUESS_VARIANCE);
    }
    for (int32_t i = KO_POSITIONS; i < (KO_POSITIONS + KO_SPEEDS); i++) { /* in another pose they may be reversed */
        spreads.inflations[i] = ko_fma(KO_REAL(4.0) * state[i], state[i], spreads.inflations[i]);
        state[i] = KO_REAL(0.0);
    }
    search->rival = *core;
    ko_set_variances(&search->rival, spreads.inflations);
    ko_unsettle(&search->rival);
    ko_place(parameters, &search->rival, state);
    search->lead = KO_REAL(0.0);
    search->best_lead = KO_REAL(0.0);
    search->rival_nis = KO_REAL(0.0);
    search->age = 1U;
}

/* The rival takes its step in the observer's own place, which is the one that the host's tracing knows. */
KO_NOINLINE void ko_swap_with_rival(ko_core *core, ko_search *search)
{
    ko_core own;
    own = *core;
    *core = search->rival;
    search->rival = own;
}

/* Wald's sequential test, from when the rival has had a moment to converge. */
KO_NOINLINE void ko_judge_rival(ko_core *core, ko_search *search, const ko_sample *sample)
{
    /* Where the model is poor, a false solution can fit better for a while. */
    const uint32_t trial = search->has_diverged ? KO_TRIAL_STEPS : (3U * KO_TRIAL_STEPS);
    bool is_same = true;
    bool has_converged = true;
    for (int32_t k = 0; k < KO_SEARCHED; k++) {
        const int32_t i = ko_searched[k].state;
        const ko_real apart = ko_within(search->rival.belief.x[i] - core->belief.x[i], ko_searched[k].period);
        is_same = is_same && (ko_abs(apart) < KO_SAME_ANGLE);
        has_converged = has_converged && (search->rival.belief.p[i][i] <
                                          ko_max(KO_REAL(4.0) * core->belief.p[i][i], ko_square(KO_SAME_ANGLE)));
    }
    for (int32_t j = 0; (j < KO_SENSORS) && (search->age > KO_SKIPPED_STEPS); j++) {
        const ko_health *const own = &core->health[j];
        const ko_health *const other = &search->rival.health[j];
        if (ko_has_innovation(own, sample->fresh[j])) {
            const bool is_used = ko_has_innovation(other, true);
            const ko_real cost =
                is_used ? (ko_clipped_nis(other) + ko_log(ko_max(other->variance / own->variance, KO_REAL(1.0))))
                        : KO_CLIPPED;
            search->lead += ko_clipped_nis(own) - cost;
            search->rival_nis += cost;
        }
    }
    search->best_lead = ko_max(search->best_lead, search->lead);
    search->age++;
    if (is_same && (search->age > KO_LOST_STEPS)) {
        search->votes += KO_SAME_VOTES;
        search->age = 0U;
    } else if ((search->lead > KO_DECISIVE) && (search->age >= trial) && (search->lead > search->rival_nis) &&
               has_converged) {
        *core = search->rival;
        ko_begin_probation(search, KO_WITHHELD_STEPS);
    } else if (!(search->lead > ko_fma(KO_REAL(0.5), search->best_lead, -KO_FALLEN)) ||
               (search->age >= (trial + (2U * KO_TRIAL_STEPS)))) {
        search->votes++;
        search->age = 0U;
    } else {
        /* the trial goes on */
    }
}

KO_INLINE uint32_t ko_test_solution(const ko_parameters *parameters, ko_core *core, ko_search *search,
                                    const ko_sample *sample, bool is_correlated, uint32_t status)
{
    if (KO_UNLIKELY(((status & KO_DIVERGED) | core->biased_steps) != 0U)) {
        search->votes = 0U;
        search->has_diverged = true;
    }
    const bool is_suspect = KO_UNLIKELY(is_correlated) && (search->votes < KO_VOTES);
    if (KO_UNLIKELY(is_suspect || core->is_converging || (core->biased_steps > 0U))) {
        search->probation = KO_PROBATION_STEPS;
    }
    if (is_suspect) {
        search->withheld = KO_WITHHELD_STEPS;
    }
    if (KO_UNLIKELY(search->age > 0U)) {
        const ko_sample copy = *sample; /* so that an ordinary step's can stay in registers */
        ko_judge_rival(core, search, &copy);
    } else if (is_suspect) {
        ko_start_rival(parameters, core, search);
    } else {
        search->probation--;
    }
    if (KO_UNLIKELY(search->votes >= KO_VOTES)) {
        search->probation = 0U;
        search->withheld = 0U;
    }
    search->withheld -= (search->withheld > 0U) ? 1U : 0U;
    return status | ((search->withheld > 0U) ? KO_CONVERGING : 0U);
}

/* Both filters share one copy of the step, which needs no call. The rival goes first. */
KO_INLINE uint32_t ko_step_with_search(const ko_parameters *parameters, ko_core *core, ko_search *search,
                                       const ko_sample *sample, ko_estimates *estimates)
{
    const uint32_t faults = core->faults;
    bool is_rival = search->age > 0U;
    bool is_over = false;
    uint32_t status = 0U;
    if (KO_UNLIKELY(is_rival)) {
        ko_swap_with_rival(core, search);
    }
    while (!is_over) { /* twice at most */
        status = ko_step(parameters, core, sample, estimates);
        is_over = !is_rival;
        if (KO_UNLIKELY(is_rival)) {
            ko_swap_with_rival(core, search);
            is_rival = false;
        }
    }
    const uint32_t doubts = core->biased_steps | (core->is_converging ? 1U : 0U);
    if (KO_UNLIKELY((search->probation | doubts) > 0U)) {
        if (KO_UNLIKELY(core->faults < faults)) { /* the calibration is mended, and the observer has started afresh */
            ko_begin_search(search);
        }
        const bool is_correlated = ko_correlate(core, search, sample);
        if (KO_UNLIKELY(is_correlated || ((doubts | search->age | search->withheld | (status & KO_DIVERGED)) != 0U))) {
            status = ko_test_solution(parameters, core, search, sample, is_correlated, status);
        } else {
            search->probation--;
        }
    }
    return status;
}

#endif
