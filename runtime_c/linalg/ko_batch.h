/* Weighs all the sensors together: S = H P H' + R / weight = L D L'. A sensor of no weight has no part in it. */
#ifndef KO_BATCH_H
#define KO_BATCH_H

#include "linalg/ko_blocks.h"

typedef struct {
    ko_real lower[KO_SENSORS][KO_SENSORS];
    ko_real inverse[KO_SENSORS]; /* of D */
} ko_batch;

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
                forecast->cross[i][j] = KO_REAL(0.0);
            }
            for (int32_t i = 0; i < KO_SENSORS; i++) {
                forecast->spread[i][j] = KO_REAL(0.0);
                forecast->spread[j][i] = KO_REAL(0.0);
            }
            forecast->spread[j][j] = own * KO_REAL(0.0);
        }
    }
}

/* vector = inverse(L) vector */
KO_INLINE void ko_separate(const ko_batch *batch, ko_real vector[])
{
    KO_EACH_SENSOR for (int32_t j = 1; j < KO_SENSORS; j++) {
        KO_EACH_SENSOR for (int32_t i = 0; i < j; i++) {
            vector[j] = ko_fma(-batch->lower[j][i], vector[i], vector[j]);
        }
    }
}

/* x += P H' inverse(S) innovations */
KO_NOINLINE void ko_apply_batch(const ko_forecast *forecast, const ko_batch *batch, const ko_real innovations[],
                                ko_real x[restrict])
{
    ko_real weighted[KO_SENSORS];
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        weighted[j] = innovations[j];
    }
    ko_separate(batch, weighted);
    KO_EACH_SENSOR for (int32_t j = KO_SENSORS - 1; j >= 0; j--) {
        weighted[j] *= batch->inverse[j];
        KO_EACH_SENSOR for (int32_t i = j + 1; i < KO_SENSORS; i++) {
            weighted[j] = ko_fma(-batch->lower[i][j], weighted[i], weighted[j]);
        }
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real correction = KO_REAL(0.0);
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            correction = ko_fma(forecast->cross[i][j], weighted[j], correction);
        }
        x[i] += correction;
    }
}

/* Two factors of what the sensors change in P: left right' = -P H' inverse(S) H P. */
KO_NOINLINE void ko_find_downdate(const ko_forecast *forecast, const ko_batch *batch, ko_downdate *restrict downdate)
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const left = ko_near(downdate->left[i]);
        ko_real *const right = ko_near(downdate->right[i]);
        ko_real column[KO_SENSORS];
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            column[j] = forecast->cross[i][j];
        }
        ko_separate(batch, column);
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            left[j] = -(column[j] * batch->inverse[j]);
            right[j] = column[j];
        }
    }
}

/* In a block's height of the upper triangle, from the row `top`. */
KO_NOINLINE void ko_apply_downdate(ko_downdate *downdate, int32_t top, ko_real p[][KO_STATES])
{
    ko_real *target[KO_BLOCK];
    ko_real *left[KO_BLOCK];
    ko_real *right[KO_STATES];
    const int32_t width = KO_STATES - top;
    const int32_t height = (width < KO_BLOCK) ? width : KO_BLOCK;
    for (int32_t i = 0; i < height; i++) {
        target[i] = p[top + i];
        left[i] = downdate->left[top + i];
    }
    for (int32_t j = 0; j < width; j++) {
        right[j] = downdate->right[top + j];
    }
    const ko_product product = {target, left, right, top, height, width, KO_SENSORS, true, true};
    ko_multiply(&product);
}

#endif
