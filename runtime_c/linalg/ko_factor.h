/* From P to rows of moments, and back. */
#ifndef KO_FACTOR_H
#define KO_FACTOR_H

#include "linalg/ko_points.h"
#if !KO_SMALL /* or the generator prints all this */
#include "linalg/ko_blocks.h"

#define KO_PANEL KO_BLOCK

KO_INLINE int32_t ko_panel_size(int32_t first)
{
    const int32_t left = KO_STATES - first;
    return (left < KO_PANEL) ? left : KO_PANEL;
}

KO_INLINE void ko_list_rows(ko_real rows[][KO_POINTS], int32_t count, ko_real *list[])
{
    KO_INNER for (int32_t i = 0; i < count; i++) {
        list[i] = rows[i];
    }
}

/* Sets P to the products of the states' rows, of `depth` numbers each, or adds those to it. */
KO_NOINLINE void ko_set_covariance(ko_belief *belief, ko_real *const left[], ko_real *const right[], int32_t depth,
                                   bool adds)
{
    ko_real *target[KO_STATES];
    ko_real *by_row[KO_STATES];
    ko_real *by_column[KO_STATES];
    KO_INNER for (int32_t i = 0; i < KO_STATES; i++) {
        target[i] = belief->p[i];
        by_row[ko_order[i]] = left[i];
        by_column[ko_order[i]] = right[i];
    }
    const ko_product product = {target, by_row, by_column, 0, KO_STATES, KO_STATES, depth, adds, true};
    ko_multiply(&product);
}

KO_NOINLINE void ko_gather(ko_belief *belief, ko_real rows[][KO_POINTS])
{
    ko_real *list[KO_STATES];
    ko_list_rows(rows, KO_STATES, list);
    ko_set_covariance(belief, list, list, KO_COLUMNS, false);
}

KO_INLINE void ko_gather_step(ko_belief *belief, ko_real rows[][KO_POINTS])
{
    ko_gather(belief, rows);
}

/* What is left of P's entry for row i and column j of the panel that starts at `first`. `own` is the panel's row j. */
KO_INLINE ko_real ko_rest(ko_real factor[][KO_POINTS], int32_t first, int32_t i, int32_t j, const ko_real own[])
{
    ko_real rest = -factor[i][first + j];
    KO_UNROLL_WHOLE for (int32_t k = 0; k < j; k++) {
        rest = ko_fma(-factor[i][first + k], own[k], rest);
    }
    return rest;
}

/* `width` columns of the factor. They come holding the earlier columns' products, less P.
 * Rounding may leave a pivot at or just below zero; it then stands for that rounding. */
KO_INLINE void ko_factor_panel(const ko_belief *belief, ko_real factor[][KO_POINTS], int32_t first, int32_t width)
{
    ko_real corner[KO_PANEL][KO_PANEL] = {0};
    ko_real inverses[KO_PANEL];
    KO_UNROLL_WHOLE for (int32_t j = 0; j < width; j++) {
        const int32_t column = first + j;
        const ko_real rest = ko_rest(factor, first, column, j, corner[j]);
        const ko_real variance = belief->p[ko_order[column]][ko_order[column]];
        factor[column][column] = ko_sqrt(ko_fma(variance, KO_EPSILON, ko_abs(rest)));
        inverses[j] = KO_REAL(1.0) / factor[column][column];
        KO_UNROLL_WHOLE for (int32_t i = j + 1; i < width; i++) {
            corner[i][j] = ko_rest(factor, first, first + i, j, corner[j]) * inverses[j];
            factor[first + i][column] = corner[i][j];
            factor[column][first + i] = KO_REAL(0.0);
        }
    }
    for (int32_t i = first + width; i < KO_STATES; i++) {
        KO_UNROLL_WHOLE for (int32_t j = 0; j < width; j++) {
            factor[i][first + j] = ko_rest(factor, first, i, j, corner[j]) * inverses[j];
        }
    }
}

/* The lower factor of P = L L', whose rows are the states' own moments. Each is written to the end of its panel. */
KO_PASS void ko_cholesky(const ko_belief *belief, ko_real factor[][KO_POINTS])
{
    ko_real *list[KO_STATES];
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real *const row = ko_near(factor[i]);
        const int32_t end = (i - (i % KO_PANEL)) + ko_panel_size(i - (i % KO_PANEL));
        KO_FIXED for (int32_t j = 0; j < end; j++) {
            row[j] = -ko_covariance(belief, ko_order[i], ko_order[j]);
        }
    }
    ko_list_rows(factor, KO_STATES, list);
    for (int32_t first = 0; first < KO_STATES; first += KO_PANEL) {
        const int32_t height = KO_STATES - first;
        const int32_t width = ko_panel_size(first);
        const ko_product before = {&list[first], &list[first], &list[first], first, height, width, first, true, false};
        ko_multiply(&before);
        if (height < KO_PANEL) {
            ko_factor_panel(belief, factor, KO_STATES - (KO_STATES % KO_PANEL), KO_STATES % KO_PANEL);
        } else {
            ko_factor_panel(belief, factor, first, KO_PANEL);
        }
    }
}
#endif

#endif
