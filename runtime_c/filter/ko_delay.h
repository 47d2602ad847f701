/* Out-of-sequence measurements, and samples that bring their own age or accuracy. The filter is not given them.
 * Each is retrodicted to a sample of the present state, and corrects the prior. */
#ifndef KO_DELAY_H
#define KO_DELAY_H

#include "monitor/ko_health.h"
#include "filter/ko_lag.h"
#include "monitor/ko_learning.h"

#define KO_EARLIEST KO_REAL(-1.001) /* steps: a sample may have been given to a step just before it */
#define KO_BEST_ACCURACY KO_REAL(0.001) /* over the declared noise */
#define KO_WORST_ACCURACY KO_REAL(1.0e15)

/* Takes late sensor k out of the filter's sample. Its age is in seconds, and an accuracy of zero stands for none. */
KO_INLINE void ko_set_aside(ko_sample *sample, int32_t k, ko_real age, ko_real accuracy, ko_real declared)
{
    const int32_t sensor = ko_late[k].sensor;
    const ko_real steps = age * (KO_REAL(1.0) / KO_STEP);
    ko_late_sample *const late = &sample->late[k];
    late->is_fresh = sample->fresh[sensor];
    late->age = ko_late[k].delay + steps;
    late->declared = ko_square(declared);
    late->stated = late->declared;
    sample->fresh[sensor] = false;
    if (!((steps >= KO_EARLIEST) && (steps <= ko_late[k].most_age) && (accuracy >= KO_REAL(0.0)) &&
          (accuracy <= KO_WORST_ACCURACY))) {
        sample->value[sensor] = ko_not_a_number();
    } else if (late->is_fresh && (accuracy > KO_REAL(0.0))) {
        late->stated = ko_square(ko_max(accuracy, KO_BEST_ACCURACY * declared));
    } else {
        /* it has the declared noise */
    }
}

/* R. A sample's own variance takes the place of the declared one, and leaves what the model and the monitor add. */
KO_INLINE void ko_late_noise(const ko_context *context, const ko_sample *sample, ko_real usual[], ko_real own[])
{
    ko_sensor_noise(context, usual);
#if KO_ACCURACIES
    ko_real unscaled[KO_SENSORS];
    ko_model_sensor_noise(context, unscaled);
#else
    (void)sample;
#endif
    for (int32_t k = 0; k < KO_LATE; k++) {
        const int32_t sensor = ko_late[k].sensor;
        own[k] = usual[sensor];
#if KO_ACCURACIES
        const ko_real added = ko_max(unscaled[sensor] - sample->late[k].declared, KO_REAL(0.0));
        own[k] *= (added + sample->late[k].stated) / unscaled[sensor];
#endif
    }
}

/* product = P row', for a row over the states that the late sensors read. */
KO_NOINLINE void ko_times_late_row(const ko_core *core, const ko_belief *belief, const ko_real row[restrict],
                                   ko_real product[restrict])
{
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real sum = KO_REAL(0.0);
        KO_EACH_LAGGED for (int32_t n = 0; n < KO_LATE_READS; n++) {
#if KO_COVARIANCE_STEPS > 1
            (void)belief;
            sum = ko_fma(core->lag.columns[n][i], row[n], sum);
#else
            (void)core;
            sum = ko_fma(ko_covariance(belief, i, ko_late_reads[n]), row[n], sum);
#endif
        }
        product[i] = sum;
    }
}

KO_INLINE ko_real ko_late_row_dot(const ko_real row[], const ko_real vector[], ko_real start)
{
    ko_real sum = start;
    KO_EACH_LAGGED for (int32_t n = 0; n < KO_LATE_READS; n++) {
        sum = ko_fma(row[n], vector[ko_late_reads[n]], sum);
    }
    return sum;
}

#if KO_COVARIANCE_STEPS == 1
/* P -= left right' */
KO_NOINLINE void ko_take_from_covariance(ko_belief *restrict belief, const ko_real left[restrict],
                                         const ko_real right[restrict])
{
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const entries = ko_near(belief->p[i]);
        KO_FIXED for (int32_t j = i; j < KO_STATES; j++) {
            entries[j] = ko_fma(-left[i], right[j], entries[j]);
        }
    }
}

