/* Products of a sparse matrix with a square one, in blocks whose sums stay in registers.
 * The sparse matrix is stored in block rows of KO_HEIGHT rows, column by column, without the columns that a block row
 * lacks. */
#ifndef KO_BLOCK_SPARSE_H
#define KO_BLOCK_SPARSE_H

#include "ko_model.h"

#define KO_EFFECTIVE_STEPS (KO_JACOBIAN_ENTRIES - KO_STATES)
#define KO_DIAGONAL_ENTRIES (KO_EFFECTIVE_STEPS - KO_DIAGONAL_ROWS)
#define KO_RUN 4 /* terms in one pass of a loop */

typedef struct {
    ko_real sum[KO_HEIGHT][KO_WIDTH];
} ko_sums;

/* A block that would pass the edge moves back, and finds some entries twice. */
KO_INLINE int32_t ko_fitted(int32_t first, int32_t length, int32_t edge)
{
    const int32_t last = edge - length;
    return (first > last) ? last : first;
}

/* Loads a column of a block, and returns the place after it. */
KO_INLINE const ko_real *ko_load_column(const ko_real from[], ko_real column[])
{
#if KO_DOUBLE || (KO_WIDTH <= 4)
    ko_copy(column, from, KO_HEIGHT);
    return &from[KO_HEIGHT];
#else
    return ko_load_four(from, column);
#endif
}

/* The same for a row. */
KO_INLINE const ko_real *ko_load_row(const ko_real from[], ko_real row[])
{
#if KO_DOUBLE || (KO_WIDTH <= 4)
    ko_copy(row, from, KO_WIDTH);
    return &from[KO_WIDTH];
#else
    return ko_load_five(from, row);
#endif
}

KO_INLINE void ko_store_row(const ko_real row[], ko_real to[])
{
    ko_real *const target = ko_near(to);
    KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
        target[c] = row[c];
    }
}

/* Of at least KO_WIDTH entries. */
KO_INLINE void ko_copy_long(ko_real to[], const ko_real from[], int32_t count)
{
    KO_UNROLL_WHOLE for (int32_t next = 0; next < count; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, count);
        ko_real row[KO_WIDTH];
        (void)ko_load_row(&from[first], row);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            to[first + c] = row[c];
        }
    }
}

KO_INLINE void ko_add_multiple(ko_real factor, const ko_real column[], ko_real sums[])
{
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        sums[r] = ko_fma(factor, column[r], sums[r]);
    }
}

KO_INLINE void ko_add_outer_product(const ko_real column[], const ko_real row[], ko_sums *block)
{
    KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            block->sum[r][c] = ko_fma(column[r], row[c], block->sum[r][c]);
        }
    }
}

/* The factors of a product: the columns of a block row, and for each the row that it meets in the other matrix. */
typedef struct {
    const ko_real *columns;
    const ko_real *rows[KO_STATES];
    int32_t count;
} ko_terms;

KO_INLINE void ko_list_columns(int32_t block_row, const ko_real jacobians[], ko_terms *terms)
{
    const int32_t start = ko_block_starts[block_row];
    terms->columns = &jacobians[start * KO_HEIGHT];
    terms->count = ko_block_starts[block_row + 1] - start;
}

KO_INLINE void ko_list_terms(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES], ko_terms *terms)
{
    ko_list_columns(block_row, jacobians, terms);
    for (int32_t k = 0; k < terms->count; k++) {
        terms->rows[k] = p[ko_block_columns[ko_block_starts[block_row] + k]];
    }
}

/* Returns the next column. */
KO_INLINE const ko_real *ko_add_term(const ko_real columns[], const ko_real entries[], ko_sums *block)
{
    ko_real column[KO_HEIGHT];
    ko_real row[KO_WIDTH];
    (void)ko_load_row(entries, row);
    const ko_real *const next = ko_load_column(columns, column);
    ko_add_outer_product(column, row, block);
    return next;
}

/* The block of the product that begins in the column `first`. */
KO_INLINE void ko_sparse_block(const ko_terms *terms, int32_t first, ko_sums *block)
{
    const ko_real *columns = terms->columns;
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            block->sum[r][c] = KO_REAL(0.0);
        }
    }
    const int32_t odd = terms->count % KO_RUN;
    for (int32_t k = 0; k < odd; k++) {
        columns = ko_add_term(columns, &terms->rows[k][first], block);
    }
    for (int32_t k = odd; k < terms->count; k += KO_RUN) { /* if GCC unrolls it, the sums spill */
        KO_UNROLL_WHOLE for (int32_t more = 0; more < KO_RUN; more++) {
            columns = ko_add_term(columns, &terms->rows[k + more][first], block);
        }
    }
}

