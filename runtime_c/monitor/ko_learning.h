/* How much of each update the sensors' biases and the estimated parameters take: the partial-update Schmidt filter.
 *
 * A state with a weight of 0 is only considered: its uncertainty counts, but its estimate and variance stay. That is
 * so while the sensors or inputs are in doubt, and for a parameter that the motion does not excite, which noise alone
 * would pull away. A wide prior takes a weight below 1, so that it narrows no faster than it can be linearised anew. */
#ifndef KO_LEARNING_H
#define KO_LEARNING_H

#include "monitor/ko_measurement.h"

#define KO_MOST_DISTRUST (3U * KO_SETTLE_STEPS)

#if KO_LEARNED > 0

#define KO_SPAN (KO_STEP * (ko_real)KO_COVARIANCE_STEPS) /* between updates of P */
#define KO_WEIGHT_FOR(seconds) (KO_SPAN / ((seconds) + KO_SPAN))

#define KO_MOST_NARROWING KO_REAL(0.05)  /* of a parameter's standard deviation, in one update */
#define KO_MOST_EXCITATION KO_REAL(10.0) /* that counts, so that learning ends soon after it */
#define KO_SLOWEST_LEARNING KO_REAL(1000.0) /* seconds to halve a variance */
#define KO_OBSERVED KO_REAL(0.0625) /* a bias whose variance has fallen so far is plainly observable */
#define KO_REFINING KO_REAL(24.0) /* and then those for which it falls at half its rate */
#define KO_HALF_NARROWING KO_REAL(0.3)
#define KO_ACQUIRING KO_REAL(3.0) /* time constants for which a parameter moves before its variance may fall */
#define KO_ACQUIRING_RATE KO_REAL(6.0) /* each second counts as at least so many */
#define KO_FAR_FROM_PRIOR KO_REAL(25.0)  /* five standard deviations, squared */

/* The test for a jump of a parameter. */
#define KO_JUMP_WEIGHT KO_WEIGHT_FOR(KO_REAL(0.2))
#define KO_FIRST_USUAL_WEIGHT KO_WEIGHT_FOR(KO_REAL(0.25)) /* its memory grows from this to the next */
#define KO_USUAL_WEIGHT KO_WEIGHT_FOR(KO_REAL(20.0))
#define KO_UNUSUAL KO_REAL(64.0) /* times their median: over five standard deviations */
#define KO_LEAST_JUMP KO_REAL(0.01) /* a tenth of the prior's standard deviation, squared */
#define KO_LEAST_USUAL KO_REAL(0.001)
#define KO_OUTSIDE_BAND KO_REAL(6.25)

KO_FUNCTION void ko_begin_learning(ko_core *core, const ko_real initial[], const ko_real variances[],
                                   const ko_real widest[])
{
    core->speed_band = 0;
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        const ko_learning fresh = {.prior = initial[i],
                                   .prior_variance = variances[i],
                                   .widest = widest[i],
                                   .usual = KO_REAL(1.0),
                                   .usual_weight = KO_FIRST_USUAL_WEIGHT,
                                   .acquiring = KO_ACQUIRING,
                                   .excitation = ko_learned[k].is_parameter ? KO_REAL(0.0) : KO_MOST_EXCITATION,
                                   .weight = ko_learned[k].is_parameter ? KO_REAL(0.0) : KO_REAL(1.0)};
        core->learning[k] = fresh;
    }
}

/* Noise passes for more information at speed, so each parameter has a threshold for each band of speeds. */
KO_FUNCTION void ko_find_speed_band(ko_core *core)
{
    ko_real fastest = KO_REAL(0.0);
    for (int32_t i = 0; i < KO_SPEEDS; i++) {
        fastest = ko_max(fastest, ko_abs(core->belief.x[KO_POSITIONS + i]) * ko_inverse_speeds[i]);
    }
    core->speed_band = 0;
    for (int32_t band = 1; band < KO_SPEED_BANDS; band++) {
        core->speed_band = (fastest > ko_speed_bands[band - 1]) ? band : core->speed_band;
    }
}

KO_INLINE void ko_test_conditions(const ko_context *context, ko_core *core)
{
#if KO_CONDITIONS
    ko_model_conditions(context, core->conditions);
#else
    (void)context;
    (void)core;
#endif
}

/* If the filter will not settle, what it has learned may be the cause. */
KO_INLINE bool ko_may_learn(const ko_core *core)
{
    return (core->distrust == 0U) || (core->unsettled_steps == KO_MOST_DISTRUST);
}

