/* A large sigma-point filter whose sensors need the dynamics. One set of points gives the joint moments of the state,
 * the sensors and the next state, and the samples then correct both states. Linear sensors go first, with no points. */
#ifndef KO_JOINT_SIGMA_POINT_H
#define KO_JOINT_SIGMA_POINT_H

#include "filter/ko_condition.h"
#include "filter/ko_full_rate.h"
#if KO_LINEAR > 0
#include "filter/ko_sequential.h"

KO_NOINLINE uint32_t ko_update_without_points(const ko_context *context, ko_core *core, ko_belief *belief,
                                              const ko_sample *sample)
{
    ko_real expected[KO_LINEAR];
    ko_real jacobian[KO_LINEAR][KO_STATES];
    ko_clear_jacobian(jacobian);
    ko_model_sense(context, belief->x, expected, jacobian);
    return ko_update_linearly(context, core, belief, sample, expected, jacobian);
}
#endif

/* The sensors' readings, and the states' changes over the step, at each point. */
KO_INLINE void ko_visit_points(const ko_context *context, ko_step_cache *cache, const ko_real centre[],
                               ko_real factor[][KO_POINTS], ko_real readings[][KO_POINTS], ko_real changes[][KO_POINTS],
                               ko_products *products)
{
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real expected[KO_SAMPLED];
    ko_real change[KO_STATES];
    ko_model_centre(context, centre, cache);
    for (int32_t k = 0; k < KO_POINTS; k++) {
        ko_draw(k, centre, factor, base, point);
        const int32_t first_moved = (k == 0) ? 0 : ko_column_of(k);
        ko_model_levels(context, first_moved, point, cache);
        ko_model_advance(context, point, expected, change, cache);
        if (k == 0) {
            ko_model_loops(context, products->memory, products->margins, cache);
        }
        ko_keep(expected, KO_SAMPLED, k, readings);
        ko_keep(change, KO_STATES, k, changes);
    }
}

/* Corrects the next state's mean, and finds its P from its rows. */
KO_INLINE void ko_correct_next(ko_potter *potter, ko_real rows[][KO_POINTS], ko_belief *next)
{
    if (potter->bluntness < (KO_REAL(1.0) / KO_SHARP)) {
        ko_condition(potter, next->x, rows);
        ko_gather(next, rows);
    } else {
        ko_gather(next, rows);
        ko_correct_plainly(potter, rows, false, next);
    }
}

KO_INLINE uint32_t ko_update(const ko_context *context, ko_core *core, ko_step_cache *cache, ko_belief *belief,
                             const ko_sample *sample, ko_belief *next, ko_products *products)
{
    ko_potter potter;
    ko_real factor[KO_STATES][KO_POINTS];
    ko_real rows[KO_STATES][KO_POINTS];
    uint32_t status = 0U;
#if KO_LINEAR > 0
    status |= ko_update_without_points(context, core, belief, sample);
#endif

    /* Read the sensors and advance the state, at each point. */
    KO_PHASE(1);
    ko_cholesky(belief, factor);
    ko_visit_points(context, cache, belief->x, factor, potter.rows, rows, products);
    ko_step_moments(belief->x, factor, next->x, rows);

    /* Judge the samples, and condition this state on them. */
    KO_PHASE(2);
    status |= ko_weigh(context, core, sample, &potter);
    KO_TRACE_POINTS(context, &potter, factor, rows);
    ko_correct(&potter, factor, belief);

    /* Condition the next state too. */
    KO_PHASE(1);
    ko_correct_next(&potter, rows, next);
    ko_model_report(context, belief->x, products->outputs, products->gradients, cache);
    return status;
}

/* The update has made the prediction, so the learned states must give back their share of that too. */
KO_INLINE void ko_predict(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next,
                          ko_products *products)
{
    (void)context;
    (void)cache;
    (void)belief;
    (void)next;
    (void)products;
#if KO_LEARNED > 0
    ko_withhold(context->core, next);
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        if (context->core->learning[k].kept > KO_REAL(0.0)) {
            next->x[ko_learned[k].state] = belief->x[ko_learned[k].state];
        }
    }
#endif
}

#endif
