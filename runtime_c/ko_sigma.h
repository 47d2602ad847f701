/* The sigma-point filters. Points are drawn afresh for the update, after the process noise has been added. */
#ifndef KO_SIGMA_H
#define KO_SIGMA_H

#include "ko_health.h"
#include "ko_points.h"
#if KO_DRIFTS
#include "ko_propagate.h"
#endif

#define KO_JOINT (KO_STATES + KO_SENSORS)

#if KO_UNROLL_POINTS
#define KO_EACH_POINT KO_UNROLL_WHOLE
#else
#define KO_EACH_POINT
#endif

/* P from the first rows. */
KO_INLINE void ko_gather(ko_belief *belief, ko_real rows[][KO_POINTS])
{
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        KO_OUTER for (int32_t j = i; j < KO_STATES; j++) {
            belief->p[i][j] = ko_dot(rows[i], rows[j], KO_COLUMNS);
        }
    }
}

/* Turns a function's values at the points into its row of moments, in place. Returns its mean. */
KO_INLINE ko_real ko_to_moments(ko_real values[], ko_real period)
{
    const ko_real centre = values[0];
    ko_real offsets[KO_POINTS];
    offsets[0] = KO_REAL(0.0);
    KO_INNER for (int32_t k = 1; k < KO_POINTS; k++) {
        offsets[k] = ko_within(values[k] - centre, period);
    }
    return centre + ko_moments(offsets, values);
}

/* The means and moments of the states, then of the sensors. */
KO_INLINE void ko_sense_points(const ko_context *context, const ko_belief *belief, ko_real mean[],
                               ko_real rows[][KO_POINTS])
{
    ko_sense_cache cache;
    ko_real factor[KO_STATES][KO_STATES];
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real expected[KO_SENSORS];
    ko_cholesky(belief, factor);
    ko_copy(base, belief->x, KO_STATES);
    ko_copy(point, belief->x, KO_STATES);
    KO_EACH_POINT for (int32_t k = 0; k < KO_POINTS; k++) {
        if (k > 0) {
            ko_next_point(k, factor, base, point);
        }
        if ((k == 0) || (k >= KO_FIRST_MOVED)) {
            ko_model_sense_pose(context, point, &cache);
        }
        ko_model_sense(context, point, expected, &cache);
        KO_OUTER for (int32_t j = 0; j < KO_SENSORS; j++) {
            rows[KO_STATES + j][k] = expected[j];
        }
    }
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        mean[i] = belief->x[i];
        KO_INNER for (int32_t k = 0; k < KO_COLUMNS; k++) {
            rows[i][k] = (k <= i) ? factor[i][k] : KO_REAL(0.0);
        }
    }
    KO_OUTER for (int32_t j = 0; j < KO_SENSORS; j++) {
        mean[KO_STATES + j] = ko_to_moments(rows[KO_STATES + j], ko_sensors[j].period);
    }
}

/* Potter's update of the rows themselves: the states', and those of the sensors still to come. Working on a square
 * root of P, it stays exact for a sensor that is far better than the belief. */
KO_INLINE void ko_condition(int32_t sensor, const ko_reading *reading, ko_real noise, ko_real mean[],
                            ko_real rows[][KO_POINTS])
{
    const ko_real *const own = rows[KO_STATES + sensor];
    const ko_real pull = reading->innovation * (KO_REAL(1.0) / reading->variance);
    const ko_real ratio = ko_sqrt(noise * (KO_REAL(1.0) / reading->variance));
    const ko_real shrink = KO_REAL(1.0) / ko_fma(ratio, reading->variance, reading->variance);
    KO_OUTER for (int32_t i = 0; i < KO_JOINT; i++) {
        if ((i < KO_STATES) || (i > (KO_STATES + sensor))) {
            int32_t filled = KO_COLUMNS;
            if ((sensor == 0) && (i < KO_STATES)) { /* the states' rows are still triangular */
                filled = i + 1;
            }
            const ko_real covariance = ko_dot(rows[i], own, filled);
            const ko_real share = covariance * shrink;
            mean[i] = ko_fma(covariance, pull, mean[i]);
            KO_INNER for (int32_t k = 0; k < KO_COLUMNS; k++) {
                rows[i][k] = (KO_SMALL && (k >= filled)) ? -(share * own[k]) : ko_fma(-share, own[k], rows[i][k]);
            }
        }
    }
}

KO_INLINE uint32_t ko_update(const ko_context *context, ko_core *core, const ko_step_cache *cache, ko_belief *belief,
                             const ko_sample *sample)
{
    ko_real mean[KO_JOINT];
    ko_real rows[KO_JOINT][KO_POINTS];
    ko_real noise[KO_SENSORS];
    uint32_t status = 0U;
    (void)cache;
    ko_sense_points(context, belief, mean, rows);
    ko_model_sensor_noise(context, noise);
    KO_OUTER for (int32_t j = 0; j < KO_SENSORS; j++) {
        if (KO_UNLIKELY(!sample->fresh[j])) {
            status |= ko_miss(core, j);
        } else {
            ko_reading reading;
            reading.value = sample->value[j];
            reading.innovation = ko_within(reading.value - mean[KO_STATES + j], ko_sensors[j].period);
            reading.variance = ko_dot(rows[KO_STATES + j], rows[KO_STATES + j], KO_COLUMNS) + noise[j];
            reading.surprise = (reading.innovation * reading.innovation) * (KO_REAL(1.0) / reading.variance);
            if (!KO_UNLIKELY(!ko_admit(context->parameters, core, j, &reading, &status))) {
                ko_condition(j, &reading, noise[j], mean, rows);
            }
        }
    }
    ko_copy(belief->x, mean, KO_STATES);
    ko_gather(belief, rows);
    return status;
}

/* The kernels give each point's change, so that a spread far smaller than the state keeps its digits. */
KO_INLINE void ko_predict(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next,
                          ko_products *products)
{
    ko_real factor[KO_STATES][KO_STATES];
    ko_real rows[KO_STATES][KO_POINTS];
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real change[KO_STATES];
    ko_real spare_memory[KO_ROOM(KO_MEMORY)];
    ko_real spare_margins[2];
    ko_model_report(context, belief->x, products->outputs, products->gradients, cache);
#if KO_DRIFTS /* the step starts with a linear part, and the points are drawn after it */
    const ko_belief *const start = next;
    ko_model_propagate(context, belief->x, next->x, cache);
    ko_propagate(context, cache, belief, next);
#else
    const ko_belief *const start = belief;
#endif
    ko_cholesky(start, factor);
    ko_copy(base, start->x, KO_STATES);
    ko_copy(point, start->x, KO_STATES);
    KO_EACH_POINT for (int32_t k = 0; k < KO_POINTS; k++) {
        if (k > 0) {
            ko_next_point(k, factor, base, point);
        }
        if ((k == 0) || (k >= KO_FIRST_MOVED)) {
            ko_model_pose(context, point, cache);
        }
        ko_model_advance(context, point, change, (k == 0) ? products->memory : spare_memory,
                         (k == 0) ? products->margins : spare_margins, cache);
        KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
            rows[i][k] = change[i];
        }
    }
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        next->x[i] = start->x[i] + ko_to_moments(rows[i], KO_REAL(0.0));
        KO_INNER for (int32_t k = 0; k <= i; k++) {
            rows[i][k] += factor[i][k];
        }
    }
    KO_TRACE_SLOPES(context, factor, rows);
    ko_gather(next, rows);
}

#endif
