/* The sigma-point filters. Points are drawn afresh for the update, after the process noise has been added. */
#ifndef KO_SIGMA_POINT_H
#define KO_SIGMA_POINT_H

#include "filter/ko_condition.h"
#include "filter/ko_full_rate.h"

#if KO_UNROLL_POINTS
#define KO_EACH_POINT KO_UNROLL_WHOLE
#else
#define KO_EACH_POINT
#endif

KO_INLINE uint32_t ko_update(const ko_context *context, ko_core *core, ko_step_cache *cache, ko_belief *belief,
                             const ko_sample *sample, ko_belief *next, ko_products *products)
{
    ko_sense_cache own;
    ko_potter potter;
    ko_real factor[KO_STATES][KO_POINTS];
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real expected[KO_SENSORS];
    (void)cache;
    (void)next;
    (void)products;

    /* Read the sensors at each point. */
    ko_cholesky(belief, factor);
    ko_model_sense_pose(context, belief->x, &own);
    KO_EACH_POINT for (int32_t k = 0; k < KO_POINTS; k++) {
        ko_draw(k, belief->x, factor, base, point);
        if ((k > 0) && (ko_column_of(k) < KO_POSITIONS)) {
            ko_model_sense_pose(context, point, &own);
        }
        ko_model_sense(context, point, expected, &own);
        ko_keep(expected, KO_SENSORS, k, potter.rows);
    }

    /* Judge the samples, and condition the belief on those that are accepted. */
    const uint32_t status = ko_weigh(context, core, sample, &potter);
    ko_correct(&potter, factor, belief);
    return status;
}

KO_INLINE void ko_predict(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next,
                          ko_products *products)
{
    ko_real factor[KO_STATES][KO_POINTS];
    ko_real rows[KO_STATES][KO_POINTS];
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real change[KO_STATES];
#if KO_SPLIT_STEP
    ko_real centre[KO_STATES];
    ko_model_report(context, belief->x, products->outputs, products->gradients, centre, products->memory,
                    products->margins, cache);
#else
    ko_real spare_memory[KO_ROOM(KO_MEMORY)];
    ko_real spare_margins[2];
    ko_model_report(context, belief->x, products->outputs, products->gradients, cache);
#endif
#if KO_DRIFTS /* the step starts with a linear part, and the points are drawn after it */
    ko_belief drifted;
    const ko_belief *const start = &drifted;
    drifted.p[0][0] = KO_REAL(0.0); /* static analysis does not see that the kernels write it */
    ko_model_propagate(context, belief->x, drifted.x, cache);
    ko_model_propagate_covariance(context, belief->p, drifted.p, cache);
#else
    const ko_belief *const start = belief;
#endif

    /* Advance each point. */
    ko_cholesky(start, factor);
    ko_model_pose(context, start->x, cache);
    KO_EACH_POINT for (int32_t k = 0; k < KO_POINTS; k++) {
        ko_draw(k, start->x, factor, base, point);
        if ((k > 0) && (ko_column_of(k) < KO_POSITIONS)) {
            ko_model_pose(context, point, cache);
        }
#if KO_SPLIT_STEP
        ko_model_advance(context, point, change, cache);
#else
        ko_real *const memory = (k == 0) ? products->memory : &spare_memory[0];
        ko_real *const margins = (k == 0) ? products->margins : &spare_margins[0];
        ko_model_advance(context, point, change, memory, margins, cache);
#endif
        ko_keep(change, KO_STATES, k, rows);
    }

    /* Find the mean and the covariance of the results. */
#if KO_SPLIT_STEP /* the centre takes the integrator's step, and the points only tell how the mean differs from it */
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        base[i] = -rows[i][0];
    }
    ko_step_moments(base, factor, drifted.x, rows);
    ko_gather_step(&drifted, rows);
    ko_model_propagate(context, drifted.x, change, cache);
    ko_model_propagate_covariance(context, drifted.p, next->p, cache);
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        next->x[i] = belief->x[i] + (centre[i] + change[i]);
    }
#else
    ko_step_moments(start->x, factor, next->x, rows);
    ko_gather_step(next, rows);
#endif
    KO_TRACE_POINTS(context, NULL, factor, rows);
}

#endif
