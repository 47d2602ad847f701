/* Products of a sparse matrix with a square one, in blocks whose sums stay in registers.
 * The sparse matrix is stored in block rows of KO_HEIGHT rows, column by column, without the columns that a block row
 * lacks. */
#ifndef KO_BLOCK_SPARSE_H
#define KO_BLOCK_SPARSE_H

#include "ko_model.h"

#define KO_EFFECTIVE_STEPS (KO_JACOBIAN_ENTRIES - KO_STATES)

typedef struct {
    ko_real sum[KO_HEIGHT][KO_WIDTH];
} ko_sums;

/* A block that would pass the edge moves back, and finds some entries twice. */
KO_INLINE int32_t ko_fitted(int32_t first, int32_t length, int32_t edge)
{
    const int32_t last = edge - length;
    return (first > last) ? last : first;
}

/* The block row times the matrix's columns from `first` on. */
KO_INLINE void ko_sparse_block(int32_t block_row, const ko_real jacobians[], ko_real matrix[][KO_STATES], int32_t first,
                            ko_sums *block)
{
    const int32_t end = ko_block_starts[block_row + 1];
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            block->sum[r][c] = KO_REAL(0.0);
        }
    }
    for (int32_t k = ko_block_starts[block_row]; k < end; k++) {
        const ko_real *const entries = ko_near(&matrix[ko_block_columns[k]][first]);
        ko_real weights[KO_HEIGHT];
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            weights[r] = jacobians[(k * KO_HEIGHT) + r];
        }
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                block->sum[r][c] = ko_fma(weights[r], entries[c], block->sum[r][c]);
            }
        }
    }
}

/* The same for a block row of F = I + diag(effective step) A. */
KO_INLINE void ko_transition_block(int32_t block_row, const ko_real jacobians[], ko_real matrix[][KO_STATES],
                                   int32_t first, ko_sums *block)
{
    ko_sparse_block(block_row, jacobians, matrix, first, block);
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        const int32_t row = ko_block_rows[block_row][r];
        const ko_real effective_step = jacobians[KO_EFFECTIVE_STEPS + row];
        const ko_real *const own = ko_near(&matrix[row][first]);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            block->sum[r][c] = ko_fma(effective_step, block->sum[r][c], own[c]);
        }
    }
}

/* A block row of F p. It becomes columns of `propagated`, which stand in ko_order. */
KO_NOINLINE void ko_propagate_rows(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES],
                                   ko_real propagated[][KO_STATES])
{
    const int32_t top = ko_fitted(block_row * KO_HEIGHT, KO_HEIGHT, KO_DYNAMIC_ROWS);
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_sums block;
        ko_transition_block(block_row, jacobians, p, first, &block);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            ko_real *const target = ko_near(&propagated[first + c][top]);
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                target[r] = block.sum[r][c];
            }
        }
    }
}

/* A block row of p = F propagated, where it meets the block rows before it, itself, and the rows that F leaves alone.
 */
KO_NOINLINE void ko_propagate_columns(int32_t block_row, const ko_real jacobians[], ko_real propagated[][KO_STATES],
                                 ko_real p[][KO_STATES])
{
    const int32_t top = ko_fitted(block_row * KO_HEIGHT, KO_HEIGHT, KO_DYNAMIC_ROWS);
    for (int32_t next = 0; next < (top + KO_HEIGHT); next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_DYNAMIC_ROWS);
        ko_sums block;
        ko_transition_block(block_row, jacobians, propagated, first, &block);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const int32_t row = ko_order[top + r];
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                const int32_t column = ko_order[first + c];
                p[row][column] = block.sum[r][c];
                p[column][row] = block.sum[r][c];
            }
        }
    }
    for (int32_t k = KO_DYNAMIC_ROWS; k < KO_STATES; k++) {
        const int32_t column = ko_order[k];
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const int32_t row = ko_order[top + r];
            const ko_real entry = propagated[column][top + r];
            p[row][column] = entry;
            p[column][row] = entry;
        }
    }
}

/* For a block row of H, its columns of P H'. */
KO_NOINLINE void ko_forecast_cross(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES],
                                   ko_forecast *forecast)
{
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_sums block;
        ko_sparse_block(block_row, jacobians, p, first, &block);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const int32_t row = ko_block_rows[block_row][r];
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                forecast->cross[first + c][row] = block.sum[r][c];
            }
        }
    }
}

/* A block row of H times P H', once all of that is known. */
KO_NOINLINE void ko_forecast_spread(int32_t block_row, const ko_real jacobians[], ko_forecast *forecast)
{
    const int32_t end = ko_block_starts[block_row + 1];
    for (int32_t r = 0; r < KO_HEIGHT; r++) {
        ko_real *const target = ko_near(forecast->spread[ko_block_rows[block_row][r]]);
        ko_real sums[KO_SENSORS] = {0};
        for (int32_t k = ko_block_starts[block_row]; k < end; k++) {
            const ko_real *const entries = ko_near(forecast->cross[ko_block_columns[k]]);
            KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
                sums[j] = ko_fma(jacobians[(k * KO_HEIGHT) + r], entries[j], sums[j]);
            }
        }
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            target[j] = sums[j];
        }
    }
}

/* For a block row of G, the roots of the diagonal of G p G'. */
KO_NOINLINE void ko_output_deviations(int32_t block_row, const ko_real jacobians[], ko_real p[][KO_STATES],
                                      ko_real std[])
{
    const int32_t start = ko_block_starts[block_row];
    ko_real halves[KO_HEIGHT] = {0};
    for (int32_t k = start; k < ko_block_starts[block_row + 1]; k++) {
        const ko_real *const row = p[ko_block_columns[k]];
        const ko_real *const own = &jacobians[k * KO_HEIGHT];
        const ko_real half = KO_REAL(0.5) * row[ko_block_columns[k]];
        ko_real sums[KO_HEIGHT];
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            sums[r] = half * own[r];
        }
        for (int32_t before = start; before < k; before++) {
            const ko_real entry = row[ko_block_columns[before]];
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                sums[r] = ko_fma(entry, jacobians[(before * KO_HEIGHT) + r], sums[r]);
            }
        }
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            halves[r] = ko_fma(sums[r], own[r], halves[r]);
        }
    }
    for (int32_t r = 0; r < KO_HEIGHT; r++) {
        std[KO_STATES + ko_block_rows[block_row][r]] = ko_sqrt(ko_abs(halves[r] + halves[r]));
    }
}

#endif
