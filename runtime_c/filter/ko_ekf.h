/* The extended Kalman filter. Its continuous form differs only in the model's kernels. */
#ifndef KO_EKF_H
#define KO_EKF_H

#include "filter/ko_full_rate.h"
#include "filter/ko_sequential.h"
#include "linalg/ko_propagate.h"

KO_INLINE uint32_t ko_update(const ko_context *context, ko_core *core, ko_step_cache *cache, ko_belief *belief,
                             const ko_sample *sample, ko_belief *next, ko_products *products)
{
    ko_real expected[KO_SENSORS];
    ko_real jacobian[KO_SENSORS][KO_STATES];
    (void)next;
    (void)products;
    ko_clear_jacobian(jacobian);
#if KO_READS_PRIOR /* P comes into the registers only once the sensors' kernel has done with them */
    ko_model_sense(context, core->belief.x, expected, jacobian, cache);
    ko_copy_belief(belief, &core->belief);
#else
    ko_model_sense(context, belief->x, expected, jacobian, cache);
#endif
    return ko_update_linearly(context, core, belief, sample, expected, jacobian);
}

/* next = (the state one step on, F P F') */
KO_INLINE void ko_predict(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next,
                          ko_products *products)
{
    ko_real change[KO_STATES];
#if KO_PARKS /* left to itself, a compiler would keep P in memory during the update too */
    volatile ko_belief parked;
    ko_park(&parked, belief);
#endif
    ko_model_advance(context, belief->x, change, products->memory, products->margins, products->outputs,
                     products->gradients, cache);
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        next->x[i] = belief->x[i] + change[i];
    }
#if KO_PARKS
    ko_unpark(belief, &parked);
#endif
    ko_propagate(context, cache, belief, next);
}

#endif
