/* Operations whose result IEEE 754 fixes, spelt so that a target with an FPU calls no library for them. */
#ifndef KO_ARITHMETIC_H
#define KO_ARITHMETIC_H

#include "math/ko_real.h"

#if KO_DOUBLE
#include <math.h>
#endif

/* Every real at least this large is a whole number. */
#define KO_WHOLE (KO_REAL(1.0) / KO_EPSILON)

/* Adding this pushes a real's fraction out of the significand, and leaves the nearest integer in its low bits. */
#define KO_ROUNDER (KO_REAL(1.5) * KO_WHOLE)

typedef union {
    ko_real real;
    ko_word bits;
} ko_pun;

KO_INLINE ko_word ko_to_bits(ko_real x)
{
    ko_pun pun;
    pun.real = x;
    return pun.bits;
}

KO_INLINE ko_real ko_from_bits(ko_word bits)
{
    ko_pun pun;
    pun.bits = bits;
    return pun.real;
}

/* a b + c: rounded once in single precision, but twice in double, or with KO_UNFUSED for an FPU that cannot fuse. */
KO_INLINE ko_real ko_fma(ko_real a, ko_real b, ko_real c)
{
#if KO_DOUBLE
    return (a * b) + c;
#else
#ifdef KO_UNFUSED
    return (a * b) + c;
#else
    return KO_FMAF(a, b, c);
#endif
#endif
}

#ifdef KO_UNFUSED
/* The leading 12 bits of a float, so that the product of two is exact (Veltkamp). */
KO_INLINE ko_real ko_head(ko_real x)
{
    const ko_real scaled = KO_REAL(4097.0) * x;
    return scaled - (scaled - x);
}
#endif

/* a b + c where they nearly cancel, so that the product's rounding would show. Unfused code recovers it (Dekker). */
KO_INLINE ko_real ko_residual(ko_real a, ko_real b, ko_real c)
{
#ifdef KO_UNFUSED
    const ko_real product = a * b;
    const ko_real a_head = ko_head(a);
    const ko_real b_head = ko_head(b);
    const ko_real a_tail = a - a_head;
    const ko_real b_tail = b - b_head;
    const ko_real error = ko_fma(a_tail, b_head, ko_fma(a_head, b_tail, ko_fma(a_head, b_head, -product)));
    return (product + c) + ko_fma(a_tail, b_tail, error);
#else
    return ko_fma(a, b, c);
#endif
}

KO_INLINE ko_real ko_sqrt(ko_real x)
{
#if KO_DOUBLE
    return sqrt(x);
#else
    return ko_sqrtf(x);
#endif
}

KO_INLINE ko_real ko_abs(ko_real x)
{
#if KO_DOUBLE
    return fabs(x);
#else
    return KO_FABSF(x);
#endif
}

KO_INLINE ko_real ko_copysign(ko_real magnitude, ko_real sign)
{
#if KO_DOUBLE
    return copysign(magnitude, sign);
#else
    return KO_COPYSIGNF(magnitude, sign);
#endif
}

/* Both return a if either is NaN: put the signal first and the limit second, and a NaN stays visible. */
KO_INLINE ko_real ko_min(ko_real a, ko_real b)
{
    return (b < a) ? b : a;
}

KO_INLINE ko_real ko_max(ko_real a, ko_real b)
{
    return (b > a) ? b : a;
}

KO_INLINE bool ko_is_finite(ko_real x)
{
    return ko_abs(x) <= KO_LARGEST;
}

KO_INLINE bool ko_is_nan(ko_real x)
{
    return !(ko_abs(x) >= KO_REAL(0.0));
}

/* The nearest integer, ties to even, for |x| <= KO_WHOLE / 2. */
KO_INLINE ko_real ko_nearest(ko_real x)
{
    return (x + KO_ROUNDER) - KO_ROUNDER;
}

/* Its low 22 bits are those of ko_nearest(x) in two's complement. Unlike a cast, it is defined for every x. */
KO_INLINE uint32_t ko_nearest_bits(ko_real x)
{
    return (uint32_t)ko_to_bits(x + KO_ROUNDER);
}

/* x less a whole number near it, exactly, for any finite x. */
KO_INLINE ko_real ko_less_whole(ko_real x)
{
    const ko_real shift = ko_copysign(KO_WHOLE, x);
    return x - ((x + shift) - shift);
}

/* count scale (head + tail), less a whole number, where `count` is whole and `tail` is what `head` rounds off.
 * In single precision, each product's rounding error is recovered, so the result is as good as one from 48 bits. */
KO_INLINE ko_real ko_fraction(ko_real count, ko_real scale, ko_real head, ko_real tail)
{
    const ko_real rate = scale * head;
    const ko_real rate_error = ko_fma(scale, tail, ko_residual(scale, head, -rate));
    const ko_real part = ko_less_whole(rate);
    const ko_real product = count * part;
    return ko_less_whole(product) + ko_fma(count, rate_error, ko_residual(count, part, -product));
}

KO_INLINE ko_real ko_floor(ko_real x)
{
    ko_real whole = x;
    if (ko_abs(x) < KO_WHOLE) {
        const ko_real shift = ko_copysign(KO_WHOLE, x);
        whole = (x + shift) - shift;
        if (whole > x) {
            whole -= KO_REAL(1.0);
        }
    }
    return whole;
}

/* Whether the compiler has kept the arithmetic as written. Volatile hides the operands, and leaves it free to rewrite
 * each expression as its flags allow. */
KO_FUNCTION bool ko_arithmetic_is_sound(void)
{
    const volatile ko_real quarter = KO_REAL(0.25);
    const volatile ko_real above_one = KO_REAL(1.0) + KO_EPSILON;
    const volatile ko_real below_one = KO_REAL(1.0) - KO_EPSILON;
    const volatile ko_real five = KO_REAL(5.0);
    const volatile ko_real three = KO_REAL(3.0);
    const ko_real divisor = three;
    const volatile ko_real quotient = five / divisor;
    const volatile ko_real not_a_number = ko_from_bits(~(ko_word)0U);
    const volatile ko_real infinity = ko_from_bits(ko_to_bits(KO_LARGEST) + 1U);
    const ko_real first = above_one;
    const ko_real second = below_one;
    const ko_real times_zero = not_a_number * KO_REAL(0.0);
    const bool is_misjudged[3] = {!ko_is_nan(times_zero), ko_is_finite(not_a_number), ko_is_finite(infinity)};
    ko_word faults = ko_to_bits(ko_nearest(quarter)); /* zero, unless reassociated */
    faults |= ko_to_bits((first * second) - KO_REAL(1.0)); /* zero, unless contracted */
    faults |= ko_to_bits(five / KO_REAL(3.0)) ^ ko_to_bits(quotient); /* a reciprocal rounds otherwise */
    /* A compiler may still reassociate a multiply-add, and turn this one into the divisor times one. */
    faults |= ko_to_bits(ko_fma(divisor, KO_REAL(0.4375) * KO_EPSILON, divisor)) ^ (ko_to_bits(divisor) + 1U);
    for (int32_t i = 0; i < 3; i++) {
        faults |= (ko_word)is_misjudged[i];
    }
    return faults == 0U;
}

#endif
