/* Products of large matrices. A block of the result stays in registers, so that each number loaded serves five sums.
 * A matrix is given as pointers to its rows. Every sum runs in the order of its terms, whatever block it falls in. */
#ifndef KO_BLOCKS_H
#define KO_BLOCKS_H

#include "filter/ko_context.h"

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

KO_INLINE void ko_start_block(const ko_product *product, int32_t top, int32_t side, ko_shape shape,
                             ko_real sums[KO_BLOCK][KO_BLOCK])
{
    KO_UNROLL_WHOLE for (int32_t i = 0; i < shape.height; i++) {
        const ko_real *const target = ko_target(product, top + i, side);
        KO_UNROLL_WHOLE for (int32_t j = shape.slant * i; j < shape.width; j++) {
            sums[i][j] = product->adds ? target[j] : KO_REAL(0.0);
        }
    }
}

KO_INLINE void ko_block(const ko_product *product, int32_t top, int32_t side, ko_shape shape)
{
    ko_real sums[KO_BLOCK][KO_BLOCK];
    ko_start_block(product, top, side, shape, sums);
    KO_UNROLL_TWICE for (int32_t k = 0; k < product->depth; k++) {
        ko_real right[KO_BLOCK];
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

/* Each shape has a function of its own, which then has the registers for all its rows. */
#define KO_SHAPED_BLOCK(name, height, width, slant)                                \
    KO_NOINLINE void (name)(const ko_product *product, int32_t top, int32_t side) \
    {                                                                             \
        const ko_shape shape = {(height), (width), (slant)};                      \
        ko_block(product, top, side, shape);                                       \
    }
KO_SHAPED_BLOCK(ko_whole_block, KO_BLOCK, KO_BLOCK, 0)
KO_SHAPED_BLOCK(ko_corner_block, KO_BLOCK, KO_BLOCK, 1)
KO_SHAPED_BLOCK(ko_two_columns, KO_BLOCK, 2, 0)
KO_SHAPED_BLOCK(ko_one_column, KO_BLOCK, 1, 0)
KO_SHAPED_BLOCK(ko_two_rows, 2, KO_BLOCK, 0)
KO_SHAPED_BLOCK(ko_one_row, 1, KO_BLOCK, 0)
KO_SHAPED_BLOCK(ko_one_entry, 1, 1, 0)

/* KO_BLOCK rows of the product. */
KO_INLINE void ko_strip(const ko_product *product, int32_t top)
{
    int32_t side = 0;
    if (product->is_upper) {
        ko_corner_block(product, top, top);
        side = top + KO_BLOCK;
    }
    while ((side + KO_BLOCK) <= product->width) {
        ko_whole_block(product, top, side);
        side += KO_BLOCK;
    }
    while ((side + 2) <= product->width) {
        ko_two_columns(product, top, side);
        side += 2;
    }
    if (side < product->width) {
        ko_one_column(product, top, side);
    }
}

/* The rows from `top` on, which are too few for a strip. */
KO_INLINE void ko_last_rows(const ko_product *product, int32_t top)
{
    int32_t side = product->is_upper ? top : 0;
    while ((side + KO_BLOCK) <= product->width) {
        int32_t i = top;
        while ((i + 2) <= product->height) {
            ko_two_rows(product, i, side);
            i += 2;
        }
        if (i < product->height) {
            ko_one_row(product, i, side);
        }
        side += KO_BLOCK;
    }
    for (int32_t i = top; i < product->height; i++) {
        const int32_t first = product->is_upper ? i : side;
        for (int32_t j = first; j < product->width; j++) {
            ko_one_entry(product, i, j);
        }
    }
}

KO_NOINLINE void ko_multiply(const ko_product *product)
{
    int32_t top = 0;
    while ((top + KO_BLOCK) <= product->height) {
        ko_strip(product, top);
        top += KO_BLOCK;
    }
    ko_last_rows(product, top);
}

#endif