/* Takes a sample out of P, and gives its gain. A second pass takes out what rounding leaves of a sharp one. */
KO_INLINE void ko_absorb_late(ko_core *core, ko_belief *belief, const ko_real row[], const ko_reading *reading,
                              ko_real product[], ko_real gain[])
{
    const ko_real inverse = KO_REAL(1.0) / reading->variance;
    KO_FIXED_OR_SOME for (int32_t i = 0; i < KO_STATES; i++) {
        gain[i] = product[i] * inverse;
    }
    ko_take_from_covariance(belief, gain, product);
    if (!(reading->variance < (KO_SHARP * reading->noise))) {
        ko_times_late_row(core, belief, row, product);
        KO_FIXED_OR_SOME for (int32_t i = 0; i < KO_STATES; i++) {
            product[i] = ko_fma(-gain[i], reading->noise, product[i]);
        }
        ko_take_from_covariance(belief, product, gain);
    }
}
#else
/* The covariance step takes the sample out of P, as `weight` samples of the present. As any other, it has the gain
 * of the middle one of those that its sensor gives in a covariance step. */
KO_INLINE void ko_count_late(ko_core *core, int32_t k, ko_real weight, const ko_real row[],
                             const ko_reading *reading, const ko_real product[], ko_real gain[])
{
    const ko_real earlier = KO_REAL(0.5) * ko_max((core->lag.accepted[k] / weight) - KO_REAL(1.0), KO_REAL(0.0));
    const ko_real inverse = KO_REAL(1.0) / ko_fma(earlier, reading->variance - reading->noise, reading->variance);
    core->multirate.accepted[ko_late[k].sensor] += weight;
    ko_copy(core->lag.used_rows[k], row, KO_LATE_READS);
    KO_FIXED_OR_SOME for (int32_t i = 0; i < KO_STATES; i++) {
        gain[i] = product[i] * inverse;
    }
}

/* As a covariance step begins, the row of a sensor's latest sample takes the place of its row of H in the forecast. */
KO_NOINLINE void ko_forecast_late(ko_core *core, int32_t k)
{
    const int32_t sensor = ko_late[k].sensor;
    const ko_real *const row = core->lag.used_rows[k];
    ko_forecast *const forecast = &core->multirate.forecast;
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real sum = KO_REAL(0.0);
        KO_EACH_LAGGED for (int32_t n = 0; n < KO_LATE_READS; n++) {
            sum = ko_fma(ko_covariance(&core->belief, i, ko_late_reads[n]), row[n], sum);
        }
        forecast->cross[sensor][i] = sum;
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        forecast->spread[sensor][j] = ko_late_row_dot(row, forecast->cross[j], KO_REAL(0.0));
        forecast->spread[j][sensor] = forecast->spread[sensor][j];
    }
}
#endif

/* `noise` has the variance of this sample, and the sensor's usual one. Adds to `correction`, and returns the flags. */
KO_FUNCTION uint32_t ko_use_late_sample(const ko_parameters *parameters, ko_core *core, ko_belief *belief, int32_t k,
                                        const ko_sample *sample, const ko_real noise[], ko_real correction[])
{
    const int32_t sensor = ko_late[k].sensor;
    ko_lag *const lag = &core->lag;
    ko_retrodiction found;
    ko_real row[KO_LATE_READS];
    ko_real product[KO_STATES];
    ko_reading reading;
    uint32_t status = 0U;
    reading.value = sample->value[sensor];
    ko_retrodict(lag, k, sample->late[k].age, reading.value, noise[0], &found);
    KO_EACH_LAGGED for (int32_t n = 0; n < KO_LAGGED; n++) {
        row[n] = found.messages[0].row[n];
    }
#if KO_LATE_READS > KO_LAGGED
    ko_copy(&row[KO_LAGGED], &lag->rows[(k * KO_LATE_READS) + KO_LAGGED], KO_LATE_READS - KO_LAGGED);
#endif
    ko_times_late_row(core, belief, row, product);
    const ko_real residual = -ko_late_row_dot(row, correction, -found.messages[0].residual);
    reading.innovation = ko_within(residual, ko_sensors[sensor].period);
    reading.noise = found.messages[0].variance;
    reading.variance = ko_late_row_dot(row, product, reading.noise);
    reading.nis = ko_square(reading.innovation) / reading.variance;
    lag->variances[k] = reading.noise;
    if (ko_admit(parameters, core, sensor, &reading, &status)) {
        ko_real gain[KO_STATES];
#if KO_COVARIANCE_STEPS == 1
        ko_absorb_late(core, belief, row, &reading, product, gain);
#else
        ko_count_late(core, k, noise[1] / reading.noise, row, &reading, product, gain);
#endif
        KO_FIXED_OR_SOME for (int32_t i = 0; i < KO_STATES; i++) {
            correction[i] = ko_fma(gain[i], reading.innovation, correction[i]);
        }
        ko_condition_links(lag, &found, reading.innovation - residual);
    }
    return status;
}

