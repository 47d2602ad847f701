/* Zeros, infinities and NaN, in both precisions, against what C's own functions give. */
#include "math/ko_math.h"

#include <math.h>

#include "check.h"

static const float edges[] = {
    0.0f, -0.0f, 1.0f, -1.0f, 0.5f, -0.5f, 2.0f, -3.0f, 1e-40f, 200.0f, -200.0f, 1e30f, INFINITY, -INFINITY, NAN,
};
enum { EDGES = sizeof edges / sizeof *edges };

static bool agrees(ko_real got, double exact)
{
    const double rounded = (double)(ko_real)exact;
    if (!isfinite(rounded)) {
        return isnan(rounded) ? isnan(got) : (double)got == rounded;
    }
    return fabs((double)got - rounded) <= 2e-5 * fabs(rounded) + 1e-44; /* test_math_bounds.c tests the accuracy */
}

static void test_one_argument(ko_real x)
{
    ko_real sine, cosine;
    ko_sincos(x, &sine, &cosine);
    CHECK(isfinite(x) || (isnan(sine) && isnan(cosine)));
    CHECK(agrees(ko_atan(x), atan((double)x)));
    CHECK(agrees(ko_exp(x), exp((double)x)));
    CHECK(agrees(ko_log(x), log((double)x)));
    CHECK(agrees(ko_tanh(x), tanh((double)x)));
    CHECK(agrees(ko_sqrt(x), sqrt((double)x)));
    CHECK(agrees(ko_floor(x), floor((double)x)));
    CHECK(ko_is_finite(x) == (isfinite(x) != 0));
    CHECK(ko_is_nan(x) == (isnan(x) != 0));
}

static void test_two_arguments(ko_real x, ko_real y)
{
    CHECK(agrees(ko_atan2(y, x), atan2((double)y, (double)x)));
    if (isnan(x) || isnan(y)) {
        CHECK(KO_DOUBLE || isnan(ko_pow(x, y)));
        CHECK(agrees(ko_min(x, y), (double)x) && agrees(ko_max(x, y), (double)x));
    } else {
        CHECK(agrees(ko_pow(x, y), pow((double)x, (double)y)));
        CHECK(agrees(ko_min(x, y), fmin((double)x, (double)y)) && agrees(ko_max(x, y), fmax((double)x, (double)y)));
    }
}

static void test_rounding(void)
{
    CHECK(ko_nearest(KO_REAL(2.5)) == KO_REAL(2.0));
    CHECK(ko_nearest(KO_REAL(-3.5)) == KO_REAL(-4.0));
    CHECK((ko_nearest_bits(KO_REAL(5.4)) & 255u) == 5u);
    CHECK((ko_nearest_bits(KO_REAL(-0.6)) & 255u) == 255u);
}

/* (1 + e)(1 - e) - 1 is -e^2 if fused, and zero if not. */
static void test_only_ko_fma_fuses(void)
{
    const volatile ko_real above = KO_REAL(1.0) + KO_EPSILON, below = KO_REAL(1.0) - KO_EPSILON;
    CHECK((above * below) - KO_REAL(1.0) == KO_REAL(0.0));
#ifdef KO_UNFUSED
    CHECK(ko_fma(above, below, KO_REAL(-1.0)) == KO_REAL(0.0));
#else
    CHECK(ko_fma(above, below, KO_REAL(-1.0)) == (KO_DOUBLE ? KO_REAL(0.0) : -KO_EPSILON * KO_EPSILON));
#endif
    CHECK(ko_residual(above, below, KO_REAL(-1.0)) == (KO_DOUBLE ? KO_REAL(0.0) : -KO_EPSILON * KO_EPSILON));
}

/* 2^22 - 1 times 7.25 / 1000 is 30408.69675. */
static void test_a_fraction_keeps_its_digits(void)
{
    const ko_real head = (ko_real)0.001f;
    const ko_real found = ko_fraction(KO_REAL(4194303.0), KO_REAL(7.25), head, (ko_real)(0.001 - (double)head));
    CHECK(ko_abs(ko_less_whole(found - KO_REAL(0.69675))) < KO_REAL(1e-6));
    CHECK(ko_less_whole(KO_REAL(-4194304.5)) == KO_REAL(-0.5));
}

int main(void)
{
    for (int i = 0; i < EDGES; i++) {
        test_one_argument((ko_real)edges[i]);
        for (int j = 0; j < EDGES; j++) {
            test_two_arguments((ko_real)edges[i], (ko_real)edges[j]);
        }
    }
    test_rounding();
    test_a_fraction_keeps_its_digits();
    test_only_ko_fma_fuses();
    CHECK(ko_arithmetic_is_sound());
    return failures;
}
