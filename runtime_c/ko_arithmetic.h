/* Operations whose result IEEE 754 fixes, spelt so that a target with an FPU calls no library for them. */
#ifndef KO_ARITHMETIC_H
#define KO_ARITHMETIC_H

#include "ko_real.h"

#if KO_DOUBLE || !defined(__GNUC__)
#include <math.h>
#endif

#if KO_DOUBLE
#define KO_LIBM_SQRT sqrt
#define KO_LIBM_FABS fabs
#define KO_LIBM_COPYSIGN copysign
#elif defined(__GNUC__) /* built in, even in a freestanding build */
#define KO_LIBM_FMA __builtin_fmaf
#define KO_LIBM_SQRT __builtin_sqrtf
#define KO_LIBM_FABS __builtin_fabsf
#define KO_LIBM_COPYSIGN __builtin_copysignf
#else
#define KO_LIBM_FMA fmaf
#define KO_LIBM_SQRT sqrtf
#define KO_LIBM_FABS fabsf
#define KO_LIBM_COPYSIGN copysignf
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

/* a b + c: rounded once in single precision, twice in double. */
KO_INLINE ko_real ko_fma(ko_real a, ko_real b, ko_real c)
{
#if KO_DOUBLE
    return (a * b) + c;
#else
    return KO_LIBM_FMA(a, b, c);
#endif
}

/* The bare instruction: the compiler's own square root keeps a call to libm beside it, to set errno. */
KO_INLINE ko_real ko_sqrt(ko_real x)
{
    ko_real root;
    (void)x; /* static analysers do not see into assembly */
#if KO_DOUBLE || !defined(__GNUC__)
    root = KO_LIBM_SQRT(x);
#elif defined(__aarch64__)
    __asm__("fsqrt %s0, %s1" : "=w"(root) : "w"(x));
#elif defined(__ARM_FP)
    __asm__("vsqrt.f32 %0, %1" : "=t"(root) : "t"(x));
#elif defined(__riscv_fsqrt) && defined(__riscv_flen)
    __asm__("fsqrt.s %0, %1" : "=f"(root) : "f"(x));
#elif defined(__AVX__)
    __asm__("vsqrtss %1, %1, %0" : "=x"(root) : "x"(x));
#elif defined(__SSE_MATH__)
    __asm__("sqrtss %0, %0" : "=x"(root) : "0"(x));
#else
    root = KO_LIBM_SQRT(x);
#endif
    return root;
}

KO_INLINE ko_real ko_abs(ko_real x)
{
    return KO_LIBM_FABS(x);
}

KO_INLINE ko_real ko_copysign(ko_real magnitude, ko_real sign)
{
    return KO_LIBM_COPYSIGN(magnitude, sign);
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

#endif
