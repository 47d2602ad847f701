/* Elementary functions. Double precision takes them from libm. Single precision builds them from IEEE 754's exact
 * operations alone, so that every platform gives the same bits. A NaN argument gives NaN. */
#ifndef KO_MATH_H
#define KO_MATH_H

#include "math/ko_arithmetic.h"
#if !KO_DOUBLE
#include "math/ko_math_fits.h"
#endif

#if KO_DOUBLE

KO_INLINE void ko_sincos(double x, double *sine, double *cosine)
{
    *sine = sin(x);
    *cosine = cos(x);
}

KO_INLINE double ko_atan(double x) { return atan(x); }
KO_INLINE double ko_atan2(double y, double x) { return atan2(y, x); }
KO_INLINE double ko_exp(double x) { return exp(x); }
KO_INLINE double ko_tanh(double x) { return tanh(x); }
KO_INLINE double ko_log(double x) { return log(x); }
KO_INLINE double ko_pow(double x, double y) { return pow(x, y); }

#else

#define KO_PI 3.14159274f
#define KO_LOG_2 0.693147182f

/* Each constant as a head and the rest. Unfused code needs a short head, whose multiples are exact (Cody and Waite). */
#ifdef KO_UNFUSED
#define KO_PI_HEAD 3.140625f
#define KO_PI_REST 9.67653585e-4f
#define KO_LOG_2_HEAD 0.693145752f
#define KO_LOG_2_REST 1.42860677e-6f
#else
#define KO_PI_HEAD KO_PI
#define KO_PI_REST (-8.74227766e-8f)
#define KO_LOG_2_HEAD KO_LOG_2
#define KO_LOG_2_REST (-1.90465421e-9f)
#endif

#define KO_FRACTION_WIDTH 23u
#define KO_FRACTION_MASK 0x007FFFFFu
#define KO_SIGN_BIT 0x80000000u
#define KO_BITS_OF_ONE 0x3F800000u
#define KO_BITS_OF_ROOT_HALF 0x3F3504F3u
#define KO_BITS_OF_INFINITY 0x7F800000u
#define KO_BITS_OF_NAN 0x7FC00000u

/* Turns the nearest table entry by the rest of the angle, to second order.
 * Absolute error: 1e-7 for |x| <= 1,000, and 1.5e-7 for |x| <= 50,000. Beyond that, where floats lie 0.2 degrees
 * apart, the result means nothing. Unfused, it is 1.5e-7 for |x| <= 200, and beyond that the spacing of floats. */
KO_INLINE void ko_sincos(float x, float *sine, float *cosine)
{
    const float half_turn = 0.5f * (float)KO_SINE_STEPS;
    const float rounded = ko_fma(x, half_turn / KO_PI, KO_ROUNDER);
    const float steps = rounded - KO_ROUNDER;
    const float rest = ko_fma(-steps, KO_PI_REST / half_turn, ko_fma(-steps, KO_PI_HEAD / half_turn, x));
    const float half_rest = 0.5f * rest;
    const float *const entry = &ko_sine_table()[ko_to_bits(rounded) & (KO_SINE_STEPS - 1u)];
    const float s = entry[0];
    const float c = entry[KO_SINE_STEPS / 4u];
    *sine = ko_fma(rest, ko_fma(-half_rest, s, c), s);
    *cosine = ko_fma(-rest, ko_fma(half_rest, c, s), c);
}

KO_INLINE float ko_atan_within_one(float x)
{
    const float square = x * x;
    return ko_fma(x * square, ko_atan_tail(square), x);
}

/* Relative error: 2.5e-7. */
KO_FUNCTION float ko_atan(float x)
{
    float angle;
    if (ko_abs(x) > 1.0f) {
        angle = ko_copysign(0.5f * KO_PI, x) - ko_atan_within_one(1.0f / x);
    } else {
        angle = ko_atan_within_one(x);
    }
    return angle;
}

/* Relative error: 3e-7. Zeros and infinities give what C's atan2 gives. */
KO_FUNCTION float ko_atan2(float y, float x)
{
    const float rise = ko_abs(y);
    const float run = ko_abs(x);
    float angle;
    if (rise < run) {
        angle = ko_atan_within_one(rise / run);
    } else if (KO_UNLIKELY(rise == run)) {
        const float diagonal = 0.25f * KO_PI;
        angle = (run > 0.0f) ? diagonal : 0.0f;
    } else {
        angle = (0.5f * KO_PI) - ko_atan_within_one(run / rise);
    }
    if ((ko_to_bits(x) & KO_SIGN_BIT) != 0u) {
        angle = KO_PI - angle;
    }
    return ko_copysign(angle, y);
}

