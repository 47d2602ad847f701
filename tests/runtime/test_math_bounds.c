/* The error bounds that ko_math.h states, against libm in double precision.
 * The argument is the stride through the 2^32 floats: 1 tries them all, in several minutes. */
#define KO_DOUBLE 0
#include "math/ko_math.h"

#include <math.h>
#include <stdlib.h>

#include "check.h"

typedef double (*error_at)(float x);

/* Among the subnormals the spacing of floats, not the algorithm, sets the error. */
static double relative(float got, double exact)
{
    const double spacing = 0x1p-149;
    if (isnan(exact) || isnan(got)) {
        return (isnan(exact) && isnan(got)) ? 0.0 : HUGE_VAL;
    }
    if (isinf(got)) { /* an overflow counts as 2^128, the value that it stands in for */
        const double stood_for = copysign(0x1p128, (double)got);
        return (exact / stood_for >= 1.0) ? 0.0 : fabs(stood_for / exact - 1.0);
    }
    if (isinf(exact)) {
        return HUGE_VAL;
    }
    return fmax(fabs((double)got - exact) - spacing, 0.0) / fmax(fabs(exact), spacing);
}

/* A second argument that depends on every bit of the first, with a magnitude from 2^-7 to 2^9. */
static float partner(float x)
{
    const uint32_t mixed = ko_to_bits(x) * 2654435761u;
    return ko_from_bits(((mixed >> 5) + 0x3C000000u) | (mixed << 31));
}

static double sincos_error(float x)
{
    float s, c;
    ko_sincos(x, &s, &c);
    return isnan(s + c) ? HUGE_VAL : fmax(fabs((double)s - sin((double)x)), fabs((double)c - cos((double)x)));
}

static double atan2_error(float y)
{
    const float x = y * partner(y);
    return relative(ko_atan2(y, x), atan2((double)y, (double)x));
}

static double pow_error(float x)
{
    const float y = (x < 0.0f) ? rintf(partner(x)) : partner(x);
    const double growth = 1.0 + fmin(fabs((double)y * log(fabs((double)x))), 104.0);
    return isnan(x) ? 0.0 : relative(ko_pow(x, y), pow((double)x, (double)y)) / growth;
}

static double atan_error(float x) { return relative(ko_atan(x), atan((double)x)); }
static double exp_error(float x) { return relative(ko_exp(x), exp((double)x)); }
static double tanh_error(float x) { return relative(ko_tanh(x), tanh((double)x)); }
static double log_error(float x) { return relative(ko_log(x), log((double)x)); }
static double sqrt_error(float x) { return relative(ko_sqrt(x), (double)sqrtf(x)); }
static double floor_error(float x) { return relative(ko_floor(x), floor((double)x)); }
static double nearest_error(float x) { return relative(ko_nearest(x), rint((double)x)); }

static const struct {
    const char *name;
    error_at error;
    float reach;
    double bound;
} claims[] = {
#ifdef KO_UNFUSED
    {"sincos", sincos_error, 200.0f, 1.5e-7},
    {"sincos", sincos_error, 50000.0f, 0x1p-8},
#else
    {"sincos", sincos_error, 1000.0f, 1e-7},
    {"sincos", sincos_error, 50000.0f, 1.5e-7},
#endif
    {"atan", atan_error, INFINITY, 2.5e-7},
    {"atan2", atan2_error, INFINITY, 3e-7},
    {"exp", exp_error, 87.0f, 1e-7},
    {"exp", exp_error, INFINITY, 2.5e-7},
    {"tanh", tanh_error, INFINITY, 2.5e-7},
    {"log", log_error, INFINITY, 2.5e-7},
    {"pow", pow_error, INFINITY, 2.5e-7},
    {"sqrt", sqrt_error, INFINITY, 0.0},
    {"floor", floor_error, INFINITY, 0.0},
    {"nearest", nearest_error, 4194304.0f, 0.0},
};

static double worst_error(error_at error, float reach, uint32_t stride)
{
    double worst = 0.0;
    for (uint64_t bits = 0u; bits <= UINT32_MAX; bits += stride) {
        const float x = ko_from_bits((uint32_t)bits);
        if (isinf(reach) || (fabsf(x) <= reach)) {
            worst = fmax(worst, error(x));
        }
    }
    return worst;
}

int main(int argc, char **argv)
{
    const uint32_t stride = (argc > 1) ? (uint32_t)atoi(argv[1]) : 2003u;
    for (size_t i = 0u; i < sizeof claims / sizeof *claims; i++) {
        const double worst = worst_error(claims[i].error, claims[i].reach, stride);
        printf("%-8s |x| <= %-8g worst %.3g, bound %g\n", claims[i].name, (double)claims[i].reach, worst,
               claims[i].bound);
        CHECK(worst <= claims[i].bound);
    }
    return failures;
}
