/* The extended filters. Sensors are used one at a time, which needs no matrix inverse and lets each be judged alone. */
#ifndef KO_EKF_H
#define KO_EKF_H

#include "ko_health.h"
#include "ko_propagate.h"

#define KO_SHARP KO_REAL(300.0)

KO_INLINE uint32_t ko_update(const ko_context *context, ko_core *core, ko_step_cache *cache, ko_belief *belief,
                             const ko_sample *sample)
{
    ko_real expected[KO_SENSORS];
    ko_real jacobian[KO_SENSORS][KO_STATES];
    ko_real noise[KO_SENSORS];
    ko_real correction[KO_STATES] = {0};
    uint32_t status = 0U;
    KO_OUTER for (int32_t j = 0; j < KO_SENSORS; j++) {
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            jacobian[j][i] = KO_REAL(0.0);
        }
    }
    ko_model_sense(context, belief->x, expected, jacobian, cache);
    ko_model_sensor_noise(context, noise);
    KO_OUTER for (int32_t j = 0; j < KO_SENSORS; j++) {
        if (KO_UNLIKELY(!sample->fresh[j])) {
            status |= ko_miss(core, j);
        } else {
            const bool *const pattern = ko_sensor_pattern[j];
            ko_real product[KO_STATES];
            ko_reading reading;
            ko_times_row(belief, jacobian[j], pattern, product);
            reading.value = sample->value[j];
            reading.innovation = ko_within(reading.value - expected[j], ko_sensors[j].period);
            if (j > 0) { /* the sensors before it have moved the state since it was predicted */
                reading.innovation = -ko_sparse_dot(jacobian[j], pattern, correction, -reading.innovation);
            }
            reading.variance = ko_sparse_dot(jacobian[j], pattern, product, noise[j]);
            const ko_real inverse = KO_REAL(1.0) / reading.variance;
            reading.surprise = (reading.innovation * reading.innovation) * inverse;
            if (!KO_UNLIKELY(!ko_admit(context->parameters, core, j, &reading, &status))) {
                ko_real gain[KO_STATES];
                KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
                    gain[i] = product[i] * inverse;
                    correction[i] = (j > 0) ? ko_fma(gain[i], reading.innovation, correction[i])
                                            : (gain[i] * reading.innovation);
                }
#if !KO_SMALL /* where the exact update is dear, it is kept for the samples that need it */
                if (reading.variance < (KO_SHARP * noise[j])) {
                    ko_shrink(belief, product, gain);
                } else
#endif
                {
                    ko_shrink_exactly(belief, jacobian[j], pattern, product, gain, noise[j]);
                }
            }
        }
    }
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        belief->x[i] += correction[i];
    }
    return status;
}

/* next = (the state one step on, F P F') */
KO_INLINE void ko_predict(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next,
                          ko_products *products)
{
    ko_real change[KO_STATES];
    ko_model_advance(context, belief->x, change, products->memory, products->margins, products->outputs,
                     products->gradients, cache);
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        next->x[i] = belief->x[i] + change[i];
    }
    ko_propagate(context, cache, belief, next);
}

#endif