KO_INLINE ko_real ko_within_range(int32_t k, ko_real x)
{
    return ko_min(ko_max(x, ko_learned[k].lower), ko_learned[k].upper);
}

KO_INLINE void ko_smooth(ko_real stages[], ko_real value)
{
    stages[0] = ko_fma(KO_JUMP_WEIGHT, value - stages[0], stages[0]);
    stages[1] = ko_fma(KO_JUMP_WEIGHT, stages[0] - stages[1], stages[1]);
}

/* A generalised likelihood ratio test on the recent corrections. The process noise is often far larger than need be,
 * so they are measured against their own usual size. `share` is what a whole update takes of the variance. */
KO_INLINE bool ko_has_jumped(ko_learning *learning, ko_real correction, ko_real share, ko_real variance)
{
    ko_smooth(learning->corrections, correction);
    ko_smooth(learning->shares, share);
    const ko_real squared = ko_square(learning->corrections[1]);
    const ko_real expected = (learning->shares[1] * variance) * (KO_REAL(0.25) * KO_JUMP_WEIGHT);
    const bool is_unusual = squared > ((KO_UNUSUAL * learning->usual) * expected);
    const ko_real least = ko_max(KO_OUTSIDE_BAND * variance, KO_LEAST_JUMP * learning->prior_variance);
    const bool is_large = squared > (least * ko_square(learning->shares[1]));
    const ko_real weight = learning->usual_weight;
    const ko_real change = (squared > (learning->usual * expected)) ? weight : -weight;
    learning->usual = ko_min(ko_max(ko_fma(change, learning->usual, learning->usual), KO_LEAST_USUAL), KO_REAL(1.0));
    learning->usual_weight = ko_max(ko_fma(KO_REAL(-0.15) * weight, weight, weight), KO_USUAL_WEIGHT);
    return is_unusual && is_large;
}

/* Is the information in this update, with those just before it, more than noise would give? Learning that would take
 * longer than a drive is not trusted either: the least nonlinearity can pass for it. */
KO_INLINE bool ko_is_excited(ko_learning *learning, ko_real threshold, ko_real share, ko_real variance)
{
    const ko_real least = ko_fma(threshold * (ko_real)KO_COVARIANCE_STEPS, variance, KO_SPAN / KO_SLOWEST_LEARNING);
    const ko_real excitation = ko_min(share / least, KO_MOST_EXCITATION);
    learning->excitation = ko_fma(KO_WEIGHT_FOR(KO_REAL(0.2)), excitation - learning->excitation, learning->excitation);
    return learning->excitation >= KO_REAL(1.0);
}

/* Sets a weight from what a whole update would do to the state, whose variance it would take from `before` to `after`.
 */
KO_INLINE void ko_weigh_update(ko_core *core, int32_t k, ko_real correction, ko_real before, ko_real after)
{
    ko_learning *const learning = &core->learning[k];
    const ko_real share = ko_max(((before - after) / before) - (KO_REAL(2.0) * KO_EPSILON), KO_REAL(0.0));
#if KO_CONDITIONS
    const ko_real counted = ko_max(core->conditions[k], KO_REAL(0.0)) * share;
    learning->excitation *= ko_min(core->conditions[k] + KO_REAL(1.0), KO_REAL(1.0)); /* below zero, it ends at once */
#else
    const ko_real counted = share;
#endif
    const ko_real threshold = ko_learned[k].thresholds[core->speed_band];
    const bool is_excited = ko_is_excited(learning, threshold, counted, ko_abs(after));
    if (ko_learned[k].is_parameter) {
        const bool is_trusted = is_excited && ko_may_learn(core);
        learning->weight = is_trusted ? (KO_MOST_NARROWING / ko_max(share, KO_MOST_NARROWING)) : KO_REAL(0.0);
        learning->excess = ko_fma(-share * learning->weight, learning->excess, learning->excess);
        learning->variance = before;
        learning->widening =
            learning->is_questioned ? ko_max(learning->prior_variance - before, KO_REAL(0.0)) : KO_REAL(0.0);
        learning->is_questioned = false;
        if (is_trusted && (learning->acquiring > -KO_REFINING)) {
            learning->acquiring -= ko_max(share * learning->weight, KO_SPAN * KO_ACQUIRING_RATE);
        }
        if (is_excited && ko_has_jumped(learning, correction, share, before) &&
            (before < (KO_REAL(0.25) * learning->prior_variance))) {
            learning->widening = learning->prior_variance - before;
            learning->acquiring = KO_ACQUIRING;
            learning->corrections[0] = KO_REAL(0.0);
            learning->corrections[1] = KO_REAL(0.0);
        }
    } else {
        const bool is_observed = is_excited || (before < (KO_OBSERVED * learning->prior_variance));
        const bool is_trusted = ko_may_learn(core) || !core->has_settled;
        learning->weight = (is_observed && is_trusted) ? KO_REAL(1.0) : KO_REAL(0.0);
    }
}

