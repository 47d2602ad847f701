/* What a filter provides. The rest of the runtime knows it by these functions alone.
 *
 * A filter that advances P in every step gets them from ko_full_rate.h. One that spreads that work over
 * KO_COVARIANCE_STEPS steps holds a P that is incomplete in between, and keeps results that it has found from P. */
#ifndef KO_FILTER_H
#define KO_FILTER_H

#include "ko_model.h"

/* Corrects the stored prediction with this step's samples, reports, and predicts the next. Returns the status. */
KO_INLINE uint32_t ko_step(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                           ko_estimates *estimates);

/* To change the belief from outside, call the first of these before, and the other two after. */
KO_INLINE void ko_complete_covariance(const ko_parameters *parameters, ko_core *core);
KO_INLINE void ko_covariance_changed(ko_core *core);
KO_INLINE void ko_state_changed(const ko_parameters *parameters, ko_core *core);

/* Has ko_add_inflation called as soon as P is complete. */
KO_INLINE void ko_request_inflation(const ko_parameters *parameters, ko_core *core);

/* A state's variance, when P was last complete. */
KO_INLINE ko_real ko_variance(const ko_core *core, int32_t state);

#if KO_LEARNED > 0
/* Likewise, the covariance of the learned states k and l, where k <= l. */
KO_INLINE ko_real ko_learned_covariance(const ko_core *core, int32_t k, int32_t l);
#endif

/* Whether the filter has begun to compare samples with their predictions since P last changed. */
KO_INLINE bool ko_has_innovations(const ko_core *core);

#endif
