/* The update by sensors with a Jacobian H. They are used one at a time, which needs no matrix inverse and lets each be
 * judged alone. In an extended filter, all sensors count as linear. */
#ifndef KO_SEQUENTIAL_H
#define KO_SEQUENTIAL_H

#include "linalg/ko_covariance.h"
#include "monitor/ko_health.h"
#if KO_PAIRED
#include "linalg/ko_pairs.h"
#endif

KO_INLINE void ko_clear_jacobian(ko_real jacobian[KO_LINEAR][KO_STATES])
{
    KO_OUTER for (int32_t j = 0; j < KO_LINEAR; j++) {
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            jacobian[j][i] = KO_REAL(0.0);
        }
    }
}

KO_INLINE uint32_t ko_update_linearly(const ko_context *context, ko_core *core, ko_belief *belief,
                                      const ko_sample *sample, const ko_real expected[], ko_real jacobian[][KO_STATES])
{
    ko_real noise[KO_SENSORS];
    ko_real correction[KO_STATES] = {0};
    uint32_t status = 0U;
#if KO_PAIRED
    ko_pending pending = {0};
#endif
    ko_sensor_noise(context, noise);
    KO_EACH_LINEAR for (int32_t j = 0; j < KO_LINEAR; j++) {
        const int32_t sensor = ko_linear_sensors[j];
        if (KO_UNLIKELY(!sample->fresh[sensor])) {
            status |= ko_miss(core, sensor);
        } else {
            const bool *const pattern = ko_sensor_pattern[j];
            ko_real product[KO_STATES];
            ko_reading reading;

            /* The innovation, and its variance H P H' + R. */
            ko_times_row(belief, jacobian[j], pattern, product);
#if KO_PAIRED
            ko_anticipate(&pending, jacobian[j], pattern, product);
#endif
            reading.value = sample->value[sensor];
            reading.innovation = ko_within(reading.value - expected[j], ko_sensors[sensor].period);
            if (j > 0) { /* the sensors before it have moved the state since it was predicted */
                reading.innovation = -ko_sparse_dot(jacobian[j], pattern, correction, -reading.innovation);
            }
            reading.noise = noise[sensor];
            reading.variance = ko_sparse_dot(jacobian[j], pattern, product, noise[sensor]);
            const ko_real inverse = KO_REAL(1.0) / reading.variance;
            reading.nis = (reading.innovation * reading.innovation) * inverse;

            /* If the monitor accepts it, correct x and take it out of P. */
            if (!KO_UNLIKELY(!ko_admit(context->parameters, core, sensor, &reading, &status))) {
                ko_real gain[KO_STATES];
                KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
                    gain[i] = product[i] * inverse;
                    correction[i] = (j > 0) ? ko_fma(gain[i], reading.innovation, correction[i])
                                            : (gain[i] * reading.innovation);
                }
                /* Where the exact update is dear, it is kept for the samples that need it. */
                const bool is_exact = (KO_SMALL != 0) || !(reading.variance < (KO_SHARP * noise[sensor]));
#if KO_PAIRED
                if (!is_exact) {
                    ko_shrink_in_pairs(belief, &pending, product, gain);
                } else {
                    ko_shrink_pending(belief, &pending);
                    ko_shrink_exactly(belief, jacobian[j], pattern, product, gain, noise[sensor]);
                }
#else
                if (!is_exact) {
                    ko_shrink(belief, product, gain);
                } else {
                    ko_shrink_exactly(belief, jacobian[j], pattern, product, gain, noise[sensor]);
                }
#endif
            }
        }
    }
#if KO_PAIRED
    ko_shrink_pending(belief, &pending);
#endif
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        belief->x[i] += correction[i];
    }
    return status;
}

#endif