/* Returns m and sets a power of two, such that exp x = power (1 + m), for |x| <= 87. */
KO_INLINE float ko_exp_split(float x, float *power)
{
    const float rounded = ko_fma(x, 1.0f / KO_LOG_2, KO_ROUNDER);
    const float doublings = rounded - KO_ROUNDER;
    const float rest = ko_fma(-doublings, KO_LOG_2_REST, ko_fma(-doublings, KO_LOG_2_HEAD, x));
    *power = ko_from_bits((ko_to_bits(rounded) << KO_FRACTION_WIDTH) + KO_BITS_OF_ONE);
    return ko_fma(rest * rest, ko_expm1_tail(rest), rest);
}

/* Relative error: 1e-7 for |x| <= 87, and 2.5e-7 from there to overflow and underflow. */
KO_FUNCTION float ko_exp(float x)
{
    float power;
    float result;
    if (KO_UNLIKELY(ko_abs(x) > 87.0f)) {
        /* The power of two would not fit a float, but its square root does. */
        const float excess = ko_exp_split(ko_max(ko_min(0.5f * x, 87.0f), -87.0f), &power);
        const float root = ko_fma(power, excess, power);
        result = root * root;
    } else {
        const float excess = ko_exp_split(x, &power);
        result = ko_fma(power, excess, power);
    }
    return result;
}

/* Relative error: 2.5e-7. */
KO_FUNCTION float ko_tanh(float x)
{
    float result;
    if (ko_abs(x) > 9.0f) {
        result = ko_copysign(1.0f, x);
    } else {
        float power;
        const float excess = ko_exp_split(x + x, &power);
        const float exp_less_one = ko_fma(power, excess, power - 1.0f);
        result = exp_less_one / (exp_less_one + 2.0f);
    }
    return result;
}

/* With x = 2^n m and m near 1, log x = n log 2 + 2 atanh((m - 1) / (m + 1)). n is the exponent field less bias. */
KO_INLINE float ko_log_of_normal(float x, float bias)
{
    const uint32_t shifted = ko_to_bits(x) + (KO_BITS_OF_ONE - KO_BITS_OF_ROOT_HALF);
    const uint32_t exponent = shifted >> KO_FRACTION_WIDTH;
    const float m = ko_from_bits((shifted & KO_FRACTION_MASK) + KO_BITS_OF_ROOT_HALF);
    const float ratio = (m - 1.0f) / (m + 1.0f);
    const float square = ratio * ratio;
    const float half = ko_fma(ratio * square, ko_atanh_tail(square), ratio);
    return ko_fma((float)exponent - bias, KO_LOG_2, half + half);
}

/* Relative error: 2.5e-7. */
KO_FUNCTION float ko_log(float x)
{
    const uint32_t smallest_normal = KO_FRACTION_MASK + 1u;
    float result;
    if (!KO_UNLIKELY((ko_to_bits(x) - smallest_normal) >= (KO_BITS_OF_INFINITY - smallest_normal))) {
        result = ko_log_of_normal(x, 127.0f);
    } else if (x > FLT_MAX) {
        result = x;
    } else if (x > 0.0f) {
        result = ko_log_of_normal(x * KO_WHOLE, 127.0f + (float)KO_FRACTION_WIDTH);
    } else {
        result = ko_from_bits((x == 0.0f) ? (KO_SIGN_BIT | KO_BITS_OF_INFINITY) : KO_BITS_OF_NAN);
    }
    return result;
}

/* The sign of x^y for an x with its sign bit set: NaN for a fractional power of a finite number below zero. */
KO_INLINE float ko_sign_of_power(float x, float y)
{
    float sign;
    if (ko_floor(y) == y) {
        const float half = 0.5f * y;
        sign = (ko_floor(half) == half) ? 1.0f : -1.0f;
    } else {
        sign = ((x < 0.0f) && ko_is_finite(x)) ? ko_from_bits(KO_BITS_OF_NAN) : 1.0f;
    }
    return sign;
}

/* Relative error: 2.5e-7 (1 + |y log x|). */
KO_FUNCTION float ko_pow(float x, float y)
{
    const float exponent = y * ko_log(ko_abs(x));
    float result = ko_exp(exponent);
    if (KO_UNLIKELY(ko_is_nan(exponent)) && !ko_is_nan(x) && !ko_is_nan(y)) {
        result = 1.0f; /* zero times infinity: 0^0, inf^0 and 1^inf */
    }
    return KO_UNLIKELY((ko_to_bits(x) & KO_SIGN_BIT) != 0u) ? (result * ko_sign_of_power(x, y)) : result;
}

#endif
#endif
