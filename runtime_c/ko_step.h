/* One step of an observer: correct the stored prediction with this step's samples, report, and predict the next.
 * The work is done on a copy, which is stored only if it is finite. */
#ifndef KO_STEP_H
#define KO_STEP_H

#if KO_DRAWS_ONCE
#include "ko_sigma_once.h"
#elif KO_SIGMA
#include "ko_sigma.h"
#else
#include "ko_ekf.h"
#endif
#if KO_ADAPTIVE
#include "ko_adapt.h"
#endif
#include "ko_chores.h"

#if KO_OUTPUTS > 0
KO_INLINE void ko_report_outputs(const ko_context *context, ko_belief *belief, ko_products *products,
                                 ko_estimates *estimates)
{
    ko_real variances[KO_OUTPUTS];
    ko_model_output_variances(context, products->gradients, belief->p, variances);
    KO_OUTER for (int32_t k = 0; k < KO_OUTPUTS; k++) {
        estimates->value[KO_STATES + k] = products->outputs[k];
        estimates->std[KO_STATES + k] = ko_sqrt(ko_abs(variances[k]));
    }
}
#endif

/* The sum of the variances' shares of their caps; or NaN, if the prediction or a reported deviation is not finite. */
KO_INLINE ko_real ko_fill(const ko_core *core, const ko_belief *next, const ko_estimates *estimates)
{
    ko_real sum = next->x[0] + estimates->std[0];
    KO_OUTER for (int32_t i = 1; i < KO_STATES; i++) {
        sum += next->x[i] + estimates->std[i];
    }
    ko_real fill = sum * KO_REAL(0.0);
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        fill = ko_fma(next->p[i][i], core->inverse_cap[i], fill);
    }
    return fill;
}

KO_INLINE uint32_t ko_store(const ko_context *context, ko_core *core, ko_belief *next, ko_products *products)
{
    const uint32_t status = ko_keep_memory(context, core, next->x, products->memory, products->margins);
    ko_copy_belief(&core->belief, next);
#if KO_ATTITUDES
    ko_real margin[1];
    ko_model_attitude_margin(context, next->x, margin);
    if (KO_UNLIKELY(margin[0] < KO_REAL(0.0))) {
        ko_restate(context->parameters, core);
    }
#endif
    return status;
}

KO_INLINE uint32_t ko_step(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                           ko_estimates *estimates)
{
    const ko_context context = ko_context_of(parameters, core);
    ko_step_cache cache;
    ko_belief belief;
    ko_belief next;
    ko_products products;
    uint32_t status = ko_take_sample(parameters, core, sample);

    KO_PHASE(2);
    ko_copy_belief(&belief, &core->belief);
#if KO_DRAWS_ONCE
    status |= ko_update_and_predict(&context, core, &cache, &belief, sample, &next, &products);
#else
    status |= ko_update(&context, core, &cache, &belief, sample);
#endif
#if KO_LEARNED > 0
    ko_learn(core, &belief);
#if KO_DRAWS_ONCE /* the prediction has been corrected too */
    ko_withhold(core, &next);
    for (int32_t k = 0; k < KO_LEARNED; k++) {
        if (core->learning[k].kept > KO_REAL(0.0)) {
            next.x[ko_learned[k].state] = belief.x[ko_learned[k].state];
        }
    }
#endif
#endif
    KO_TRACE_POSTERIOR(core, &belief);
#if KO_ADAPTIVE
    ko_adapt(core, &belief);
#endif

    KO_PHASE(1);
#if !KO_DRAWS_ONCE
    ko_predict(&context, &cache, &belief, &next, &products);
#endif
    ko_add_noise(&context, core, next.p);
    KO_TRACE_PREDICTION(&context, &cache, &belief, &next);

    KO_PHASE(3);
    ko_report_states(&context, &belief, estimates);
#if KO_OUTPUTS > 0
    ko_report_outputs(&context, &belief, &products, estimates);
#endif
    const ko_real fill = ko_fill(core, &next, estimates);
    const bool is_roomy = fill < KO_NEARLY_CAPPED;
    if (KO_UNLIKELY(!is_roomy) && !ko_is_finite(fill)) {
        ko_recover(parameters, core);
        ko_report_failure(&context, core, estimates);
        status |= KO_DIVERGED | KO_CONVERGING;
    } else {
        status |= ko_store(&context, core, &next, &products);
        if (KO_UNLIKELY(!is_roomy)) {
            status |= ko_cap(core);
        }
        if (KO_UNLIKELY(core->unsettled > 0U)) {
            status = ko_settle(parameters, core, status);
        }
    }
    return ko_finish_step(parameters, core, status);
}

#endif
