/* Sets the states that sensors read directly, and takes back what a wrong first sample has done. */
#ifndef KO_FIRST_SAMPLES_H
#define KO_FIRST_SAMPLES_H

#include "monitor/ko_measurement.h"
#include "filter/ko_prior.h"

#define KO_FIRST 3U /* `awaited` before a sensor's first sample: two more must confirm it */
#define KO_MOST_RESTARTS 4U

/* The filter goes on to use the sample that set a state. So the state's variance stays some times the sensor's, and
 * the sample counts about once; but not so many times that the update loses its digits. */
#define KO_LEAST_PRIOR KO_REAL(4.0)
#define KO_MOST_PRIOR KO_REAL(100.0)

/* One step's work. */
typedef struct {
    ko_real state[KO_STATES]; /* with its whole turns */
    ko_real noise[KO_SENSORS];
    ko_real jump[KO_SENSORS]; /* from each sensor's sample before */
    bool is_due[KO_SENSORS]; /* an awaited sample has come */
} ko_start;

KO_INLINE bool ko_has_sample(const ko_core *core, int32_t sensor)
{
    return core->initialisation.value[sensor] < KO_LARGEST;
}

KO_FUNCTION bool ko_sets_state(const ko_core *core, int32_t sensor)
{
    return (ko_direct_sensors[sensor].state >= 0) &&
           (core->initialisation.is_lost || !ko_direct_sensors[sensor].is_given);
}

/* A multirate filter's P is not whole in most steps, and lags the state. The variance from before then stands in. */
KO_INLINE ko_real ko_start_variance(const ko_core *core, int32_t i)
{
#if KO_COVARIANCE_STEPS > 1
    return core->initialisation.variance[i];
#else
    return core->belief.p[i][i];
#endif
}

#if KO_COVARIANCE_STEPS == 1
KO_NOINLINE void ko_decorrelate(ko_core *core, int32_t i, ko_real variance)
{
    for (int32_t k = 0; k < KO_STATES; k++) {
        core->belief.p[i][k] = KO_REAL(0.0);
        core->belief.p[k][i] = KO_REAL(0.0);
    }
    core->belief.p[i][i] = variance;
}
#endif

/* Keeps the state to start over from. Its motion is then trusted no more than at power-on. */
KO_FUNCTION void ko_keep_start(const ko_context *context, ko_core *core, const ko_start *start)
{
    ko_real unused[3][KO_STATES];
    ko_real initial[KO_STATES];
    ko_model_spreads(context, unused[0], initial, unused[1], unused[2]);
    for (int32_t i = 0; i < KO_STATES; i++) {
        const ko_real variance = ko_variance(core, i);
        core->initialisation.x[i] = start->state[i];
        core->initialisation.variance[i] = (i < (KO_POSITIONS + KO_SPEEDS)) ? ko_max(variance, initial[i]) : variance;
    }
    core->initialisation.age = 0U;
    core->initialisation.is_pending = true;
}

KO_INLINE ko_real ko_direct_residual(const ko_core *core, const ko_start *start, int32_t sensor)
{
    const ko_direct_sensor *const direct = &ko_direct_sensors[sensor];
    return core->initialisation.value[sensor] - ko_fma(direct->gain, start->state[direct->state], direct->offset);
}

/* Of a direct sensor, with the rounding of a state that has many turns. */
KO_INLINE ko_real ko_direct_noise(const ko_start *start, int32_t sensor)
{
    const ko_direct_sensor *const direct = &ko_direct_sensors[sensor];
    return start->noise[sensor] + ko_square(KO_EPSILON * (direct->gain * start->state[direct->state]));
}

/* An encoder may pass from the end of its turn to the beginning, but a jump of several turns is no motion. */
KO_FUNCTION bool ko_contradicts(const ko_parameters *parameters, const ko_core *core, const ko_start *start,
                                int32_t sensor)
{
    const ko_direct_sensor *const direct = &ko_direct_sensors[sensor];
    const ko_real period = ko_sensors[sensor].period;
    const ko_real spread = ko_square(direct->gain) * ko_start_variance(core, direct->state);
    const ko_real residual = ko_within(ko_direct_residual(core, start, sensor), period);
    const ko_real limit = ko_square(parameters->gate) * (spread + ko_direct_noise(start, sensor));
    const bool has_jumped = (period > KO_REAL(0.0)) && (ko_abs(start->jump[sensor]) > (KO_REAL(1.5) * period));
    return has_jumped || (ko_square(residual) > limit);
}

/* From the sensor's latest sample. A filter that was lost keeps its count of turns. */
KO_NOINLINE void ko_set_directly(ko_core *core, ko_start *start, int32_t sensor)
{
    const ko_direct_sensor *const direct = &ko_direct_sensors[sensor];
    ko_real *const own = &start->state[direct->state];
    if (core->initialisation.is_lost) {
        *own += ko_within(ko_direct_residual(core, start, sensor), ko_sensors[sensor].period) / direct->gain;
    } else {
        *own = (core->initialisation.value[sensor] - direct->offset) / direct->gain;
    }
    if (direct->tied >= 0) {
        start->state[direct->tied] = direct->ratio * *own;
    }
    const ko_real told = ko_direct_noise(start, sensor) / ko_square(direct->gain);
#if KO_COVARIANCE_STEPS > 1 /* it limits the weight of a precise sample by itself */
    if (ko_variance(core, direct->state) < (KO_LEAST_PRIOR * told)) {
        ko_real variances[KO_STATES];
        for (int32_t i = 0; i < KO_STATES; i++) {
            variances[i] = (i == direct->state) ? (KO_LEAST_PRIOR * told) : ko_variance(core, i);
        }
        ko_set_variances(core, variances);
        core->multirate.wants_inflation = core->initialisation.is_lost; /* that has dropped the one under way */
    }
#else
    const ko_real variance = ko_max(ko_start_variance(core, direct->state), KO_LEAST_PRIOR * told);
    ko_decorrelate(core, direct->state, ko_min(variance, KO_MOST_PRIOR * told));
#endif
}

/* Goes back to the state that was kept, since a wild sample reaches every state through the dynamics. */
KO_NOINLINE void ko_start_over(ko_core *core, ko_start *start)
{
    ko_copy(start->state, core->initialisation.x, KO_STATES);
#if KO_COVARIANCE_STEPS > 1
    ko_set_variances(core, core->initialisation.variance);
#else
    for (int32_t i = 0; i < KO_STATES; i++) {
        const ko_real kept = core->initialisation.variance[i];
        if ((i < KO_POSITIONS) || (core->belief.p[i][i] > (KO_REAL(2.0) * kept))) {
            ko_decorrelate(core, i, kept);
        } else { /* learned states keep their correlations */
            core->belief.p[i][i] = ko_max(core->belief.p[i][i], kept);
        }
    }
#endif
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        const ko_isolation none = {0};
        core->health[j].isolation = none; /* it was judged by a wrong state */
        if (ko_sets_state(core, j) && ko_has_sample(core, j)) {
            ko_set_directly(core, start, j);
            core->initialisation.awaited[j] = KO_FIRST;
        }
    }
    ko_unsettle(core);
}

#endif