/* The block rows from `first` up to `end`, times a vector. Unrolled, it needs none of the tables. */
KO_INLINE void ko_times_vector(int32_t first, int32_t end, const ko_real jacobians[], const ko_real vector[],
                               ko_real product[])
{
    const ko_real *columns = &jacobians[ko_block_starts[first] * KO_HEIGHT];
    KO_UNROLL_WHOLE for (int32_t block_row = first; block_row < end; block_row++) {
        ko_real sums[KO_HEIGHT] = {0};
        KO_UNROLL_WHOLE for (int32_t k = ko_block_starts[block_row]; k < ko_block_starts[block_row + 1]; k++) {
            ko_real column[KO_HEIGHT];
            columns = ko_load_column(columns, column);
            ko_add_multiple(vector[ko_block_columns[k]], column, sums);
        }
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            product[ko_block_rows[block_row][r]] = sums[r];
        }
    }
}

/* Turns a row of A times a matrix into that of F = I + diag(effective step) A, given the matrix's `own` row. */
KO_INLINE void ko_apply_effective_step(ko_real effective_step, const ko_real own[], ko_real sums[])
{
    ko_real row[KO_WIDTH];
    (void)ko_load_row(own, row);
    KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
        sums[c] = ko_fma(effective_step, sums[c], row[c]);
    }
}

/* A block row of F p. It becomes columns of `propagated`, which stand in ko_order. */
KO_NOINLINE void ko_propagate_rows(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES],
                                   ko_real propagated[])
{
    const int32_t top = ko_fitted(block_row * KO_HEIGHT, KO_HEIGHT, KO_DYNAMIC_ROWS);
    const ko_real *own[KO_HEIGHT];
    ko_real steps[KO_HEIGHT];
    ko_terms terms;
    ko_list_terms(block_row, jacobians, p, &terms);
    for (int32_t r = 0; r < KO_HEIGHT; r++) {
        own[r] = p[ko_block_rows[block_row][r]];
        steps[r] = jacobians[KO_EFFECTIVE_STEPS + ko_block_rows[block_row][r]];
    }
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_sums block;
        ko_sparse_block(&terms, first, &block);
        ko_real *const target = ko_near(&propagated[(first * KO_DYNAMIC_ROWS) + top]);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            ko_apply_effective_step(steps[r], &own[r][first], block.sum[r]);
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                target[(c * KO_DYNAMIC_ROWS) + r] = block.sum[r][c];
            }
        }
    }
}

/* A block row of p = F propagated, where it meets the block rows before it, itself, and the rows that F leaves alone.
 */
KO_NOINLINE void ko_propagate_columns(int32_t block_row, const ko_real jacobians[], const ko_real propagated[],
                                      ko_real p[][KO_STATES])
{
    const int32_t top = ko_fitted(block_row * KO_HEIGHT, KO_HEIGHT, KO_DYNAMIC_ROWS);
    int32_t rows[KO_HEIGHT];
    ko_real *targets[KO_HEIGHT];
    ko_terms terms;
    ko_list_columns(block_row, jacobians, &terms);
    for (int32_t k = 0; k < terms.count; k++) {
        terms.rows[k] = &propagated[ko_block_columns[ko_block_starts[block_row] + k] * KO_DYNAMIC_ROWS];
    }
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        rows[r] = ko_block_rows[block_row][r];
        targets[r] = ko_near(p[rows[r]]);
    }
    for (int32_t next = 0; next < (top + KO_HEIGHT); next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_DYNAMIC_ROWS);
        ko_sums block;
        ko_sparse_block(&terms, first, &block);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const ko_real *const own = &propagated[(rows[r] * KO_DYNAMIC_ROWS) + first];
            ko_apply_effective_step(jacobians[KO_EFFECTIVE_STEPS + rows[r]], own, block.sum[r]);
        }
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            const int32_t column = ko_order[first + c];
            ko_real *const mirrored = ko_near(p[column]);
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                targets[r][column] = block.sum[r][c];
                mirrored[rows[r]] = block.sum[r][c];
            }
        }
    }
    for (int32_t k = KO_DYNAMIC_ROWS; k < KO_STATES; k++) {
        const int32_t column = ko_order[k];
        const ko_real *const entries = &propagated[(column * KO_DYNAMIC_ROWS) + top];
        ko_real *const mirrored = ko_near(p[column]);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const ko_real entry = entries[r];
            targets[r][column] = entry;
            mirrored[rows[r]] = entry;
        }
    }
}

/* The rows of F that have only a diagonal entry scale a row and a column of p, in its upper triangle. */
KO_NOINLINE void ko_propagate_diagonal(const ko_real jacobians[], ko_real p[][KO_STATES])
{
    for (int32_t d = 0; d < KO_DIAGONAL_ROWS; d++) {
        const int32_t i = ko_diagonal_rows[d];
        const ko_real factor =
            ko_fma(jacobians[KO_EFFECTIVE_STEPS + i], jacobians[KO_DIAGONAL_ENTRIES + d], KO_REAL(1.0));
        KO_UNROLL_SOME for (int32_t k = 0; k <= i; k++) {
            p[k][i] *= factor;
        }
        KO_UNROLL_SOME for (int32_t k = i; k < KO_STATES; k++) {
            p[i][k] *= factor;
        }
    }
}

