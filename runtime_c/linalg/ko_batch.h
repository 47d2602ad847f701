/* Weighs all the sensors together: S = H P H' + R / weight = L D L'. A sensor of no weight has no part in it. */
#ifndef KO_BATCH_H
#define KO_BATCH_H

#include "linalg/ko_block_sparse.h"

KO_NOINLINE void ko_factor_batch(const ko_forecast *forecast, const ko_real noise[], const ko_real weights[],
                                 ko_batch *restrict batch)
{
    ko_real pivots[KO_SENSORS];
    ko_real noises[KO_SENSORS];
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        pivots[j] = ko_is_finite(forecast->spread[j][j]) ? forecast->spread[j][j] : KO_REAL(0.0);
        const ko_real least = (weights[j] * pivots[j]) * (KO_REAL(1.0) / KO_SHARPEST);
        noises[j] = (weights[j] > KO_REAL(0.0)) ? ko_max(noise[j], least) : KO_REAL(1.0);
    }
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_real *const row = forecast->spread[j];
        ko_real scaled[KO_SENSORS];
        ko_real pivot = pivots[j];
        KO_EACH_SENSOR for (int32_t i = 0; i < j; i++) {
            scaled[i] = row[i];
            KO_EACH_SENSOR for (int32_t k = 0; k < i; k++) {
                scaled[i] = ko_fma(-scaled[k], batch->lower[i][k], scaled[i]);
            }
            batch->lower[j][i] = scaled[i] * batch->inverse[i];
            pivot = ko_fma(-scaled[i], batch->lower[j][i], pivot);
        }
        batch->inverse[j] = weights[j] / ko_fma(weights[j], ko_abs(pivot), noises[j]);
    }
}

/* A sensor whose slope is not finite must not spoil the others. Its variance becomes NaN, which no sample passes. */
KO_FUNCTION void ko_set_apart(ko_forecast *forecast)
{
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_real own = forecast->spread[j][j];
        if (!ko_is_finite(own)) {
            for (int32_t i = 0; i < KO_STATES; i++) {
                forecast->cross[j][i] = KO_REAL(0.0);
            }
            for (int32_t i = 0; i < KO_SENSORS; i++) {
                forecast->spread[i][j] = KO_REAL(0.0);
                forecast->spread[j][i] = KO_REAL(0.0);
            }
            forecast->spread[j][j] = own * KO_REAL(0.0);
        }
    }
}

/* corrected = prior + P H' inverse(S) innovations */
KO_NOINLINE void ko_apply_batch(const ko_forecast *forecast, const ko_batch *batch, const ko_real innovations[],
                                const ko_real prior[], ko_real corrected[restrict])
{
    ko_real weighted[KO_SENSORS];
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        weighted[j] = innovations[j];
        KO_EACH_SENSOR for (int32_t i = 0; i < j; i++) {
            weighted[j] = ko_fma(-batch->lower[j][i], weighted[i], weighted[j]);
        }
    }
    KO_EACH_SENSOR for (int32_t j = KO_SENSORS - 1; j >= 0; j--) {
        weighted[j] *= batch->inverse[j];
        KO_EACH_SENSOR for (int32_t i = j + 1; i < KO_SENSORS; i++) {
            weighted[j] = ko_fma(-batch->lower[i][j], weighted[i], weighted[j]);
        }
    }
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_real sums[KO_WIDTH] = {0};
        ko_real row[KO_WIDTH];
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            (void)ko_load_row(&forecast->cross[j][first], row);
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                sums[c] = ko_fma(row[c], weighted[j], sums[c]);
            }
        }
        (void)ko_load_row(&prior[first], row);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            sums[c] += row[c];
        }
        ko_store_row(sums, &corrected[first]);
    }
}

/* W, where W' W = P H' inverse(S) H P is what the sensors take from P. It is stored in panels of KO_WIDTH columns. The
 * last one may have moved back, and then has zeros in the columns that it shares. */
KO_NOINLINE void ko_find_downdate(const ko_forecast *forecast, const ko_batch *batch, ko_downdate *restrict downdate)
{
    ko_real roots[KO_SENSORS];
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        roots[j] = ko_sqrt(batch->inverse[j]);
    }
    for (int32_t panel = 0; panel < KO_PANELS; panel++) {
        const int32_t first = ko_fitted(panel * KO_WIDTH, KO_WIDTH, KO_STATES);
        ko_real separated[KO_SENSORS * KO_WIDTH];
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            const ko_real *earlier = separated;
            ko_real sums[KO_WIDTH];
            (void)ko_load_row(&forecast->cross[j][first], sums);
            KO_EACH_SENSOR for (int32_t i = 0; i < j; i++) {
                ko_real row[KO_WIDTH];
                earlier = ko_load_row(earlier, row);
                KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                    sums[c] = ko_fma(-batch->lower[j][i], row[c], sums[c]);
                }
            }
            ko_store_row(sums, &separated[j * KO_WIDTH]);
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                sums[c] *= roots[j];
            }
            ko_store_row(sums, &downdate->panel[panel][j * KO_WIDTH]);
        }
    }
#if KO_PADDING > 0
    for (int32_t c = 0; c < KO_PADDING; c++) {
        for (int32_t j = 0; j < KO_SENSORS; j++) {
            downdate->panel[KO_PANELS - 1][(j * KO_WIDTH) + c] = KO_REAL(0.0);
        }
    }
#endif
}

/* A state's column of W. Its entries lie KO_WIDTH apart. */
KO_INLINE const ko_real *ko_downdate_column(const ko_downdate *downdate, int32_t state)
{
    const int32_t panel = state / KO_WIDTH;
    return &downdate->panel[panel][state - ko_fitted(panel * KO_WIDTH, KO_WIDTH, KO_STATES)];
}

/* What the sensors take from the covariance of two states, given their columns. */
KO_INLINE ko_real ko_downdate_entry(const ko_real a[], const ko_real b[])
{
    ko_real sum = KO_REAL(0.0);
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        sum = ko_fma(a[j * KO_WIDTH], b[j * KO_WIDTH], sum);
    }
    return sum;
}

/* In a block's height of the upper triangle, from the row `next`. It spoils the lower triangle. */
KO_NOINLINE void ko_apply_downdate(const ko_downdate *downdate, int32_t next, ko_real p[][KO_STATES])
{
    const int32_t top = ko_fitted(next, KO_HEIGHT, KO_STATES);
    ko_real left[KO_SENSORS * KO_HEIGHT];
    for (int32_t r = 0; r < KO_HEIGHT; r++) {
        const ko_real *const column = ko_downdate_column(downdate, top + r);
        const ko_real sign = ((top + r) < next) ? KO_REAL(0.0) : KO_REAL(-1.0); /* a row is changed only once */
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            left[(j * KO_HEIGHT) + r] = sign * column[j * KO_WIDTH];
        }
    }
    for (int32_t panel = next / KO_WIDTH; panel < KO_PANELS; panel++) {
        const int32_t first = ko_fitted(panel * KO_WIDTH, KO_WIDTH, KO_STATES);
        const ko_real *weights = left;
        const ko_real *entries = downdate->panel[panel];
        ko_sums block;
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const ko_real *const own = ko_near(&p[top + r][first]);
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                block.sum[r][c] = own[c];
            }
        }
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            ko_real column[KO_HEIGHT];
            ko_real row[KO_WIDTH];
            weights = ko_load_column(weights, column);
            entries = ko_load_row(entries, row);
            ko_add_outer_product(column, row, &block);
        }
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            ko_store_row(block.sum[r], &p[top + r][first]);
        }
    }
}

#endif
