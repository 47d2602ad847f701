/* A covariance through the model's linear map F, which the runtime knows as a product with a vector, or if it is
 * dense as a matrix. */
#ifndef KO_PROPAGATE_H
#define KO_PROPAGATE_H

#include "linalg/ko_covariance.h"

#if KO_DENSE_TRANSITION
/* Entry i, j of the product is left[i] . right[j]. Two rows of `left` stay in registers, so each load serves two sums.
 * For the upper triangle alone, `slant` is 1. */
KO_NOINLINE void ko_times_transposed(ko_real left[][KO_STATES], ko_real right[][KO_STATES], int32_t slant,
                                     ko_real product[restrict][KO_STATES])
{
    for (int32_t next = 0; next < KO_STATES; next += 2) {
        const int32_t i = (next < (KO_STATES - 2)) ? next : (KO_STATES - 2); /* an odd size finds one row twice */
        ko_real upper[KO_STATES];
        ko_real lower[KO_STATES];
        KO_FIXED for (int32_t k = 0; k < KO_STATES; k++) {
            upper[k] = left[i][k];
            lower[k] = left[i + 1][k];
        }
        for (int32_t j = slant * i; j < KO_STATES; j++) {
            ko_real first = upper[0] * right[j][0];
            ko_real second = lower[0] * right[j][0];
            KO_FIXED for (int32_t k = 1; k < KO_STATES; k++) {
                first = ko_fma(upper[k], right[j][k], first);
                second = ko_fma(lower[k], right[j][k], second);
            }
            product[i][j] = first;
            product[i + 1][j] = second;
        }
    }
}

/* next's P = F P F' */
KO_INLINE void ko_propagate(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next)
{
    ko_real transition[KO_STATES][KO_STATES];
    ko_real half[KO_STATES][KO_STATES];
    ko_mirror(belief);
    ko_model_transition(context, transition, cache);
    ko_times_transposed(transition, belief->p, 0, half);
    ko_times_transposed(half, transition, 1, next->p);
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
