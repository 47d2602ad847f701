/* Sigma points, and the moments of a function from its values at them.
 *
 * Point 0 is the centre. Those that share its pose come next, up to KO_FIRST_MOVED. A function's moments are its mean
 * and a row of KO_COLUMNS numbers, such that the covariance of two functions is the dot product of their rows. The
 * first KO_STATES are its slopes along the columns of P's factor, and the rest come from its curvature. No weight is
 * negative, and a covariance formed this way cannot be indefinite. */
#ifndef KO_POINTS_H
#define KO_POINTS_H

#include "ko_covariance.h"

#if KO_SIMPLEX

#define KO_POINTS (KO_STATES + 2)
#define KO_COLUMNS (KO_STATES + 1)
#define KO_FIRST_MOVED (KO_STATES - KO_POSITIONS + 1)

/* Julier's spherical simplex. Along column d of the factor, counted from 1, vertices 1 to d lie at -c and vertex d + 1
 * at d c. Points run from the last vertex to the first, and `base` gathers what the later columns add. */
KO_INLINE void ko_next_point(int32_t index, ko_real factor[KO_STATES][KO_STATES], ko_real base[], ko_real point[])
{
    const int32_t column = KO_STATES - index;
    ko_copy(point, base, KO_STATES);
    if (column >= 0) {
        const ko_real scale = ko_simplex_scales[column];
        const int32_t behind = column + 1;
        const ko_real reach = scale * (ko_real)behind;
        KO_INNER for (int32_t i = column; i < KO_STATES; i++) {
            point[i] = ko_fma(reach, factor[i][column], base[i]);
            base[i] = ko_fma(-scale, factor[i][column], base[i]);
        }
    }
}

/* `offsets` are the values less that at the centre. Returns the mean less that value. */
KO_INLINE ko_real ko_moments(const ko_real offsets[], ko_real row[])
{
    ko_real sum = offsets[KO_POINTS - 1];
    KO_OUTER for (int32_t column = 0; column < KO_STATES; column++) {
        const ko_real own = offsets[KO_STATES - column];
        const int32_t behind = column + 1;
        row[column] = (KO_POINT_WEIGHT * ko_simplex_scales[column]) * ko_fma((ko_real)behind, own, -sum);
        sum += own;
    }
    row[KO_STATES] = (KO_POINT_WEIGHT * KO_BEND_SCALE) * sum;
    return KO_POINT_WEIGHT * sum;
}

#else

#define KO_POINTS ((2 * KO_STATES) + 1)
#define KO_COLUMNS (2 * KO_STATES)
#define KO_FIRST_MOVED ((2 * (KO_STATES - KO_POSITIONS)) + 1)

/* A pair either side of the centre along each column of the factor, from the last column to the first. */
KO_INLINE void ko_next_point(int32_t index, ko_real factor[KO_STATES][KO_STATES], const ko_real base[], ko_real point[])
{
    const int32_t column = KO_STATES - ((index + 1) / 2);
    ko_copy(point, base, KO_STATES);
    KO_INNER for (int32_t i = column; i < KO_STATES; i++) {
        const ko_real reach = KO_SPREAD * factor[i][column];
        point[i] = ((index % 2) == 1) ? (base[i] + reach) : (base[i] - reach);
    }
}

/* The unscented and the central-difference transforms differ only in their constants. */
KO_INLINE ko_real ko_moments(const ko_real offsets[], ko_real row[])
{
    ko_real bends[KO_STATES];
    ko_real sum = KO_REAL(0.0);
    KO_OUTER for (int32_t column = 0; column < KO_STATES; column++) {
        const ko_real *const pair = &offsets[(2 * (KO_STATES - column)) - 1];
        row[column] = (KO_REAL(0.5) / KO_SPREAD) * (pair[0] - pair[1]);
        bends[column] = KO_BEND_SCALE * (pair[0] + pair[1]);
        sum = (column == 0) ? bends[0] : (sum + bends[column]);
    }
    const ko_real mean = (KO_POINT_WEIGHT / KO_BEND_SCALE) * sum;
    const ko_real shift = (KO_BEND_SCALE * KO_BEND_SHIFT) * mean;
    KO_OUTER for (int32_t column = 0; column < KO_STATES; column++) {
        row[KO_STATES + column] = bends[column] - shift;
    }
    return mean;
}

#endif

#endif
