/* Weighs all the sensors together: S = H P H' + R / weight = L D L'. A sensor of no weight has no part in it. */
#ifndef KO_JOINT_H
#define KO_JOINT_H

#include "ko_tiles.h"

/* No sensor counts as more than this many times better than its forecast, so that rounding leaves P definite. */
#define KO_SHARPEST KO_REAL(1000.0)

typedef struct {
    ko_real lower[KO_SENSORS][KO_SENSORS];
    ko_real inverse[KO_SENSORS]; /* of D */
} ko_joint;

KO_NOINLINE void ko_factor_joint(const ko_forecast *forecast, const ko_real noise[], const ko_real weights[],
                                 ko_joint *restrict joint)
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
                scaled[i] = ko_fma(-scaled[k], joint->lower[i][k], scaled[i]);
            }
            joint->lower[j][i] = scaled[i] * joint->inverse[i];
            pivot = ko_fma(-scaled[i], joint->lower[j][i], pivot);
        }
        joint->inverse[j] = weights[j] / ko_fma(weights[j], ko_abs(pivot), noises[j]);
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
KO_INLINE void ko_separate(const ko_joint *joint, ko_real vector[])
{
    KO_EACH_SENSOR for (int32_t j = 1; j < KO_SENSORS; j++) {
        KO_EACH_SENSOR for (int32_t i = 0; i < j; i++) {
            vector[j] = ko_fma(-joint->lower[j][i], vector[i], vector[j]);
        }
    }
}

/* x += P H' inverse(S) innovations */
KO_NOINLINE void ko_apply_joint(const ko_forecast *forecast, const ko_joint *joint, const ko_real innovations[],
                                ko_real x[restrict])
{
    ko_real pulls[KO_SENSORS];
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        pulls[j] = innovations[j];
    }
    ko_separate(joint, pulls);
    KO_EACH_SENSOR for (int32_t j = KO_SENSORS - 1; j >= 0; j--) {
        pulls[j] *= joint->inverse[j];
        KO_EACH_SENSOR for (int32_t i = j + 1; i < KO_SENSORS; i++) {
            pulls[j] = ko_fma(-joint->lower[i][j], pulls[i], pulls[j]);
        }
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real correction = KO_REAL(0.0);
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            correction = ko_fma(forecast->cross[i][j], pulls[j], correction);
        }
        x[i] += correction;
    }
}

/* Two factors of what the sensors change in P: left right' = -P H' inverse(S) H P. */
KO_NOINLINE void ko_find_loss(const ko_forecast *forecast, const ko_joint *joint, ko_loss *restrict loss)
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const left = ko_near(loss->left[i]);
        ko_real *const right = ko_near(loss->right[i]);
        ko_real column[KO_SENSORS];
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            column[j] = forecast->cross[i][j];
        }
        ko_separate(joint, column);
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            left[j] = -(column[j] * joint->inverse[j]);
            right[j] = column[j];
        }
    }
}

/* In a tile's height of the upper triangle, from the row `top`. */
KO_NOINLINE void ko_take_loss(ko_loss *loss, int32_t top, ko_real p[][KO_STATES])
{
    ko_real *target[KO_TILE];
    ko_real *left[KO_TILE];
    ko_real *right[KO_STATES];
    const int32_t width = KO_STATES - top;
    const int32_t height = (width < KO_TILE) ? width : KO_TILE;
    for (int32_t i = 0; i < height; i++) {
        target[i] = p[top + i];
        left[i] = loss->left[top + i];
    }
    for (int32_t j = 0; j < width; j++) {
        right[j] = loss->right[top + j];
    }
    const ko_product product = {target, left, right, top, height, width, KO_SENSORS, true, true};
    ko_multiply(&product);
}

#endif