/* Fills the lower triangle, so that a row can stand for a column. */
KO_NOINLINE void ko_fill_lower(ko_real p[][KO_STATES])
{
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_real *below[KO_WIDTH];
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            below[c] = ko_near(p[first + c]);
        }
        KO_UNROLL_WHOLE for (int32_t c = 1; c < KO_WIDTH; c++) {
            KO_UNROLL_WHOLE for (int32_t r = 0; r < c; r++) {
                below[c][first + r] = below[r][first + c];
            }
        }
        for (int32_t top = 0; top < first; top += KO_HEIGHT) { /* it may reach into that square, which is symmetric */
            ko_real *targets[KO_WIDTH];
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                targets[c] = ko_near(&below[c][top]);
            }
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                ko_real row[KO_WIDTH];
                (void)ko_load_row(&p[top + r][first], row);
                KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                    targets[c][r] = row[c];
                }
            }
        }
    }
}

/* A block row of H P. */
KO_NOINLINE void ko_forecast_cross(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES],
                                   ko_real cross[][KO_STATES])
{
    ko_terms terms;
    ko_list_terms(block_row, jacobians, p, &terms);
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_sums block;
        ko_sparse_block(&terms, first, &block);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            ko_store_row(block.sum[r], &cross[ko_block_rows[block_row][r]][first]);
        }
    }
}

/* Where a block row of H meets another in H P H'. The work grows with the columns of the first. */
KO_NOINLINE void ko_forecast_spread(int32_t block_row, int32_t other, const ko_real jacobians[], ko_forecast *forecast)
{
    const int32_t start = ko_block_starts[block_row];
    const int32_t end = ko_block_starts[block_row + 1];
    const ko_real *weights = &jacobians[start * KO_HEIGHT];
    const ko_real *others[KO_HEIGHT];
    ko_sums block;
    KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_HEIGHT; c++) {
        others[c] = ko_near(forecast->cross[ko_block_rows[other][c]]);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            block.sum[r][c] = KO_REAL(0.0);
        }
    }
    for (int32_t k = start; k < end; k++) {
        ko_real column[KO_HEIGHT];
        weights = ko_load_column(weights, column);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_HEIGHT; c++) {
            const ko_real entry = others[c][ko_block_columns[k]];
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                block.sum[r][c] = ko_fma(column[r], entry, block.sum[r][c]);
            }
        }
    }
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_HEIGHT; c++) {
            forecast->spread[ko_block_rows[block_row][r]][ko_block_rows[other][c]] = block.sum[r][c];
            forecast->spread[ko_block_rows[other][c]][ko_block_rows[block_row][r]] = block.sum[r][c];
        }
    }
}

/* Adds a column's share of half of G p G', given its `variance` and its `sums` over the columns before it. */
KO_INLINE void ko_add_half(ko_real variance, const ko_real column[], const ko_real sums[], ko_real halves[])
{
    const ko_real half = KO_REAL(0.5) * variance;
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        halves[r] = ko_fma(ko_fma(half, column[r], sums[r]), column[r], halves[r]);
    }
}

/* For a block row of G, the roots of the diagonal of G p G'. It takes two rows of p in each pass. */
KO_NOINLINE void ko_output_deviations(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES],
                                      ko_real std[])
{
    const int32_t start = ko_block_starts[block_row];
    const int32_t end = ko_block_starts[block_row + 1];
    const int32_t odd = (end - start) % 2;
    ko_real halves[KO_HEIGHT] = {0};
    if (odd > 0) {
        const ko_real none[KO_HEIGHT] = {0};
        ko_add_half(p[ko_block_columns[start]][ko_block_columns[start]], &jacobians[start * KO_HEIGHT], none, halves);
    }
    for (int32_t k = start + odd; k < end; k += 2) {
        const ko_real *const first = ko_near(p[ko_block_columns[k]]);
        const ko_real *const second = ko_near(p[ko_block_columns[k + 1]]);
        const ko_real *weights = &jacobians[start * KO_HEIGHT];
        ko_real first_sums[KO_HEIGHT] = {0};
        ko_real second_sums[KO_HEIGHT] = {0};
        ko_real column[KO_HEIGHT];
        for (int32_t before = start; before < k; before++) {
            weights = ko_load_column(weights, column);
            ko_add_multiple(first[ko_block_columns[before]], column, first_sums);
            ko_add_multiple(second[ko_block_columns[before]], column, second_sums);
        }
        weights = ko_load_column(weights, column);
        ko_add_half(first[ko_block_columns[k]], column, first_sums, halves);
        ko_add_multiple(second[ko_block_columns[k]], column, second_sums);
        (void)ko_load_column(weights, column);
        ko_add_half(second[ko_block_columns[k + 1]], column, second_sums, halves);
    }
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        std[KO_STATES + ko_block_rows[block_row][r]] = ko_sqrt(ko_abs(halves[r] + halves[r]));
    }
}

#endif
