/* What the samples do to the states' rows. A large filter applies all samples at once, in products of matrices. */
#ifndef KO_CONDITION_H
#define KO_CONDITION_H

#include "filter/ko_potter.h"
#include "linalg/ko_factor.h"

#if KO_SMALL

/* Corrects a belief, and spends its factor. */
KO_INLINE void ko_correct(ko_potter *potter, ko_real factor[][KO_POINTS], ko_belief *belief)
{
    KO_OUTER for (int32_t i = 0; i < KO_STATES; i++) {
        KO_OUTER for (int32_t j = 0; j < KO_SAMPLED; j++) {
            const int32_t triangular = i + 1;
            ko_potter_update(potter, j, (j == 0) ? triangular : KO_COLUMNS, &belief->x[i], factor[i]);
        }
    }
    ko_gather(belief, factor);
}

#else

/* The rows' covariances with the innovations, and from those their new means. */
KO_NOINLINE void ko_covariances(ko_potter *potter, ko_real *const rows[], bool is_factor, ko_real mean[],
                                ko_real *const covariances[])
{
    ko_real *right[KO_SAMPLED];
    ko_list_rows(potter->innovations, KO_SAMPLED, right);
    for (int32_t top = 0; top < KO_STATES; top += KO_PANEL) {
        const int32_t height = ko_panel_size(top);
        const int32_t end = top + height;
        const int32_t depth = is_factor ? end : KO_COLUMNS;
        const ko_product panel = {&covariances[top], &rows[top], right, 0, height, KO_SAMPLED, depth, false, false};
        ko_multiply(&panel);
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        mean[ko_order[i]] += ko_dot(covariances[i], potter->weighted, KO_SAMPLED);
    }
}

KO_INLINE void ko_list_by_sensor(ko_real rows[][KO_SAMPLED], int32_t count, ko_real *list[])
{
    KO_INNER for (int32_t i = 0; i < count; i++) {
        list[i] = rows[i];
    }
}

/* Potter's rule for a mean and a whole row of each state. */
KO_NOINLINE void ko_condition(ko_potter *potter, ko_real mean[], ko_real rows[][KO_POINTS])
{
    ko_real covariances[KO_STATES][KO_SAMPLED];
    ko_real shrinks[KO_COLUMNS][KO_SAMPLED];
    ko_real *target[KO_STATES];
    ko_real *left[KO_STATES];
    ko_real *right[KO_COLUMNS];
    ko_list_rows(rows, KO_STATES, target);
    ko_list_by_sensor(covariances, KO_STATES, left);
    ko_list_by_sensor(shrinks, KO_COLUMNS, right);
    ko_covariances(potter, target, false, mean, left);
    for (int32_t j = 0; j < KO_SAMPLED; j++) {
        const ko_real shrink = potter->shrink[j];
        KO_INNER for (int32_t k = 0; k < KO_COLUMNS; k++) {
            shrinks[k][j] = shrink * potter->rows[j][k];
        }
    }
    const ko_product product = {target, left, right, 0, KO_STATES, KO_COLUMNS, KO_SAMPLED, true, false};
    ko_multiply(&product);
}

/* P -= K C' is less work, but loses as many digits as an innovation's variance has over its sensor's. */
KO_NOINLINE void ko_correct_plainly(ko_potter *potter, ko_real rows[][KO_POINTS], bool is_factor, ko_belief *belief)
{
    ko_real covariances[KO_STATES][KO_SAMPLED];
    ko_real losses[KO_STATES][KO_SAMPLED];
    ko_real *list[KO_STATES];
    ko_real *left[KO_STATES];
    ko_real *right[KO_STATES];
    ko_list_rows(rows, KO_STATES, list);
    ko_list_by_sensor(losses, KO_STATES, left);
    ko_list_by_sensor(covariances, KO_STATES, right);
    ko_covariances(potter, list, is_factor, belief->x, right);
    for (int32_t j = 0; j < KO_SAMPLED; j++) {
        const ko_real weight = -potter->inverse[j];
        KO_INNER for (int32_t i = 0; i < KO_STATES; i++) {
            losses[i][j] = weight * covariances[i][j];
        }
    }
    ko_set_covariance(belief, left, right, KO_SAMPLED, true);
}

KO_INLINE void ko_fill_factor(ko_real factor[][KO_POINTS])
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        KO_INNER for (int32_t k = i + 1; k < KO_COLUMNS; k++) {
            factor[i][k] = KO_REAL(0.0);
        }
    }
}

/* Corrects a belief, and may spend its factor. */
KO_INLINE void ko_correct(ko_potter *potter, ko_real factor[][KO_POINTS], ko_belief *belief)
{
    if (potter->bluntness < (KO_REAL(1.0) / KO_POSTERIOR_SHARP)) {
        ko_fill_factor(factor);
        ko_condition(potter, belief->x, factor);
        ko_gather(belief, factor);
    } else {
        ko_correct_plainly(potter, factor, true, belief);
    }
}

#endif

#endif
