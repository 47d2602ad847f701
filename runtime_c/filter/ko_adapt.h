/* Adaptive process noise. In a consistent filter, the mean square of a state's corrections equals what the updates take
 * from its variance. Each state's noise is nudged up when they are larger, and down when they are smaller. */
#ifndef KO_ADAPT_H
#define KO_ADAPT_H

#include "filter/ko_context.h"

#define KO_ADAPT_RATE KO_REAL(0.02)
#define KO_ADAPT_CLIP KO_REAL(9.0)
#define KO_LEAST_SCALE KO_REAL(0.01)
#define KO_MOST_SCALE KO_REAL(1.0e4)
#define KO_NOTICEABLE KO_REAL(1.0e-3) /* a smaller share of the variance is lost in rounding */

KO_INLINE void ko_adapt(ko_core *core, const ko_belief *posterior)
{
    KO_OUTER for (int32_t i = KO_POSITIONS; i < KO_STATES; i++) {
        const ko_real correction = posterior->x[i] - core->belief.x[i];
        const ko_real taken = core->belief.p[i][i] - posterior->p[i][i];
        if (taken > (KO_NOTICEABLE * core->belief.p[i][i])) {
            const ko_real ratio = ko_min(KO_ADAPT_CLIP, (correction * correction) / taken);
            const ko_real scale = core->noise_scale[i] * ko_fma(KO_ADAPT_RATE, ratio - KO_REAL(1.0), KO_REAL(1.0));
            core->noise_scale[i] = ko_min(ko_max(scale, KO_LEAST_SCALE), KO_MOST_SCALE);
        }
    }
}

#endif
