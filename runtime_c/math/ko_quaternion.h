/* Vectors of three reals, and rotations as unit quaternions. */
#ifndef KO_QUATERNION_H
#define KO_QUATERNION_H

#include "math/ko_math.h"

typedef struct {
    ko_real w;
    ko_real v[3];
} ko_quaternion;

KO_INLINE ko_real ko_dot3(const ko_real a[], const ko_real b[])
{
    return ko_fma(a[0], b[0], ko_fma(a[1], b[1], a[2] * b[2]));
}

/* sum += a x b */
KO_FUNCTION void ko_add_cross(const ko_real a[], const ko_real b[], ko_real sum[])
{
    sum[0] += (a[1] * b[2]) - (a[2] * b[1]);
    sum[1] += (a[2] * b[0]) - (a[0] * b[2]);
    sum[2] += (a[0] * b[1]) - (a[1] * b[0]);
}

/* w and scale v, brought to unit length. All zeros give no rotation. */
KO_NOINLINE ko_quaternion ko_unit_quaternion(ko_real w, ko_real scale, const ko_real v[])
{
    const ko_real raised = w + KO_REAL(1.0e-12);
    const ko_real inverse = KO_REAL(1.0) / ko_sqrt(ko_fma(raised, raised, (scale * scale) * ko_dot3(v, v)));
    const ko_real factor = scale * inverse;
    const ko_quaternion q = {raised * inverse, {factor * v[0], factor * v[1], factor * v[2]}};
    return q;
}

/* First b, then a. */
KO_NOINLINE ko_quaternion ko_compose(ko_quaternion a, ko_quaternion b)
{
    ko_real v[3];
    for (int32_t i = 0; i < 3; i++) {
        v[i] = ko_fma(a.w, b.v[i], b.w * a.v[i]);
    }
    ko_add_cross(a.v, b.v, v);
    return ko_unit_quaternion((a.w * b.w) - ko_dot3(a.v, b.v), KO_REAL(1.0), v);
}

KO_NOINLINE void ko_rotate(ko_quaternion q, const ko_real vector[], ko_real turned[])
{
    ko_real twice[3] = {0};
    ko_add_cross(q.v, vector, twice);
    for (int32_t i = 0; i < 3; i++) {
        twice[i] += twice[i];
        turned[i] = ko_fma(q.w, twice[i], vector[i]);
    }
    ko_add_cross(q.v, twice, turned);
}

/* From scale times an attitude: 4 tan(angle / 4) along the axis, which is near the angle itself. */
KO_FUNCTION ko_quaternion ko_from_attitude(ko_real scale, const ko_real attitude[])
{
    const ko_real size = (scale * scale) * ko_dot3(attitude, attitude);
    return ko_unit_quaternion(KO_REAL(16.0) - size, KO_REAL(8.0) * scale, attitude);
}

/* The short way round. */
KO_FUNCTION void ko_to_attitude(ko_quaternion q, ko_real attitude[])
{
    for (int32_t i = 0; i < 3; i++) {
        attitude[i] = (ko_copysign(KO_REAL(4.0), q.w) * q.v[i]) / (KO_REAL(1.0) + ko_abs(q.w));
    }
}

#endif