/* The filter calls it with its prior, before it uses the other samples. */
KO_NOINLINE uint32_t ko_use_late_samples(const ko_context *context, ko_core *core, ko_belief *belief,
                                         const ko_sample *sample)
{
    ko_real usual[KO_SENSORS];
    ko_real own[KO_LATE];
    ko_real correction[KO_STATES] = {0};
    uint32_t status = 0U;
    int32_t count = KO_LATE;
#if KO_COVARIANCE_STEPS > 1
    if (!ko_has_innovations(core)) {
        count = 0;
    }
#endif
    ko_late_noise(context, sample, usual, own);
    for (int32_t k = 0; k < count; k++) {
        const int32_t sensor = ko_late[k].sensor;
        if (sample->late[k].is_fresh && !ko_is_finite(sample->value[sensor])) {
            core->health[sensor].flags = KO_INVALID_SAMPLE | ko_count_miss(core, sensor);
            status |= core->health[sensor].flags;
        } else if (sample->late[k].is_fresh && ko_reaches_back(&core->lag, sample->late[k].age)) {
            const ko_real noise[2] = {own[k], usual[sensor]};
            status |= ko_use_late_sample(context->parameters, core, belief, k, sample, noise, correction);
        } else {
            status |= ko_count_miss(core, sensor);
        }
#if KO_COVARIANCE_STEPS > 1
        if ((core->multirate.step == 0) && (core->multirate.accepted[sensor] > KO_REAL(0.0))) {
            ko_forecast_late(core, k);
        }
#endif
    }
#if (KO_COVARIANCE_STEPS > 1) && (KO_LEARNED > 0) /* the other filters weigh the whole step's correction later */
    for (int32_t k = 0; (k < KO_LEARNED) && (count > 0); k++) {
        const int32_t i = ko_learned[k].state;
        core->multirate.corrections[k] += correction[i];
        belief->x[i] = ko_weighted(core, k, belief->x[i], belief->x[i] + correction[i]);
        correction[i] = KO_REAL(0.0);
    }
#endif
    KO_FIXED_OR_SOME for (int32_t i = 0; i < KO_STATES; i++) {
        belief->x[i] += correction[i];
    }
    return status;
}

#if KO_INITIALISES
/* First samples set the state as if they were of the present. So a late one's variance has its own, and all that the
 * reading may have moved since. */
KO_FUNCTION void ko_allow_for_ages(const ko_core *core, const ko_sample *sample, ko_real noise[])
{
    const ko_lag *const lag = &core->lag;
    for (int32_t k = 0; k < KO_LATE; k++) {
        const ko_real *const row = &lag->rows[k * KO_LATE_READS];
        const int32_t sensor = ko_late[k].sensor;
        ko_real moved = ko_square(lag->motion[k]);
        for (int32_t i = 0; i < KO_LAGGED; i++) {
            const ko_real slope = ko_lagged_dot(row, &lag->backward[i * KO_LAGGED], -row[i]);
            moved = ko_fma(ko_square(slope), ko_variance(core, ko_late_reads[i]), moved);
        }
        noise[sensor] = ko_fma(ko_square((ko_real)ko_sensors[sensor].delay), moved, sample->late[k].stated);
    }
}
#endif

#endif
