/* Sigma points, and the moments of a function from its values at them.
 *
 * Points, and the states' rows, list the states in `ko_order`. Point 0 is the centre. Each of the others moves the
 * states from its own column of P's factor on, so the early points share the centre's first states, such as its pose.
 *
 * A function's moments are its mean and a row of KO_COLUMNS numbers, such that the covariance of two functions is the
 * dot product of their rows. The first KO_STATES are its Jacobians along the columns of P's factor, and the rest come
 * from its curvature. No weight is negative, and a covariance formed this way cannot be indefinite. The generator
 * prints ko_moments, which finds them. */
#ifndef KO_POINTS_H
#define KO_POINTS_H

#include "linalg/ko_covariance.h"

#if KO_SIMPLEX

#define KO_POINTS (KO_STATES + 2)
#define KO_COLUMNS (KO_STATES + 1)

KO_INLINE int32_t ko_column_of(int32_t index)
{
    return KO_STATES - index;
}

/* Julier's spherical simplex. Along column d of the factor, counted from 1, vertices 1 to d lie at -c and vertex d + 1
 * at d c. Points run from the last vertex to the first, and `base` gathers what the later columns add. */
KO_INLINE void ko_next_point(int32_t index, ko_real factor[][KO_POINTS], ko_real base[], ko_real point[])
{
    const int32_t column = ko_column_of(index);
    if (column >= 0) {
        const ko_real scale = ko_simplex_scales[column];
        const int32_t vertices = column + 2;
        const ko_real offset = scale * (ko_real)vertices;
        KO_INNER for (int32_t i = column; i < KO_STATES; i++) {
            const ko_real entry = factor[i][column];
            base[i] = ko_fma(-scale, entry, base[i]);
            point[i] = ko_fma(offset, entry, base[i]);
        }
    } else {
        ko_copy(point, base, KO_STATES);
    }
}

#else

#define KO_POINTS ((2 * KO_STATES) + 1)
#define KO_COLUMNS (2 * KO_STATES)

KO_INLINE int32_t ko_column_of(int32_t index)
{
    const uint32_t pair = ((uint32_t)index + 1U) / 2U;
    return KO_STATES - (int32_t)pair;
}

#if !KO_SMALL /* or the generator prints it */
/* A pair either side of the centre along each column of the factor, from the last column to the first. */
KO_INLINE void ko_next_point(int32_t index, ko_real factor[][KO_POINTS], const ko_real base[], ko_real point[])
{
    const int32_t column = ko_column_of(index);
    KO_INNER for (int32_t i = column; i < KO_STATES; i++) {
        const ko_real offset = KO_SPREAD * factor[i][column];
        point[i] = ((index % 2) == 1) ? (base[i] + offset) : (base[i] - offset);
    }
}
#endif

#endif

/* Sets `point`, if those before it have been drawn in turn with the same `base`. */
KO_INLINE void ko_draw(int32_t index, const ko_real centre[], ko_real factor[][KO_POINTS], ko_real base[],
                       ko_real point[])
{
    if (index == 0) {
        KO_INNER for (int32_t i = 0; i < KO_STATES; i++) {
            base[i] = centre[ko_order[i]];
            point[i] = base[i];
        }
    } else {
        ko_next_point(index, factor, base, point);
    }
}

/* A sensor's readings are first moved by whole periods, to lie as near as they can to that at the centre. */
KO_INLINE ko_real ko_sensor_moments(ko_real row[], ko_real period)
{
    if (period > KO_REAL(0.0)) {
        KO_INNER for (int32_t k = 1; k < KO_POINTS; k++) {
            row[k] = ko_fma(-period, ko_nearest((row[k] - row[0]) * (KO_REAL(1.0) / period)), row[k]);
        }
    }
    return ko_moments(row);
}

/* The states' means and moments after a step, from `rows` of their changes at the points. With changes, a spread far
 * smaller than the state keeps its digits. A steady state's changes are all zero, and so are their moments. */
KO_PASS void ko_step_moments(const ko_real start[], ko_real factor[][KO_POINTS], ko_real mean[],
                               ko_real rows[][KO_POINTS])
{
    KO_FIXED for (int32_t i = 0; i < KO_STATES; i++) {
        const int32_t state = ko_order[i];
        mean[state] = ko_is_steady[state] ? start[state] : (start[state] + ko_moments(rows[i]));
        ko_real *const row = ko_near(rows[i]);
        const ko_real *const own = ko_near(factor[i]);
        KO_FIXED for (int32_t k = 0; k <= i; k++) {
            row[k] += own[k];
        }
    }
}

#if !KO_SMALL /* or the generator prints it */
/* Keeps `count` functions' values at point `index`. */
KO_INLINE void ko_keep(const ko_real values[], int32_t count, int32_t index, ko_real rows[][KO_POINTS])
{
    KO_UNROLL_WHOLE for (int32_t i = 0; i < count; i++) {
        rows[i][index] = values[i];
    }
}
#endif

#endif
