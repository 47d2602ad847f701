/* Judges the samples of the sensors that a sigma-point filter reads at its points, one at a time.
 *
 * A sample changes each row r of moments by Potter's rule: with the sensor's own row w and their covariance c = r . w,
 * the mean gains c times the weighted innovation, and r gains c shrink w. Working on a square root of P, this stays
 * exact for a sensor that is far better than the belief. */
#ifndef KO_POTTER_H
#define KO_POTTER_H

#include "monitor/ko_health.h"
#include "linalg/ko_points.h"

/* In the end, each sensor's mean and row are those given the samples before its own. All is zero for one not used. */
typedef struct {
    ko_real mean[KO_SAMPLED];
    ko_real rows[KO_SAMPLED][KO_POINTS];
    ko_real weighted[KO_SAMPLED]; /* the innovation over its variance */
    ko_real shrink[KO_SAMPLED];
    ko_real inverse[KO_SAMPLED]; /* of the innovation's variance */
    ko_real bluntness;           /* the least ratio of a sensor's variance to its innovation's */
#if !KO_SMALL
    ko_real innovations[KO_SAMPLED][KO_POINTS];
#endif
} ko_potter;

/* Applies sample j to a row that, in a small filter, counts as zero from column `filled` on. */
KO_PASS void ko_potter_update(ko_potter *potter, int32_t j, int32_t filled, ko_real *mean, ko_real row[])
{
#if KO_SMALL
    const ko_real covariance = ko_potter_row(potter->rows[j], potter->shrink[j], filled, row);
#else
    const ko_real *const own = ko_near(potter->rows[j]);
    (void)filled;
    ko_real covariance = row[0] * own[0];
    KO_FIXED for (int32_t k = 1; k < KO_COLUMNS; k++) {
        covariance = ko_fma(row[k], own[k], covariance);
    }
    const ko_real share = covariance * potter->shrink[j];
    KO_FIXED for (int32_t k = 0; k < KO_COLUMNS; k++) {
        row[k] = ko_fma(share, own[k], row[k]);
    }
#endif
    *mean = ko_fma(covariance, potter->weighted[j], *mean);
}

/* Sets sample j's weighted innovation and shrink, if it may be used. */
KO_INLINE bool ko_accept(const ko_context *context, ko_core *core, ko_real value, ko_real noise, int32_t j,
                       ko_potter *potter, uint32_t *status)
{
    const int32_t sensor = ko_sampled_sensors[j];
    ko_reading reading;
    reading.value = value;
    reading.innovation = ko_within(value - potter->mean[j], ko_sensors[sensor].period);
    reading.noise = noise;
    reading.variance = ko_dot(potter->rows[j], potter->rows[j], KO_COLUMNS) + noise;
    const ko_real inverse = KO_REAL(1.0) / reading.variance;
    reading.nis = (reading.innovation * reading.innovation) * inverse;
    const bool is_admitted = ko_admit(context->parameters, core, sensor, &reading, status);
    if (!KO_UNLIKELY(!is_admitted)) {
        potter->weighted[j] = reading.innovation * inverse;
        potter->shrink[j] = KO_REAL(-1.0) / ko_fma(ko_sqrt(noise * inverse), reading.variance, reading.variance);
        potter->inverse[j] = inverse;
        potter->bluntness = ko_min(noise * inverse, potter->bluntness);
    }
    return is_admitted;
}

/* Its row is cleared too: what a sensor should have read need not be finite. */
KO_INLINE void ko_disregard(ko_potter *potter, int32_t j)
{
    potter->weighted[j] = KO_REAL(0.0);
    potter->shrink[j] = KO_REAL(0.0);
    potter->inverse[j] = KO_REAL(0.0);
    KO_INNER for (int32_t k = 0; k < KO_COLUMNS; k++) {
        potter->rows[j][k] = KO_REAL(0.0);
    }
}

#if !KO_SMALL
/* A row's covariance with an innovation is the product of the sensor's row and itself, once the earlier samples have
 * changed it. This puts those changes on the sensors' side, where they are made once for all rows. */
KO_NOINLINE void ko_find_innovations(ko_potter *potter)
{
    for (int32_t j = 0; j < KO_SAMPLED; j++) {
        ko_real unused = KO_REAL(0.0);
        ko_copy(potter->innovations[j], potter->rows[j], KO_COLUMNS);
        for (int32_t earlier = j - 1; earlier >= 0; earlier--) {
            ko_potter_update(potter, earlier, KO_COLUMNS, &unused, potter->innovations[j]);
        }
    }
}
#endif

/* The rows come with the sensors' values at the points. */
KO_INLINE uint32_t ko_weigh(const ko_context *context, ko_core *core, const ko_sample *sample, ko_potter *potter)
{
    ko_real noise[KO_SENSORS];
    uint32_t status = 0U;
    KO_OUTER for (int32_t j = 0; j < KO_SAMPLED; j++) {
        /* cppcheck-suppress uninitvar ; each sigma point has filled its column */
        potter->mean[j] = ko_sensor_moments(potter->rows[j], ko_sensors[ko_sampled_sensors[j]].period);
    }
    ko_sensor_noise(context, noise);
    potter->bluntness = KO_REAL(1.0);
    KO_OUTER for (int32_t j = 0; j < KO_SAMPLED; j++) {
        const int32_t sensor = ko_sampled_sensors[j];
        if (KO_UNLIKELY(!sample->fresh[sensor])) {
            status |= ko_miss(core, sensor);
            ko_disregard(potter, j);
        } else if (KO_UNLIKELY(!ko_accept(context, core, sample->value[sensor], noise[sensor], j, potter, &status))) {
            ko_disregard(potter, j);
        } else {
            KO_OUTER for (int32_t later = j + 1; later < KO_SAMPLED; later++) {
                ko_potter_update(potter, j, KO_COLUMNS, &potter->mean[later], potter->rows[later]);
            }
        }
    }
#if !KO_SMALL
    ko_find_innovations(potter);
#endif
    return status;
}

#endif
