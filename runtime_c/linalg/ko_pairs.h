/* The algebra of a large filter's update. It takes two samples out of P in one pass, since loading and storing P is
 * most of the work of each. */
#ifndef KO_PAIRS_H
#define KO_PAIRS_H

#include "linalg/ko_covariance.h"

#define KO_MOST_TAKEN KO_REAL(0.9375) /* of a variance, by a plain update that is sharp */

/* The update at hand has the place `count`. If that is 1, P has yet to take the one before it. */
typedef struct {
    ko_real product[2][KO_STATES];
    ko_real gain[2][KO_STATES];
    int32_t count;
} ko_pending;

#if !KO_KNOWS_PATTERNS /* or the generator prints these for each sensor */
/* start + row . vector, for row j of H. Asking its pattern would cost more than multiplying by zero. */
KO_INLINE ko_real ko_row_dot(int32_t j, const ko_real row[], const ko_real vector[], ko_real start)
{
    ko_real sum = start;
    (void)j;
    KO_FIXED for (int32_t k = 0; k < KO_STATES; k++) {
        sum = ko_fma(row[k], vector[k], sum);
    }
    return sum;
}

/* sum += weight * column k of P */
KO_INLINE void ko_add_column(const ko_belief *belief, int32_t k, ko_real weight, ko_real sum[])
{
    KO_INNER for (int32_t i = 0; i < k; i++) {
        sum[i] = ko_fma(belief->p[i][k], weight, sum[i]);
    }
    KO_INNER for (int32_t i = k; i < KO_STATES; i++) {
        sum[i] = ko_fma(belief->p[k][i], weight, sum[i]);
    }
}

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
KO_NOINLINE void ko_times_row(ko_belief *belief, int32_t j, const ko_real row[], ko_real product[])
{
    const bool *const pattern = ko_sensor_pattern[j];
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
                ko_add_column(belief, k, row[k], product);
                filled--;
            }
            k++;
        }
    }
}
#endif

/* P -= K (P h')'. This loses as many digits as the innovation's variance has over the sensor's. */
KO_NOINLINE void ko_shrink(ko_belief *belief, const ko_real product[], const ko_real gain[])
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
KO_NOINLINE void ko_shrink_exactly(ko_belief *belief, const ko_real row[], const bool pattern[],
                                   const ko_real product[], const ko_real gain[], ko_real noise)
{
    ko_real excess[KO_STATES];
    for (int32_t i = 0; i < KO_STATES; i++) {
        excess[i] = -(gain[i] * noise);
    }
    for (int32_t k = 0; k < KO_STATES; k++) {
        if (pattern[k]) {
            for (int32_t i = 0; i < KO_STATES; i++) {
                excess[i] = ko_fma(ko_fma(-gain[i], product[k], ko_covariance(belief, i, k)), row[k], excess[i]);
            }
        }
    }
    ko_shrink(belief, product, gain);
    ko_shrink(belief, gain, excess);
}

/* Makes `product` = P row' what it will be after the pending update. */
KO_INLINE void ko_anticipate(const ko_pending *pending, int32_t j, const ko_real row[], ko_real product[])
{
    if (pending->count > 0) {
        const ko_real overlap = ko_row_dot(j, row, pending->product[0], KO_REAL(0.0));
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            product[i] = ko_fma(-overlap, pending->gain[0][i], product[i]);
        }
    }
}

#if KO_STATES > KO_MOST_UNROLLED /* or the generator prints it */
KO_NOINLINE void ko_shrink_twice(ko_belief *belief, const ko_real product0[], const ko_real gain0[],
                                 const ko_real product1[], const ko_real gain1[])
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const row = ko_near(belief->p[i]);
        const ko_real earlier = gain0[i];
        const ko_real later = gain1[i];
        KO_INNER for (int32_t j = i; j < KO_STATES; j++) {
            row[j] = ko_fma(-later, product1[j], ko_fma(-earlier, product0[j], row[j]));
        }
    }
}
#endif

KO_INLINE void ko_shrink_pending(ko_belief *belief, ko_pending *pending)
{
    if (pending->count > 0) {
        ko_shrink(belief, pending->product[0], pending->gain[0]);
    }
    pending->count = 0;
}

/* Whether the update at hand takes nearly all of some state's variance. If it does not, P's entries stay so large
 * that their own rounding is about that of the plain update. */
KO_NOINLINE bool ko_narrows_sharply(const ko_belief *belief, const ko_pending *pending)
{
    const ko_real *const product = pending->product[pending->count];
    const ko_real *const gain = pending->gain[pending->count];
    bool is_sharp = false;
    for (int32_t i = 0; (i < KO_STATES) && !is_sharp; i++) {
        const ko_real taken = (pending->count > 0) ? (pending->gain[0][i] * pending->product[0][i]) : KO_REAL(0.0);
        is_sharp = (gain[i] * product[i]) > (KO_MOST_TAKEN * (belief->p[i][i] - taken));
    }
    return is_sharp;
}

/* Adds a sample's share to `correction`, and takes it out of P now or with the next sample. */
KO_INLINE void ko_absorb(ko_belief *belief, ko_pending *pending, int32_t j, const ko_real row[],
                         const ko_real product[], ko_real inverse, ko_real innovation, ko_real noise,
                         ko_real correction[])
{
    ko_real *const kept = ko_near(pending->product[pending->count]);
    ko_real *const gain = ko_near(pending->gain[pending->count]);
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        const ko_real own = product[i];
        const ko_real share = own * inverse;
        kept[i] = own;
        gain[i] = share;
        correction[i] = ko_fma(share, innovation, correction[i]);
    }
    if (KO_UNLIKELY(!(((KO_SHARP * noise) * inverse) > KO_REAL(1.0))) && ko_narrows_sharply(belief, pending)) {
        ko_shrink_pending(belief, pending);
        ko_shrink_exactly(belief, row, ko_sensor_pattern[j], kept, gain, noise);
    } else if (pending->count > 0) {
        ko_shrink_twice(belief, pending->product[0], pending->gain[0], pending->product[1], pending->gain[1]);
        pending->count = 0;
    } else {
        pending->count = 1;
    }
}

#endif
