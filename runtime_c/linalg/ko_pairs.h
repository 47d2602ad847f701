/* Takes two samples out of a large P in one pass, since loading and storing P is most of the work of each. */
#ifndef KO_PAIRS_H
#define KO_PAIRS_H

#include "linalg/ko_covariance.h"

#define KO_HELD 14 /* columns whose two products stay in registers */

/* An update that P has yet to take. */
typedef struct {
    ko_real product[KO_STATES];
    ko_real gain[KO_STATES];
    bool is_due;
} ko_pending;

/* Makes `product` = P row' what it will be after the pending update. */
KO_INLINE void ko_anticipate(const ko_pending *pending, const ko_real row[], const bool pattern[], ko_real product[])
{
    if (pending->is_due) {
        const ko_real overlap = ko_sparse_dot(row, pattern, pending->product, KO_REAL(0.0));
        KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
            product[i] = ko_fma(-overlap, pending->gain[i], product[i]);
        }
    }
}

/* `ko_shrink` for both updates, in the columns from `first` up to `end`. */
KO_INLINE void ko_shrink_columns(ko_belief *belief, const ko_pending *pending, const ko_real product[],
                                 const ko_real gain[], int32_t first, int32_t end)
{
    ko_real earlier[KO_STATES];
    ko_real later[KO_STATES];
    KO_FIXED for (int32_t j = first; j < end; j++) {
        earlier[j] = pending->product[j];
        later[j] = product[j];
    }
    KO_FIXED for (int32_t i = 0; i < end; i++) {
        ko_real *const row = ko_near(belief->p[i]);
        const ko_real earlier_gain = pending->gain[i];
        const ko_real later_gain = gain[i];
        const int32_t start = (i > first) ? i : first;
        KO_FIXED for (int32_t j = start; j < end; j++) {
            row[j] = ko_fma(-later_gain, later[j], ko_fma(-earlier_gain, earlier[j], row[j]));
        }
    }
}

/* Does the pending update with this one, or else leaves this one pending. */
KO_NOINLINE void ko_shrink_in_pairs(ko_belief *belief, ko_pending *pending, const ko_real product[],
                                    const ko_real gain[])
{
    if (pending->is_due) {
        KO_FIXED for (int32_t end = KO_STATES; end > 0; end -= KO_HELD) {
            const int32_t width = (end > KO_HELD) ? KO_HELD : end;
            const int32_t first = end - width;
            ko_shrink_columns(belief, pending, product, gain, first, end);
        }
    } else {
        ko_copy(pending->product, product, KO_STATES);
        ko_copy(pending->gain, gain, KO_STATES);
    }
    pending->is_due = !pending->is_due;
}

KO_INLINE void ko_shrink_pending(ko_belief *belief, ko_pending *pending)
{
    if (pending->is_due) {
        ko_shrink(belief, pending->product, pending->gain);
    }
    pending->is_due = false;
}

#endif
