/* A covariance through the model's linear map F, which the runtime knows only as a product with a vector. */
#ifndef KO_PROPAGATE_H
#define KO_PROPAGATE_H

#include "ko_covariance.h"

/* next's P = F P F'. It first holds F P, each row of which is used up before the result overwrites it. */
KO_INLINE void ko_propagate(const ko_context *context, ko_step_cache *cache, const ko_belief *belief, ko_belief *next)
{
    ko_real column[KO_STATES];
    ko_real product[KO_STATES];
    KO_OUTER for (int32_t j = 0; j < KO_STATES; j++) {
        ko_add_column(belief, j, KO_REAL(1.0), true, column);
        ko_model_propagate(context, column, product, cache);
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            next->p[i][j] = product[i];
        }
    }
    KO_OUTER for (int32_t j = 0; j < KO_STATES; j++) {
        ko_model_propagate(context, next->p[j], product, cache);
        KO_INNER for (int32_t i = 0; i <= j; i++) {
            next->p[i][j] = product[i];
        }
    }
}

#endif
