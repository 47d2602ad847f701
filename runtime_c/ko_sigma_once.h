/* A large sigma-point filter whose sensors need the dynamics. One set of points gives the joint moments of the state,
 * the sensors and the next state, and the samples then correct both states. Linear sensors go first, with no points. */
#ifndef KO_SIGMA_ONCE_H
#define KO_SIGMA_ONCE_H

#include "ko_condition.h"
#if KO_LINEAR > 0
#include "ko_linear.h"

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

KO_INLINE uint32_t ko_update_and_predict(const ko_context *context, ko_core *core, ko_step_cache *cache,
                                         ko_belief *belief, const ko_sample *sample, ko_belief *next,
                                         ko_products *products)
{
    ko_evidence evidence;
    ko_real factor[KO_STATES][KO_POINTS];
    ko_real rows[KO_STATES][KO_POINTS];
    uint32_t status = 0U;
#if KO_LINEAR > 0
    status |= ko_update_without_points(context, core, belief, sample);
#endif
    KO_PHASE(1);
    ko_cholesky(belief, factor);
    ko_visit_points(context, cache, belief->x, factor, evidence.rows, rows, products);
    ko_step_moments(belief->x, factor, next->x, rows);

    KO_PHASE(2);
    status |= ko_weigh(context, core, sample, &evidence);
    KO_TRACE_SLOPES(context, &evidence, factor, rows);
    ko_correct(&evidence, factor, belief);

    KO_PHASE(1);
    ko_correct_next(&evidence, rows, next);
    ko_model_report(context, belief->x, products->outputs, products->gradients, cache);
    return status;
}

#endif
