/* The step of a filter that advances P in every step. The work is done on a copy of the belief, and the state is kept
 * only if it is finite. The filter itself provides ko_update and ko_predict. */
#ifndef KO_FULL_RATE_H
#define KO_FULL_RATE_H

#include "filter/ko_step.h"
#if KO_ADAPTIVE
#include "filter/ko_adapt.h"
#endif

/* Turns `belief` from the prior into the posterior, and returns the samples' flags. It may begin the prediction. */
KO_INLINE uint32_t ko_update(const ko_context *context, ko_core *core, ko_step_cache *cache, ko_belief *belief,
                             const ko_sample *sample, ko_belief *next, ko_products *products);

/* Sets `next` to the posterior one step on, without the process noise, and finds the `products`. */
KO_INLINE void ko_predict(const ko_context *context, ko_step_cache *cache, ko_belief *belief, ko_belief *next,
                          ko_products *products);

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
#if KO_DRIFTS /* the drift would hide from the factorisation that rounding has left a position no variance */
    KO_OUTER for (int32_t i = 0; i < KO_POSITIONS; i++) {
        sum += KO_REAL(1.0) / estimates->std[i];
    }
#endif
    ko_real fill = sum * KO_REAL(0.0);
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        fill = ko_fma(next->p[i][i], core->inverse_cap[i], fill);
    }
    return fill;
}

KO_INLINE uint32_t ko_store(const ko_context *context, ko_core *core, ko_belief *next, ko_products *products)
{
    const uint32_t status = ko_keep_memory(context, core, next->x, products->memory, products->margins);
#if !KO_PREDICTS_IN_PLACE
    ko_copy_belief(&core->belief, next);
#endif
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
#if KO_PREDICTS_IN_PLACE /* a recovery replaces P, so it needs only the state of the prior */
    ko_belief *const next = &core->belief;
    ko_real prior[KO_STATES];
#else
    ko_belief predicted;
    ko_belief *const next = &predicted;
    const ko_real *const prior = core->belief.x;
    (void)prior; /* only tracing reads it */
#endif
    ko_products products;

    /* Take the inputs, and initialise from the first samples. */
    uint32_t status = ko_take_sample(parameters, core, sample);

    /* Update, and take back what the learned states may not have of it. */
    KO_PHASE(2);
#if !KO_READS_PRIOR
    ko_copy_belief(&belief, &core->belief);
#endif
#if KO_LATE > 0
    status |= ko_use_late_samples(&context, core, &belief, sample);
#endif
    status |= ko_update(&context, core, &cache, &belief, sample, next, &products);
#if KO_LEARNED > 0
    ko_test_conditions(&context, core);
    ko_learn(core, &belief);
#endif
#if KO_LATE > 0
    ko_note_correction(core, belief.x);
#endif
    KO_TRACE_POSTERIOR(core, &belief);
#if KO_ADAPTIVE
    ko_adapt(core, &belief);
#endif

    /* Predict. */
    KO_PHASE(1);
#if KO_PREDICTS_IN_PLACE
    ko_copy(prior, next->x, KO_STATES);
#endif
    ko_predict(&context, &cache, &belief, next, &products);
    ko_add_noise(&context, core, next->p);
    KO_TRACE_PREDICTION(&context, &cache, prior, &belief, next);

    /* Report the posterior. */
    KO_PHASE(3);
    ko_report_states(&context, &belief, estimates);
#if KO_OUTPUTS > 0
    ko_report_outputs(&context, &belief, &products, estimates);
#endif

    /* Store the prediction, or recover if it is not finite. */
    const ko_real fill = ko_fill(core, next, estimates);
    if (KO_UNLIKELY(!(fill < KO_NEARLY_CAPPED)) && !ko_is_finite(fill)) {
#if KO_PREDICTS_IN_PLACE
        ko_copy(next->x, prior, KO_STATES);
#endif
        ko_recover(parameters, core);
        ko_report_failure(&context, core, estimates);
        status |= KO_DIVERGED | KO_CONVERGING;
    } else {
        status |= ko_store(&context, core, next, &products);
        if (KO_UNLIKELY(fill >= KO_NEARLY_CAPPED)) {
            status |= ko_cap(core);
        }
        if (KO_UNLIKELY(core->unsettled > 0U)) {
            status = ko_settle(parameters, core, status);
        }
    }
    return ko_finish_step(parameters, core, status);
}

/* P is complete after every step, and nothing else is kept from it. */
KO_INLINE void ko_complete_covariance(const ko_parameters *parameters, ko_core *core)
{
    (void)parameters;
    (void)core;
}

KO_INLINE void ko_covariance_changed(ko_core *core)
{
    (void)core;
}

KO_INLINE void ko_state_changed(const ko_parameters *parameters, ko_core *core)
{
    (void)parameters;
    (void)core;
}

KO_INLINE void ko_request_inflation(const ko_parameters *parameters, ko_core *core)
{
    ko_add_inflation(parameters, core);
}

KO_INLINE ko_real ko_variance(const ko_core *core, int32_t state)
{
    return core->belief.p[state][state];
}

#if KO_LEARNED > 0
KO_INLINE ko_real ko_learned_covariance(const ko_core *core, int32_t k, int32_t l)
{
    return core->belief.p[ko_learned[k].state][ko_learned[l].state];
}
#endif

KO_INLINE bool ko_has_innovations(const ko_core *core)
{
    (void)core;
    return true;
}

#endif
