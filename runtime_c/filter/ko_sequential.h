/* The update by sensors with a Jacobian H. They are used one at a time, which needs no matrix inverse and lets each be
 * judged alone. In an extended filter, all sensors count as linear. */
#ifndef KO_SEQUENTIAL_H
#define KO_SEQUENTIAL_H

#include "linalg/ko_covariance.h"
#include "monitor/ko_health.h"
#if !KO_SMALL /* or the generator prints the algebra */
#include "linalg/ko_pairs.h"
#endif

#if KO_SMALL
#define KO_EACH_LINEAR KO_UNROLL_WHOLE
#elif KO_KNOWS_PATTERNS
#define KO_EACH_LINEAR KO_EACH_SENSOR
#else
#define KO_EACH_LINEAR
#endif

/* Where the sensors' patterns are known, no entry outside them is read. */
KO_INLINE void ko_clear_jacobian(ko_real jacobian[KO_LINEAR][KO_STATES])
{
#if KO_SMALL || KO_KNOWS_PATTERNS
    (void)jacobian;
#else
    for (int32_t j = 0; j < KO_LINEAR; j++) {
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            jacobian[j][i] = KO_REAL(0.0);
        }
    }
#endif
}

KO_INLINE uint32_t ko_update_linearly(const ko_context *context, ko_core *core, ko_belief *belief,
                                      const ko_sample *sample, const ko_real expected[], ko_real jacobian[][KO_STATES])
{
    ko_real noise[KO_SENSORS];
    ko_real correction[KO_STATES];
    uint32_t status = 0U;
#if !KO_SMALL
    ko_pending pending;
    pending.count = 0;
#endif
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        correction[i] = KO_REAL(0.0);
    }
    ko_sensor_noise(context, noise);
    KO_EACH_LINEAR for (int32_t j = 0; j < KO_LINEAR; j++) {
        const int32_t sensor = ko_linear_sensors[j];
        if (KO_UNLIKELY(!sample->fresh[sensor])) {
            status |= ko_miss(core, sensor);
        } else {
            const ko_real *const row = jacobian[j];
            ko_real product[KO_STATES];
            ko_reading reading;

            /* The innovation, and its variance H P H' + R. */
            ko_times_row(belief, j, row, product);
#if !KO_SMALL
            ko_anticipate(&pending, j, row, product);
#endif
            reading.value = sample->value[sensor];
            reading.innovation = ko_within(reading.value - expected[j], ko_sensors[sensor].period);
            if (j > 0) { /* the sensors before it have moved the state since it was predicted */
                reading.innovation = -ko_row_dot(j, row, correction, -reading.innovation);
            }
            reading.noise = noise[sensor];
            reading.variance = ko_row_dot(j, row, product, noise[sensor]);
            const ko_real inverse = KO_REAL(1.0) / reading.variance;
            reading.nis = (reading.innovation * reading.innovation) * inverse;

            /* If the monitor accepts it, correct x and take it out of P. */
            if (!KO_UNLIKELY(!ko_admit(context->parameters, core, sensor, &reading, &status))) {
#if KO_SMALL
                ko_absorb(belief, j, row, product, inverse, reading.innovation, reading.noise, correction);
#else
                ko_absorb(belief, &pending, j, row, product, inverse, reading.innovation, reading.noise, correction);
#endif
            }
        }
    }
#if !KO_SMALL
    ko_shrink_pending(belief, &pending);
#endif
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        belief->x[i] += correction[i];
    }
    return status;
}

#endif
