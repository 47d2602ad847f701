/* Algebra on a belief. Only the upper triangle of P is kept, so it is symmetric by construction. */
#ifndef KO_COVARIANCE_H
#define KO_COVARIANCE_H

#include "ko_model.h"

KO_INLINE ko_real ko_covariance(const ko_belief *belief, int32_t i, int32_t j)
{
    /* cppcheck-suppress negativeIndex ; it infers j < 0 from a caller with i = 0, but no caller has that */
    return (i <= j) ? belief->p[i][j] : belief->p[j][i];
}

#if !KO_SMALL /* or the generator prints it */
KO_NOINLINE void ko_copy_belief(ko_belief *to, ko_belief *from)
{
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        to->x[i] = from->x[i];
    }
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const target = ko_near(to->p[i]);
        const ko_real *const source = ko_near(from->p[i]);
        KO_FIXED for (int32_t j = i; j < KO_STATES; j++) {
            target[j] = source[j];
        }
    }
}
#endif

/* Fills the lower triangle, so that a row can stand for a column. */
KO_PASS void ko_mirror(ko_belief *belief)
{
    KO_FIXED for (int32_t i = 1; i < KO_STATES; i++) {
        KO_FIXED_OR_SOME for (int32_t j = 0; j < i; j++) {
            belief->p[i][j] = belief->p[j][i];
        }
    }
}

KO_INLINE ko_real ko_dot(const ko_real a[], const ko_real b[], int32_t count)
{
    ko_real sum = a[0] * b[0];
    KO_INNER for (int32_t i = 1; i < count; i++) {
        sum = ko_fma(a[i], b[i], sum);
    }
    return sum;
}

#endif
