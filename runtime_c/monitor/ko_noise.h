/* Covariance matching: raises the noise above its settings for as long as the innovations are too large.
 *
 * White innovations show a sensor that is noisier than declared. Correlated ones show a model that is worse than its
 * tolerances. A sensor at fault teaches nothing, and an offset is neither white nor lasting enough to be learned. */
#ifndef KO_NOISE_H
#define KO_NOISE_H

#include "monitor/ko_health.h"

#define KO_NOISIER KO_REAL(4.0)  /* the filtered NIS at which a sensor's noise starts to be learned */
#define KO_WORSE KO_REAL(1.5)    /* and that at which the process noise may rise to its most */
#define KO_FAINT KO_REAL(0.1)    /* below this it does not rise at all */
#define KO_COLOURED KO_REAL(0.4) /* of `correlation`: a lag-1 correlation of 0.6 */
#define KO_MOST_SENSOR_SCALE KO_REAL(1.0e3)
#define KO_MOST_PROCESS_SCALE KO_REAL(1.0e4)
#define KO_USUAL_PROCESS_SCALE KO_REAL(16.0) /* for correlation alone, which may be the sensor's own */
#define KO_RISING KO_REAL(0.25) /* per check and unit of NIS */
#define KO_SETTLING KO_REAL(0.03125)

/* A slow sensor has had few new samples since the last check. */
KO_INLINE ko_real ko_pace(const ko_health *health)
{
    return health->is_routine ? KO_REAL(1.0) : (KO_REAL(2.0) / ko_max((ko_real)health->timeout, KO_REAL(2.0)));
}

KO_INLINE ko_real ko_excess(const ko_health *health)
{
    return ko_pace(health) * (ko_min(health->filtered_nis, KO_REAL(9.0)) - KO_REAL(1.0));
}

/* What was taken for noise is given up quickly once the innovations turn out to be correlated. */
KO_INLINE void ko_learn_sensor_noise(ko_health *health, bool may_rise)
{
    const bool is_rising = may_rise && (health->filtered_nis > KO_NOISIER);
    if (is_rising || (health->noise_scale > KO_REAL(1.0))) {
        const ko_real rate = (is_rising || !may_rise) ? KO_RISING : KO_SETTLING;
        const ko_real change = may_rise ? ko_excess(health) : -ko_pace(health);
        const ko_real wanted = health->noise_scale * ko_fma(rate, change, KO_REAL(1.0));
        const ko_real scale = ko_min(ko_max(wanted, KO_REAL(1.0)), KO_MOST_SENSOR_SCALE);
        health->filtered_nis *= health->noise_scale / scale;
        health->noise_scale = scale;
    }
}

KO_NOINLINE void ko_learn_noise(ko_core *core)
{
#if KO_RAISES_PROCESS_NOISE
    ko_real rise = -KO_SETTLING;
#endif
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        ko_health *const health = &core->health[j];
        if (((health->flags & KO_SENSOR_FAULTS) == 0U) && !health->isolation.is_isolated) {
            const bool is_coloured = health->correlation > KO_COLOURED;
            const bool is_model = is_coloured && !ko_sensors[j].reads_forces;
            ko_learn_sensor_noise(health, !is_coloured || ((KO_RAISES_PROCESS_NOISE != 0) && !is_model));
#if KO_RAISES_PROCESS_NOISE
            const ko_real least = (core->process_scale < KO_USUAL_PROCESS_SCALE) ? KO_FAINT : KO_WORSE;
            if (is_model && (health->filtered_nis > least)) {
                rise = ko_max(rise, KO_RISING * ko_max(ko_excess(health), ko_pace(health)));
            }
#endif
        }
    }
#if KO_RAISES_PROCESS_NOISE
    const ko_real wanted = ko_fma(rise, core->process_scale, core->process_scale);
    core->process_scale = ko_min(ko_max(wanted, KO_REAL(1.0)), KO_MOST_PROCESS_SCALE);
#endif
}

#endif
