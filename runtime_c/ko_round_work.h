/* The covariance's work in a round of steps, as tasks that the generator has dealt out to those steps.
 *
 * It linearises where the round began, takes from P what the round before has heard, carries P over one round, and
 * forecasts the sensors for the next. F is half a drift of the positions, a kick of the rest, and another half. */
#ifndef KO_ROUND_WORK_H
#define KO_ROUND_WORK_H

#include "ko_bands.h"
#include "ko_joint.h"
#include "ko_restart.h"

#define KO_TAKING 1
#define KO_FIRST_DRIFT (KO_TAKING + (((KO_STATES + KO_TILE) - 1) / KO_TILE))
#define KO_KICKING_ROWS (KO_FIRST_DRIFT + 1)
#define KO_KICKING_COLUMNS (KO_KICKING_ROWS + KO_RATE_BANDS)
#define KO_SECOND_DRIFT (KO_KICKING_COLUMNS + KO_RATE_BANDS)
#define KO_FORECASTING (KO_SECOND_DRIFT + 1)

KO_NOINLINE void ko_linearise(const ko_context *context, ko_round *round, int32_t step)
{
    ko_model_linearise(context, round->x, round->input, round->memory, round->time, step, &round->scratch.linearise);
    if (step == KO_LINEARISED) {
        ko_model_keep_slopes(context, round->slopes, &round->scratch.linearise);
    }
}

/* Each position moves with its speed for half a round, in the upper triangle of p. */
KO_NOINLINE void ko_drift(ko_real p[][KO_STATES])
{
    const ko_real half = (KO_REAL(0.5) * KO_STEP) * (ko_real)KO_ROUND;
    for (int32_t d = 0; d < KO_DRIFTING; d++) {
        const int32_t i = ko_drifts[d][0];
        const int32_t speed = ko_drifts[d][1];
        p[i][i] = ko_fma(half, ko_fma(half, p[speed][speed], p[i][speed] + p[i][speed]), p[i][i]);
        for (int32_t k = 0; k < i; k++) {
            p[k][i] = ko_fma(half, p[k][speed], p[k][i]);
        }
        for (int32_t k = i + 1; k < speed; k++) {
            p[i][k] = ko_fma(half, p[k][speed], p[i][k]);
        }
        for (int32_t k = speed; k < KO_STATES; k++) {
            p[i][k] = ko_fma(half, p[speed][k], p[i][k]);
        }
    }
}

#if KO_LEARNED > 0
/* Gives P beforehand what the weights withhold of the loss, and sets those for the steps to come. */
KO_FUNCTION void ko_learn(ko_core *core, const ko_loss *loss)
{
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        const ko_real before = core->belief.p[i][i];
        const ko_real after = before + ko_dot(loss->left[i], loss->right[i], KO_SENSORS);
        for (int32_t l = k; (core->learning[k].kept > KO_REAL(0.0)) && (l < KO_LEARNED); l++) {
            const int32_t j = ko_learned[l].state;
            const ko_real kept = core->learning[k].kept * core->learning[l].kept;
            core->belief.p[i][j] =
                ko_fma(-kept, ko_dot(loss->left[i], loss->right[j], KO_SENSORS), core->belief.p[i][j]);
        }
        ko_weigh_update(core, k, core->round.corrections[k], before, after);
        core->round.corrections[k] = KO_REAL(0.0);
    }
}
#endif

KO_NOINLINE void ko_weigh_round(ko_core *core)
{
    ko_round *const round = &core->round;
    ko_joint joint;
    ko_factor_joint(&round->forecast, round->noise, round->heard_before, &joint);
    ko_find_loss(&round->forecast, &joint, &round->scratch.loss);
#if KO_LEARNED > 0
    ko_learn(core, &round->scratch.loss);
#endif
}

KO_NOINLINE void ko_finish_prediction(const ko_context *context, ko_core *core)
{
    ko_drift(core->belief.p);
    ko_add_noise(context, core, core->belief.p);
    core->round.next_flags = ko_cap(core);
    if (core->round.is_doubted) {
        ko_widen(context->parameters, core);
    }
    ko_mirror(&core->belief);
}

/* Says whether the deviations are finite. */
KO_NOINLINE bool ko_find_deviations(ko_core *core)
{
    ko_real *const std = core->round.std;
    ko_real sum = KO_REAL(0.0);
    for (int32_t band = KO_RATE_BANDS + KO_SENSOR_BANDS; band < KO_BANDS; band++) {
        ko_band_deviations(band, core->round.slopes, core->belief.p, std);
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        std[i] = ko_sqrt(core->belief.p[i][i]);
        sum += std[i];
    }
    return ko_is_finite(sum);
}

KO_NOINLINE void ko_publish(ko_round *round)
{
    for (int32_t band = KO_RATE_BANDS; band < (KO_RATE_BANDS + KO_SENSOR_BANDS); band++) {
        ko_spread_band(band, round->slopes, &round->scratch.forecast);
    }
    ko_set_apart(&round->scratch.forecast);
    round->forecast = round->scratch.forecast;
    round->flags = round->next_flags;
    round->has_forecast = true;
}

KO_INLINE void ko_do_task(const ko_context *context, ko_core *core, int32_t task)
{
    ko_round *const round = &core->round;
    if (task < KO_TAKING) {
        KO_PHASE(2);
        ko_weigh_round(core);
    } else if (task < KO_FIRST_DRIFT) {
        KO_PHASE(2);
        ko_take_loss(&round->scratch.loss, (task - KO_TAKING) * KO_TILE, core->belief.p);
    } else if (task < KO_KICKING_ROWS) {
        KO_PHASE(1);
        ko_drift(core->belief.p);
        ko_mirror(&core->belief);
    } else if (task < KO_KICKING_COLUMNS) {
        ko_kick_rows(task - KO_KICKING_ROWS, round->slopes, core->belief.p, round->scratch.kicked);
    } else if (task < KO_SECOND_DRIFT) {
        ko_kick_columns(task - KO_KICKING_COLUMNS, round->slopes, round->scratch.kicked, core->belief.p);
    } else if (task < KO_FORECASTING) {
        ko_finish_prediction(context, core);
    } else {
        KO_PHASE(2);
        ko_forecast_band(KO_RATE_BANDS + (task - KO_FORECASTING), round->slopes, core->belief.p,
                         &round->scratch.forecast);
    }
}

/* This step's share. Says whether the covariance is still finite. */
KO_NOINLINE bool ko_work(const ko_context *context, ko_core *core)
{
    ko_round *const round = &core->round;
    const int32_t step = round->step;
    bool is_finite = true;
    KO_PHASE(1);
    ko_linearise(context, round, step);
    for (int32_t task = ko_first_tasks[step]; task < ko_first_tasks[step + 1]; task++) {
        ko_do_task(context, core, task);
    }
    round->step = (step + 1) % KO_ROUND;
    if (round->step == 0) {
        ko_publish(round);
#if KO_LEARNED > 0
        ko_keep_learned(core);
#endif
        KO_PHASE(3);
        is_finite = ko_find_deviations(core);
    }
    return is_finite;
}

#endif
