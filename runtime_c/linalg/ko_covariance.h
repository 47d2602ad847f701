/* Algebra on a belief. Only the upper triangle of P is kept, so it is symmetric by construction. */
#ifndef KO_COVARIANCE_H
#define KO_COVARIANCE_H

#include "ko_model.h"

KO_INLINE ko_real ko_covariance(const ko_belief *belief, int32_t i, int32_t j)
{
    /* cppcheck-suppress negativeIndex ; it infers j < 0 from a caller with i = 0, but no caller has that */
    return (i <= j) ? belief->p[i][j] : belief->p[j][i];
}

KO_PASS void ko_copy_belief(ko_belief *to, ko_belief *from)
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

/* Where the loop over the linear sensors is unrolled, the compiler knows each one's pattern. */
#if KO_SMALL
#define KO_KNOWS_PATTERNS 1
#define KO_EACH_LINEAR KO_UNROLL_WHOLE
#elif KO_PAIRED
#define KO_KNOWS_PATTERNS 1
#define KO_EACH_LINEAR KO_EACH_SENSOR
#else
#define KO_KNOWS_PATTERNS 0
#define KO_EACH_LINEAR
#endif

/* start + row . vector, for a row of a Jacobian that is zero outside its `pattern`. */
KO_INLINE ko_real ko_sparse_dot(const ko_real row[], const bool pattern[], const ko_real vector[], ko_real start)
{
    ko_real sum = start;
    KO_FIXED for (int32_t k = 0; k < KO_STATES; k++) {
        if ((KO_KNOWS_PATTERNS == 0) || pattern[k]) { /* in a loop, asking costs more than multiplying by zero */
            sum = ko_fma(row[k], vector[k], sum);
        }
    }
    return sum;
}

/* sum += weight * column k of P. The first term of a sum sets it. */
KO_INLINE void ko_add_column(const ko_belief *belief, int32_t k, ko_real weight, bool is_first, ko_real sum[])
{
    KO_INNER for (int32_t i = 0; i < k; i++) {
        sum[i] = is_first ? (belief->p[i][k] * weight) : ko_fma(belief->p[i][k], weight, sum[i]);
    }
    KO_INNER for (int32_t i = k; i < KO_STATES; i++) {
        sum[i] = is_first ? (belief->p[k][i] * weight) : ko_fma(belief->p[k][i], weight, sum[i]);
    }
}

#if KO_KNOWS_PATTERNS
/* product = P row' */
KO_INLINE void ko_times_row(const ko_belief *belief, const ko_real row[], const bool pattern[], ko_real product[])
{
    bool is_first = true;
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        product[i] = KO_REAL(0.0);
    }
    KO_FIXED for (int32_t k = 0; k < KO_STATES; k++) {
        if (pattern[k]) {
            ko_add_column(belief, k, row[k], is_first, product);
            is_first = false;
        }
    }
}
#else
/* Reads each entry of P once, for both of its places. */
KO_NOINLINE void ko_times_dense_row(ko_belief *belief, const ko_real row[], ko_real product[])
{
    ko_real sums[KO_STATES];
    KO_FIXED for (int32_t i = KO_STATES - 1; i >= 0; i--) {
        const ko_real *const entries = ko_near(belief->p[i]);
        sums[i] = entries[i] * row[i];
        KO_FIXED for (int32_t j = i + 1; j < KO_STATES; j++) {
            sums[i] = ko_fma(entries[j], row[j], sums[i]);
            sums[j] = ko_fma(entries[j], row[i], sums[j]);
        }
    }
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        product[i] = sums[i];
    }
}

/* product = P row', where the row is zero outside its pattern. */
KO_NOINLINE void ko_times_row(ko_belief *belief, const ko_real row[], const bool pattern[], ko_real product[])
{
    int32_t filled = 0;
    KO_FIXED for (int32_t k = 0; k < KO_STATES; k++) {
        filled += pattern[k] ? 1 : 0;
        product[k] = KO_REAL(0.0);
    }
    if (filled > (KO_STATES / 5)) {
        ko_times_dense_row(belief, row, product);
    } else {
        int32_t k = 0;
        while (filled > 0) {
            if (pattern[k]) {
                ko_add_column(belief, k, row[k], false, product);
                filled--;
            }
            k++;
        }
    }
}
#endif

/* P -= K (P h')'. This loses as many digits as the innovation's variance has over the sensor's. */
KO_PASS void ko_shrink(ko_belief *belief, const ko_real product[], const ko_real gain[])
{
    ko_real held[KO_STATES];
    KO_FIXED for (int32_t j = 0; j < KO_STATES; j++) {
        held[j] = product[j];
    }
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const row = ko_near(belief->p[i]);
        const ko_real weight = gain[i];
        KO_FIXED for (int32_t j = i; j < KO_STATES; j++) {
            row[j] = ko_fma(-weight, held[j], row[j]);
        }
    }
}

/* P = (I - K h) P (I - K h)' + K r K', in Joseph's form but with n^2 work: `excess` is what the plain update's
 * rounding leaves wrong along h, and a second update takes it out. */
KO_INLINE void ko_shrink_exactly(ko_belief *belief, const ko_real row[], const bool pattern[], const ko_real product[],
                                 const ko_real gain[], ko_real noise)
{
    ko_real excess[KO_STATES];
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        excess[i] = -(gain[i] * noise);
    }
    KO_OUTER for (int32_t k = 0; k < KO_STATES; k++) {
        if (pattern[k]) {
            KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
                excess[i] = ko_fma(ko_fma(-gain[i], product[k], ko_covariance(belief, i, k)), row[k], excess[i]);
            }
        }
    }
    ko_shrink(belief, product, gain);
    ko_shrink(belief, gain, excess);
}

#endif
