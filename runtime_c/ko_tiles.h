/* Products of large matrices. A tile of the result stays in registers, so that each number loaded serves five sums.
 * A matrix is given as pointers to its rows. Every sum runs in the order of its terms, whatever tile it falls in. */
#ifndef KO_TILES_H
#define KO_TILES_H

#include "ko_context.h"

#define KO_TILE 5 /* 25 sums and 6 operands, for 32 registers */

/* Entry i, j of the product is left[i] . right[j], and belongs in target[i][offset + j]. */
typedef struct {
    ko_real *const *target;
    ko_real *const *left;
    ko_real *const *right;
    int32_t offset;
    int32_t height;
    int32_t width;
    int32_t depth;
    bool adds;     /* to what the target holds */
    bool is_upper; /* the product is square, and only its upper triangle is wanted */
} ko_product;

typedef struct {
    int32_t height;
    int32_t width;
    int32_t slant; /* 1 for an upper triangle, else 0 */
} ko_shape;

KO_INLINE ko_real *ko_target(const ko_product *product, int32_t i, int32_t j)
{
    ko_real *row = product->target[i];
    return ko_near(&row[product->offset + j]);
}

KO_INLINE void ko_start_tile(const ko_product *product, int32_t top, int32_t side, ko_shape shape,
                             ko_real sums[KO_TILE][KO_TILE])
{
    KO_UNROLL_WHOLE for (int32_t i = 0; i < shape.height; i++) {
        const ko_real *const target = ko_target(product, top + i, side);
        KO_UNROLL_WHOLE for (int32_t j = shape.slant * i; j < shape.width; j++) {
            sums[i][j] = product->adds ? target[j] : KO_REAL(0.0);
        }
    }
}

KO_INLINE void ko_tile(const ko_product *product, int32_t top, int32_t side, ko_shape shape)
{
    ko_real sums[KO_TILE][KO_TILE];
    ko_start_tile(product, top, side, shape, sums);
    for (int32_t k = 0; k < product->depth; k++) {
        ko_real right[KO_TILE];
        KO_UNROLL_WHOLE for (int32_t j = 0; j < shape.width; j++) {
            right[j] = product->right[side + j][k];
        }
        KO_UNROLL_WHOLE for (int32_t i = 0; i < shape.height; i++) {
            const ko_real left = product->left[top + i][k];
            KO_UNROLL_WHOLE for (int32_t j = shape.slant * i; j < shape.width; j++) {
                sums[i][j] = ko_fma(left, right[j], sums[i][j]);
            }
        }
    }
    KO_UNROLL_WHOLE for (int32_t i = 0; i < shape.height; i++) {
        ko_real *const target = ko_target(product, top + i, side);
        KO_UNROLL_WHOLE for (int32_t j = shape.slant * i; j < shape.width; j++) {
            target[j] = sums[i][j];
        }
    }
}

/* A function of its own has the registers for all its rows. */
KO_NOINLINE void ko_whole_tile(const ko_product *product, int32_t top, int32_t side)
{
    const ko_shape whole = {KO_TILE, KO_TILE, 0};
    ko_tile(product, top, side, whole);
}

/* `height` rows of the product, from column `first` on. */
KO_INLINE void ko_strip(const ko_product *product, int32_t top, int32_t first, int32_t height)
{
    const ko_shape wide = {height, KO_TILE, 0};
    const ko_shape narrow = {height, 1, 0};
    int32_t side = first;
    while ((side + KO_TILE) <= product->width) {
        if (height == KO_TILE) {
            ko_whole_tile(product, top, side);
        } else {
            ko_tile(product, top, side, wide);
        }
        side += KO_TILE;
    }
    while (side < product->width) {
        ko_tile(product, top, side, narrow);
        side++;
    }
}

KO_NOINLINE void ko_multiply(const ko_product *given)
{
    const ko_product product = *given;
    const ko_shape corner = {KO_TILE, KO_TILE, 1};
    int32_t top = 0;
    while ((top + KO_TILE) <= product.height) {
        int32_t first = 0;
        if (product.is_upper) {
            ko_tile(&product, top, top, corner);
            first = top + KO_TILE;
        }
        ko_strip(&product, top, first, KO_TILE);
        top += KO_TILE;
    }
    while (top < product.height) {
        ko_strip(&product, top, product.is_upper ? top : 0, 1);
        top++;
    }
}

#endif
