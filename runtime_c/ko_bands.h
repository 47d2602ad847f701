/* Products of a sparse matrix with a square one, in tiles whose sums stay in registers.
 * The sparse matrix is stored in bands of KO_HEIGHT rows, column by column, without the columns that a band lacks. */
#ifndef KO_BANDS_H
#define KO_BANDS_H

#include "ko_context.h"

#define KO_REACHES (KO_SLOPES - KO_STATES)

typedef struct {
    ko_real sum[KO_HEIGHT][KO_WIDTH];
} ko_sums;

/* A tile that would pass the edge moves back, and finds some entries twice. */
KO_INLINE int32_t ko_fitted(int32_t first, int32_t length, int32_t edge)
{
    const int32_t last = edge - length;
    return (first > last) ? last : first;
}

/* The band times the matrix's columns from `first` on. */
KO_INLINE void ko_band_tile(int32_t band, const ko_real slopes[], ko_real matrix[][KO_STATES], int32_t first,
                            ko_sums *tile)
{
    const int32_t end = ko_band_starts[band + 1];
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            tile->sum[r][c] = KO_REAL(0.0);
        }
    }
    for (int32_t k = ko_band_starts[band]; k < end; k++) {
        const ko_real *const entries = ko_near(&matrix[ko_band_columns[k]][first]);
        ko_real weights[KO_HEIGHT];
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            weights[r] = slopes[(k * KO_HEIGHT) + r];
        }
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                tile->sum[r][c] = ko_fma(weights[r], entries[c], tile->sum[r][c]);
            }
        }
    }
}

/* The same for a band of F = I + diag(reach) A. */
KO_INLINE void ko_kick_tile(int32_t band, const ko_real slopes[], ko_real matrix[][KO_STATES], int32_t first,
                            ko_sums *tile)
{
    ko_band_tile(band, slopes, matrix, first, tile);
    KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
        const int32_t row = ko_band_rows[band][r];
        const ko_real reach = slopes[KO_REACHES + row];
        const ko_real *const own = ko_near(&matrix[row][first]);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            tile->sum[r][c] = ko_fma(reach, tile->sum[r][c], own[c]);
        }
    }
}

/* A band of F p. It becomes columns of `kicked`, which stand in ko_order. */
KO_NOINLINE void ko_kick_rows(int32_t band, const ko_real slopes[], ko_real p[][KO_STATES], ko_real kicked[][KO_STATES])
{
    const int32_t top = ko_fitted(band * KO_HEIGHT, KO_HEIGHT, KO_KICKED);
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_sums tile;
        ko_kick_tile(band, slopes, p, first, &tile);
        KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
            ko_real *const target = ko_near(&kicked[first + c][top]);
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                target[r] = tile.sum[r][c];
            }
        }
    }
}

/* A band of p = F kicked, where it meets the bands before it, itself, and the rows that F leaves alone. */
KO_NOINLINE void ko_kick_columns(int32_t band, const ko_real slopes[], ko_real kicked[][KO_STATES],
                                 ko_real p[][KO_STATES])
{
    const int32_t top = ko_fitted(band * KO_HEIGHT, KO_HEIGHT, KO_KICKED);
    for (int32_t next = 0; next < (top + KO_HEIGHT); next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_KICKED);
        ko_sums tile;
        ko_kick_tile(band, slopes, kicked, first, &tile);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const int32_t row = ko_order[top + r];
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                const int32_t column = ko_order[first + c];
                p[row][column] = tile.sum[r][c];
                p[column][row] = tile.sum[r][c];
            }
        }
    }
    for (int32_t k = KO_KICKED; k < KO_STATES; k++) {
        const int32_t column = ko_order[k];
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const int32_t row = ko_order[top + r];
            const ko_real entry = kicked[column][top + r];
            p[row][column] = entry;
            p[column][row] = entry;
        }
    }
}

/* For a band of H, its columns of P H'. */
KO_NOINLINE void ko_forecast_band(int32_t band, const ko_real slopes[], ko_real p[][KO_STATES], ko_forecast *forecast)
{
    for (int32_t next = 0; next < KO_STATES; next += KO_WIDTH) {
        const int32_t first = ko_fitted(next, KO_WIDTH, KO_STATES);
        ko_sums tile;
        ko_band_tile(band, slopes, p, first, &tile);
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            const int32_t row = ko_band_rows[band][r];
            KO_UNROLL_WHOLE for (int32_t c = 0; c < KO_WIDTH; c++) {
                forecast->cross[first + c][row] = tile.sum[r][c];
            }
        }
    }
}

/* A band of H times P H', once all of that is known. */
KO_NOINLINE void ko_spread_band(int32_t band, const ko_real slopes[], ko_forecast *forecast)
{
    const int32_t end = ko_band_starts[band + 1];
    for (int32_t r = 0; r < KO_HEIGHT; r++) {
        ko_real *const target = ko_near(forecast->spread[ko_band_rows[band][r]]);
        ko_real sums[KO_SENSORS] = {0};
        for (int32_t k = ko_band_starts[band]; k < end; k++) {
            const ko_real *const entries = ko_near(forecast->cross[ko_band_columns[k]]);
            KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
                sums[j] = ko_fma(slopes[(k * KO_HEIGHT) + r], entries[j], sums[j]);
            }
        }
        KO_EACH_SENSOR for (int32_t j = 0; j < KO_SENSORS; j++) {
            target[j] = sums[j];
        }
    }
}

/* For a band of G, the roots of the diagonal of G p G'. */
KO_NOINLINE void ko_band_deviations(int32_t band, const ko_real slopes[], ko_real p[][KO_STATES], ko_real std[])
{
    const int32_t start = ko_band_starts[band];
    ko_real halves[KO_HEIGHT] = {0};
    for (int32_t k = start; k < ko_band_starts[band + 1]; k++) {
        const ko_real *const row = p[ko_band_columns[k]];
        const ko_real *const own = &slopes[k * KO_HEIGHT];
        const ko_real half = KO_REAL(0.5) * row[ko_band_columns[k]];
        ko_real sums[KO_HEIGHT];
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            sums[r] = half * own[r];
        }
        for (int32_t before = start; before < k; before++) {
            const ko_real entry = row[ko_band_columns[before]];
            KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
                sums[r] = ko_fma(entry, slopes[(before * KO_HEIGHT) + r], sums[r]);
            }
        }
        KO_UNROLL_WHOLE for (int32_t r = 0; r < KO_HEIGHT; r++) {
            halves[r] = ko_fma(sums[r], own[r], halves[r]);
        }
    }
    for (int32_t r = 0; r < KO_HEIGHT; r++) {
        std[KO_STATES + ko_band_rows[band][r]] = ko_sqrt(ko_abs(halves[r] + halves[r]));
    }
}

#endif
