/* From WGS 84 to the east, north and up axes of an origin.
 *
 * Angles are whole numbers of 1e-7 degrees and a rest. Their differences are found in integers, and no formula takes
 * one Earth's radius from another, so an error is a few roundings of the distance from the origin. */
#ifndef KO_GEODESY_H
#define KO_GEODESY_H

#include "ko_config.h"
#include "math/ko_math.h"

#define KO_QUARTER_TURN 900000000
#define KO_HALF_TURN 1800000000
#define KO_RADIANS_PER_UNIT KO_REAL(1.745329251994329577e-9)
#define KO_EARTH_RADIUS KO_REAL(6378137.0)
#define KO_SQUARED_ECCENTRICITY KO_REAL(6.694379990141317e-3)
#define KO_SINE_TERMS (6 + (5 * KO_DOUBLE))

typedef struct {
    ko_real place[3];
    ko_real axes[3][3]; /* east, north and up at the fix */
} ko_local;

/* Within a quarter turn. The table's sine would not keep all the digits of a small angle. */
KO_FUNCTION ko_real ko_sine_of_units(ko_real units)
{
    const ko_real angle = units * KO_RADIANS_PER_UNIT;
    ko_real series = KO_REAL(1.0);
    KO_UNROLL_WHOLE for (int32_t k = KO_SINE_TERMS; k > 0; k--) {
        const int32_t divisor = (2 * k) * ((2 * k) + 1);
        series = ko_fma((angle * angle) * (KO_REAL(-1.0) / (ko_real)divisor), series, KO_REAL(1.0));
    }
    return angle * series;
}

/* By the way to the nearer pole, where it is small. */
KO_FUNCTION ko_real ko_cosine_of_latitude(int32_t whole, ko_real rest)
{
    int32_t side = 1;
    if (whole < 0) {
        side = -1;
    }
    const int32_t to_pole = KO_QUARTER_TURN - (side * whole);
    return ko_sine_of_units((ko_real)to_pole - ((ko_real)side * rest));
}

/* A sum or a difference of two longitudes, within half a turn. */
KO_FUNCTION int32_t ko_within_half_turn(int64_t units)
{
    const int64_t turn = 2 * (int64_t)KO_HALF_TURN;
    const int64_t turns = (units > KO_HALF_TURN) ? turn : ((units < -KO_HALF_TURN) ? -turn : 0);
    return (int32_t)(units - turns);
}

/* The sine, and one less the cosine, of an angle within half a turn. */
KO_FUNCTION void ko_sine_and_versine(ko_real units, ko_real *sine, ko_real *versine)
{
    const ko_real half = ko_sine_of_units(KO_REAL(0.5) * units);
    *sine = (half + half) * ko_sine_of_units(ko_fma(KO_REAL(-0.5), ko_abs(units), (ko_real)KO_QUARTER_TURN));
    *versine = (half + half) * half;
}

/* A name that ends in 0 is of the origin. */
KO_FUNCTION void ko_localise(const ko_origin *origin, const ko_fix *fix, ko_local *local)
{
    const int32_t northwards = fix->whole[0] - origin->latitude_e7;
    const int32_t eastwards = ko_within_half_turn((int64_t)fix->whole[1] - origin->longitude_e7);
    const ko_real sine0 = ko_sine_of_units((ko_real)origin->latitude_e7);
    const ko_real cosine0 = ko_cosine_of_latitude(origin->latitude_e7, KO_REAL(0.0));
    const ko_real cosine = ko_cosine_of_latitude(fix->whole[0], fix->rest[0]);
    ko_real north_sine;
    ko_real north_versine;
    ko_real east_sine;
    ko_real east_versine;
    ko_sine_and_versine((ko_real)northwards + fix->rest[0], &north_sine, &north_versine);
    ko_sine_and_versine((ko_real)eastwards + fix->rest[1], &east_sine, &east_versine);
    const ko_real more_sine = (cosine0 * north_sine) - (sine0 * north_versine);
    const ko_real sine = sine0 + more_sine;
    const ko_real drop = north_versine + ((cosine0 * cosine) * east_versine);

    local->axes[0][0] = KO_REAL(1.0) - east_versine;
    local->axes[0][1] = sine0 * east_sine;
    local->axes[0][2] = -cosine0 * east_sine;
    local->axes[1][0] = -sine * east_sine;
    local->axes[1][1] = (KO_REAL(1.0) - north_versine) - ((sine * sine0) * east_versine);
    local->axes[1][2] = ((sine * cosine0) * east_versine) - north_sine;
    local->axes[2][0] = cosine * east_sine;
    local->axes[2][1] = north_sine + ((sine0 * cosine) * east_versine);
    local->axes[2][2] = KO_REAL(1.0) - drop;

    /* A point is (N + height) up - N e^2 sin(latitude) along the Earth's axis, where N = radius / w. */
    const ko_real w0 = ko_sqrt(KO_REAL(1.0) - (KO_SQUARED_ECCENTRICITY * (sine0 * sine0)));
    const ko_real w = ko_sqrt(KO_REAL(1.0) - (KO_SQUARED_ECCENTRICITY * (sine * sine)));
    const ko_real normal = KO_EARTH_RADIUS / w;
    const ko_real more_normal = ((normal * KO_SQUARED_ECCENTRICITY) * (more_sine * (sine + sine0))) / (w0 * (w + w0));
    const ko_real more_axial = KO_SQUARED_ECCENTRICITY * ((normal * more_sine) + (more_normal * sine0));
    const ko_real reach = normal + fix->height;
    const ko_real rise = (more_normal - (sine0 * more_axial)) - (reach * drop);
    local->place[0] = reach * local->axes[2][0];
    local->place[1] = (reach * local->axes[2][1]) - (cosine0 * more_axial);
    local->place[2] = (fix->height - origin->height) + rise;
}

#endif
