/* The uncertainty with which a filter starts, or starts again. */
#ifndef KO_PRIOR_H
#define KO_PRIOR_H

#include "filter/ko_filter.h"

typedef struct {
    ko_real initial[KO_STATES];
    ko_real variances[KO_STATES];
    ko_real inflations[KO_STATES];
    ko_real caps[KO_STATES];
} ko_spreads;

KO_FUNCTION void ko_get_spreads(const ko_parameters *parameters, const ko_core *core, ko_spreads *spreads)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_model_spreads(&context, spreads->initial, spreads->variances, spreads->inflations, spreads->caps);
}

/* The sensors are judged afresh, and the status says CONVERGING until the filter has settled. */
KO_FUNCTION void ko_unsettle(ko_core *core)
{
    core->unsettled = KO_SETTLE_STEPS;
    core->has_updated = false;
    core->is_converging = true;
    core->wants_trial = false;
    core->soft_steps = KO_SOFT_STEPS;
    core->distrust = KO_SETTLE_STEPS; /* the first Jacobians are those of a guess */
    for (int32_t i = 0; i < KO_STATES; i++) { /* biases and parameters may go on improving for hours */
        core->milestone[i] = (i < KO_POSITIONS) ? (KO_REAL(0.5) * ko_variance(core, i)) : KO_REAL(0.0);
    }
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        core->health[j].filtered_nis = KO_REAL(1.0);
        core->health[j].mean = KO_REAL(0.0);
        core->health[j].strikes = 0U;
    }
    core->biased_steps = 0U;
}

KO_FUNCTION void ko_set_variances(ko_core *core, const ko_real variances[])
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        for (int32_t j = 0; j < KO_STATES; j++) {
            core->belief.p[i][j] = (i == j) ? variances[i] : KO_REAL(0.0);
        }
    }
    ko_covariance_changed(core);
}

/* Covariance inflation: adds to each variance what the model gives for a filter that is lost. */
KO_FUNCTION void ko_add_inflation(const ko_parameters *parameters, ko_core *core)
{
    ko_spreads spreads;
    ko_get_spreads(parameters, core, &spreads);
    for (int32_t i = 0; i < KO_STATES; i++) {
        spreads.variances[i] = core->belief.p[i][i] + spreads.inflations[i];
    }
#if KO_LEARNED > 0 /* what has been learned becomes as uncertain as it was at first, and no more */
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        const int32_t i = ko_learned[k].state;
        spreads.variances[i] = ko_max(core->belief.p[i][i], core->learning[k].prior_variance);
    }
#endif
    for (int32_t i = 0; i < KO_STATES; i++) {
        core->belief.p[i][i] = spreads.variances[i];
    }
}

#endif