/* Where the weighted correction takes a state, within its range. */
KO_INLINE ko_real ko_weighted(ko_core *core, int32_t k, ko_real before, ko_real after)
{
    ko_learning *const learning = &core->learning[k];
    ko_real x = (learning->weight < KO_REAL(1.0)) ? ko_fma(learning->weight, after - before, before) : after;
    learning->kept = KO_REAL(1.0) - learning->weight;
    if (ko_learned[k].is_parameter) {
        const ko_real wanted = x;
        x = ko_within_range(k, wanted);
        learning->excess += wanted - x;
        if (learning->acquiring > -KO_REFINING) {
            learning->kept = ko_fma((learning->acquiring > KO_REAL(0.0)) ? KO_REAL(0.0) : -KO_HALF_NARROWING,
                                    learning->weight, KO_REAL(1.0));
        }
    }
    return x;
}

#if KO_COVARIANCE_STEPS == 1
/* Takes back, from an updated belief, what the weights withhold. The prior is still the stored belief. */
KO_INLINE void ko_withhold(const ko_core *core, ko_belief *belief)
{
    KO_OUTER for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        if (core->learning[k].kept > KO_REAL(0.0)) {
            KO_OUTER for (int32_t l = k; l < KO_LEARNED; l++) {
                const int32_t j = ko_learned[l].state;
                const ko_real kept = core->learning[k].kept * core->learning[l].kept;
                belief->p[i][j] = ko_fma(kept, core->belief.p[i][j] - belief->p[i][j], belief->p[i][j]);
            }
        }
    }
}

KO_INLINE void ko_learn(ko_core *core, ko_belief *belief)
{
    KO_OUTER for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        const ko_real before = core->belief.x[i];
        ko_weigh_update(core, k, belief->x[i] - before, core->belief.p[i][i], belief->p[i][i]);
        belief->x[i] = ko_weighted(core, k, before, belief->x[i]);
    }
    ko_withhold(core, belief);
}
#endif

/* Far outside its prior, or held at an end of its range against the sensors. */
KO_INLINE bool ko_is_implausible(const ko_core *core, int32_t k)
{
    const ko_learning *const learning = &core->learning[k];
    const ko_real way = core->belief.x[ko_learned[k].state] - learning->prior;
    return (ko_square(way) > (KO_FAR_FROM_PRIOR * learning->widest)) ||
           (ko_learned[k].is_parameter && (ko_square(learning->excess) > (KO_OUTSIDE_BAND * learning->variance)));
}

KO_INLINE bool ko_is_at_limit(const ko_core *core, int32_t k)
{
    const ko_real x = core->belief.x[ko_learned[k].state];
    return ko_is_implausible(core, k) || (x <= ko_learned[k].lower) || (x >= ko_learned[k].upper);
}
#endif

/* P += Q. What is not being learned drifts only so far, or the next excitation would meet a wide prior. */
KO_INLINE void ko_add_noise(const ko_context *context, ko_core *core, ko_real p[][KO_STATES])
{
#if KO_LEARNED > 0
    ko_real before[KO_LEARNED];
    KO_OUTER for (int32_t k = 0; k < KO_LEARNED; k++) {
        before[k] = p[ko_learned[k].state][ko_learned[k].state];
    }
    ko_model_add_noise(context, p);
    KO_OUTER for (int32_t k = 0; k < KO_LEARNED; k++) {
        ko_real *const variance = &p[ko_learned[k].state][ko_learned[k].state];
        *variance = ko_min(*variance, ko_max(before[k], core->learning[k].widest)) + core->learning[k].widening;
    }
#else
    (void)core;
    ko_model_add_noise(context, p);
#endif
}

KO_INLINE uint32_t ko_parameter_limits(const ko_core *core)
{
    uint32_t status = 0U;
#if KO_LEARNED > 0
    KO_OUTER for (int32_t k = 0; k < KO_LEARNED; k++) {
        if (KO_UNLIKELY(ko_is_at_limit(core, k))) {
            status = KO_PARAMETER_LIMIT;
        }
    }
#else
    (void)core;
#endif
    return status;
}

#endif
