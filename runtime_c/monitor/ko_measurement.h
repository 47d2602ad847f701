/* One sample beside its prediction, and the limits on the two's difference.
 *
 * A sample's NIS is its normalised innovation squared: the squared innovation over the innovation's variance. */
#ifndef KO_MEASUREMENT_H
#define KO_MEASUREMENT_H

#include "ko_model.h"

/* Limits on a sensor's filtered NIS, as multiples of the squared gate. */
#define KO_CONSISTENT KO_REAL(0.45) /* above this the filter is converging */
#define KO_LOST KO_REAL(1.5)        /* and above this, diverging */
#define KO_NIS_WEIGHT KO_REAL(0.0625)

/* A sample within half the gate agrees with its prediction. */
#define KO_AGREEING KO_REAL(0.25)

#define KO_CHECK_STEPS 16U /* between the checks that need not be made in each step */
#define KO_FEW_SAMPLES 3U
#define KO_NEARLY_CAPPED KO_REAL(0.8) /* of the most that a variance may be */
#define KO_SOFTNESS KO_REAL(1000.0)

/* A flag of the monitor's own, which the status never shows: the sample is passed over, but nothing is wrong yet. */
#define KO_HELD_BACK 0x80000000U

typedef struct {
    ko_real value;
    ko_real innovation;
    ko_real variance; /* of the innovation */
    ko_real noise;    /* the sensor's own share of that variance */
    ko_real nis;
} ko_reading;

KO_INLINE ko_real ko_gate(const ko_parameters *parameters)
{
    return parameters->gate * parameters->gate;
}

KO_INLINE ko_real ko_square(ko_real x)
{
    return x * x;
}

#if (KO_LATE > 0) || (KO_RECEIVERS > 0)
/* It marks a sample as invalid. */
KO_INLINE ko_real ko_not_a_number(void)
{
#if KO_DOUBLE
    return ko_from_bits(0x7FF8000000000000U);
#else
    return ko_from_bits(0x7FC00000U);
#endif
}
#endif

/* What the innovations' variance has lately been, but no less than the sensor's own. */
KO_INLINE ko_real ko_usual_variance(const ko_health *health, int32_t sensor, const ko_reading *reading)
{
    const ko_real own = ko_sensors[sensor].own_share * reading->noise;
    return KO_REAL(0.5) * ko_fma(health->filtered_nis, reading->variance, own);
}

/* Adds to the time for which no estimate is valid, and nothing is learned. */
KO_FUNCTION void ko_unsettle_for(ko_core *core, uint32_t steps)
{
    const uint32_t room = KO_SETTLE_STEPS - core->unsettled;
    core->unsettled += (steps < room) ? steps : room;
    core->distrust = (core->distrust > core->unsettled) ? core->distrust : core->unsettled;
}

/* R. After a start or a recovery, a soft start makes it larger for a while. */
KO_INLINE void ko_sensor_noise(const ko_context *context, ko_real noise[])
{
    ko_model_sensor_noise(context, noise);
#if KO_LEARNS_NOISE
    KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
        noise[j] *= context->core->health[j].noise_scale;
    }
#endif
#if KO_SOFT_STEPS > 0
    if (KO_UNLIKELY(context->core->soft_steps > 0U)) {
        const ko_real left = (ko_real)context->core->soft_steps * (KO_REAL(1.0) / (ko_real)KO_SOFT_STEPS);
        const ko_real factor = ko_fma(KO_SOFTNESS, ko_square(ko_square(ko_square(ko_square(left)))), KO_REAL(1.0));
        for (int32_t j = 0; j < KO_SENSORS; j++) {
            noise[j] *= ko_square(factor);
        }
    }
#endif
}

#endif
