/* A covariance through the model's linear map F. The generator prints that for F's own structure, unless F's entries
 * would take too long to find. The runtime then knows F only as a product with a vector. */
#ifndef KO_PROPAGATE_H
#define KO_PROPAGATE_H

#include "linalg/ko_covariance.h"

#if !KO_BY_COLUMNS
/* next's P = F P F' */
KO_INLINE void ko_propagate(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next)
{
#if KO_HEAVY_ROWS > 0
    ko_real heavy[KO_HEAVY_COLUMNS * KO_HEAVY_ROWS];
    ko_real products[(KO_STATES + KO_HEAVY_ROWS) * KO_HEAVY_ROWS];
    ko_mirror(belief);
    ko_model_heavy_rows(context, heavy, cache);
    ko_model_multiply_heavy_rows(belief->p, heavy, products);
    ko_model_propagate_covariance(context, belief->p, products, next->p, cache);
#else
    ko_model_propagate_covariance(context, belief->p, next->p, cache);
#endif
}
#else
/* next's P = F P F'. It first holds F P, whose rows are then replaced one by one. */
KO_INLINE void ko_propagate(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next)
{
    ko_real vector[KO_STATES];
    ko_mirror(belief);
    KO_OUTER for (int32_t j = 0; j < KO_STATES; j++) {
        ko_model_propagate(context, belief->p[j], vector, cache);
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            next->p[i][j] = vector[i];
        }
    }
    KO_OUTER for (int32_t j = 0; j < KO_STATES; j++) {
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            vector[i] = next->p[j][i];
        }
#if KO_LIGHT_ROWS
        if (ko_light_rows[j]) {
            ko_model_propagate_light(context, vector, next->p[j], cache);
        } else
#endif
        {
            ko_model_propagate(context, vector, next->p[j], cache);
        }
    }
#if KO_LIGHT_ROWS /* where a row of F with few entries meets one with many, the latter has found the same number */
    for (int32_t i = 1; i < KO_STATES; i++) {
        for (int32_t j = 0; !ko_light_rows[i] && (j < i); j++) {
            next->p[j][i] = next->p[i][j];
        }
    }
#endif
}
#endif

#endif
