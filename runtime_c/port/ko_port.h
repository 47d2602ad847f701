/* All that depends on a compiler or a chip: pragmas, attributes, built-in functions and assembly. It is the same file
 * in every bundle. Each item has a fallback in standard C99, so another compiler needs changes only to be faster. */
#ifndef KO_PORT_H
#define KO_PORT_H

#include <float.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(_M_FP_FAST)
#error "Compile the observer without -ffast-math: it relies on the order of its operations."
#endif
#if defined(__FINITE_MATH_ONLY__) && (__FINITE_MATH_ONLY__ != 0)
#error "Compile the observer without -ffinite-math-only: it must be able to detect NaN and infinity."
#endif
/* Method 16 concerns half precision alone. */
#if defined(FLT_EVAL_METHOD) && (FLT_EVAL_METHOD != 0) && (FLT_EVAL_METHOD != 16)
#error "Compile the observer without excess precision: on 32-bit x86, add -msse2 -mfpmath=sse."
#endif

/* Only ko_fma may fuse. Clang defines no macro for the parts of -ffast-math, so they are switched off here as far as
 * its version and target allow. ko_arithmetic_is_sound notices what is left, such as an explicit -ffp-contract=fast. */
#if defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma float_control(precise, on)
#pragma clang diagnostic pop
#if __clang_major__ >= 13
#pragma clang fp reassociate(off)
#endif
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off")
/* The generator has ordered the operations so that few values are alive at once. These passes would undo that. */
#pragma GCC optimize("no-schedule-insns", "no-tree-ter", "no-tree-sink", "no-tree-pre", "no-gcse", "no-code-hoisting")
/* This pass removes most of the copies that GCC makes around a multiply-add which overwrites its addend. */
#pragma GCC optimize("rename-registers")
/* An unrolled loop is quicker than the call to memset or memcpy that this would put in its place. */
#pragma GCC optimize("no-tree-loop-distribute-patterns")
/* GCC 12 may index an array in a loop from address zero, take that for a null pointer, and drop what follows:
 * GCC bug 110702. */
#pragma GCC optimize("no-delete-null-pointer-checks")
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#else
#pragma STDC FP_CONTRACT OFF
#endif

#if defined(__GNUC__)
#define KO_INLINE static inline __attribute__((always_inline, unused))
#define KO_NOINLINE static __attribute__((noinline, unused))
#define KO_FUNCTION static inline __attribute__((unused)) /* inlined or not, as the compiler sees fit */
#define KO_UNLIKELY(condition) (__builtin_expect((condition) ? 1 : 0, 0) != 0)
#else
#define KO_INLINE static inline
#define KO_NOINLINE static
#define KO_FUNCTION static inline
#define KO_UNLIKELY(condition) (condition)
#endif

/* Written before a loop, these unroll it. */
#if defined(__clang__) && defined(__OPTIMIZE__)
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#if defined(__GNUC__) && (defined(__clang__) ? (__clang_major__ >= 13) : (__GNUC__ >= 8))
#define KO_UNROLL_WHOLE _Pragma("GCC unroll 64")
#define KO_UNROLL_SOME _Pragma("GCC unroll 4")
#define KO_UNROLL_TWICE _Pragma("GCC unroll 2")
#else
#define KO_UNROLL_WHOLE
#define KO_UNROLL_SOME
#define KO_UNROLL_TWICE
#endif

/* Written before a function that a shared library exports. */
#if defined(_WIN32)
#define KO_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define KO_EXPORT __attribute__((visibility("default")))
#else
#define KO_EXPORT
#endif

/* Makes the compiler hold a pointer in a register. Arm's FPU reaches only 255 floats past a register, and GCC would
 * spend an addition on each access that lies further from the start of a large array. */
#if defined(__GNUC__) && defined(__arm__)
#define KO_HOLD_IN_REGISTER(pointer) __asm__("" : "+r"(pointer))
#else
#define KO_HOLD_IN_REGISTER(pointer) (void)(pointer)
#endif

/* The exact operations of single precision. These are built in, even in a freestanding build. */
#if defined(__GNUC__)
#define KO_SQRTF __builtin_sqrtf
#define KO_FABSF __builtin_fabsf
#define KO_COPYSIGNF __builtin_copysignf
#else
#include <math.h>
#define KO_SQRTF sqrtf
#define KO_FABSF fabsf
#define KO_COPYSIGNF copysignf
#endif

/* Each loads neighbouring floats, and returns the place after them. Arm's FPU does so in one instruction and in little
 * more than half the cycles, but compilers do not use that instruction. The two have registers of their own. */
KO_INLINE const float *ko_load_four(const float from[], float to[])
{
    const float *next = from;
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP) && !defined(__CPPCHECK__)
    register float a __asm__("s22"), b __asm__("s23"), c __asm__("s24"), d __asm__("s25");
    __asm__("vldmia %0!, {s22-s25}" : "+r"(next), "=t"(a), "=t"(b), "=t"(c), "=t"(d) : "m"(*(const float(*)[4])from));
    to[0] = a;
    to[1] = b;
    to[2] = c;
    to[3] = d;
#else
    KO_UNROLL_WHOLE for (int32_t i = 0; i < 4; i++) {
        to[i] = from[i];
    }
    next = &next[4];
#endif
    return next;
}

KO_INLINE const float *ko_load_five(const float from[], float to[])
{
    const float *next = from;
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP) && !defined(__CPPCHECK__)
    register float a __asm__("s27"), b __asm__("s28"), c __asm__("s29"), d __asm__("s30"), e __asm__("s31");
    __asm__("vldmia %0!, {s27-s31}"
            : "+r"(next), "=t"(a), "=t"(b), "=t"(c), "=t"(d), "=t"(e)
            : "m"(*(const float(*)[5])from));
    to[0] = a;
    to[1] = b;
    to[2] = c;
    to[3] = d;
    to[4] = e;
#else
    KO_UNROLL_WHOLE for (int32_t i = 0; i < 5; i++) {
        to[i] = from[i];
    }
    next = &next[5];
#endif
    return next;
}

typedef union {
    double real;
    uint64_t bits;
} ko_double_pun;

#if defined(KO_FMAF_IN_DOUBLE) || \
    (defined(__ARM_FP) && ((__ARM_FP & 8) != 0) && !defined(__ARM_FEATURE_FMA) && !defined(__aarch64__))
/* For an FPU that cannot fuse, whose library's fmaf may round twice. In double precision the product is exact, and a
 * sum that is rounded to odd then rounds to the right float (Boldo and Melquiond). */
KO_NOINLINE float ko_fmaf_in_double(float a, float b, float c)
{
    const double product = (double)a * (double)b;
    ko_double_pun sum;
    sum.real = product + (double)c;
    const double share = sum.real - product;
    const double error = (product - (sum.real - share)) + ((double)c - share);
    const double outwards = error * sum.real;
    if (outwards > 0.0) {
        sum.bits |= 1U;
    } else if (outwards < 0.0) {
        sum.bits = (sum.bits - 1U) | 1U;
    } else {
        /* it is exact, or not finite */
    }
    return (float)sum.real;
}
#define KO_FMAF ko_fmaf_in_double
#elif defined(__clang__) && defined(__GNUC__) && defined(__ELF__)
/* On bare metal, Clang's own built-in calls the library in case that sets errno. LLVM's intrinsic does not. */
extern float ko_llvm_fma(float a, float b, float c) __asm__("llvm.fma.f32");
#define KO_FMAF ko_llvm_fma
#elif defined(__GNUC__)
#define KO_FMAF __builtin_fmaf
#else
#define KO_FMAF fmaf
#endif

#if defined(__PPC__) && !defined(_ARCH_PPCSQ) && !defined(_SOFT_FLOAT) && !defined(__NO_FPRS__)
#define KO_SQRT_IN_DOUBLE
/* Most 32-bit PowerPCs have no square root. Newton's method comes within one unit of a double's last place, and the
 * root of a float is never within four of a tie, so the rounding is right. */
KO_NOINLINE float ko_sqrtf_in_double(float x)
{
    float result = x;
    if ((x > 0.0F) && (x <= FLT_MAX)) {
        const double square = (double)x;
        ko_double_pun guess;
        guess.real = square;
        guess.bits = 0x5FE6EB50C7B537A9U - (guess.bits >> 1U); /* of the inverse root, within 4 % */
        double inverse = guess.real;
        KO_UNROLL_WHOLE for (int32_t i = 0; i < 3; i++) {
            inverse *= 1.5 - ((0.5 * square) * (inverse * inverse));
        }
        const double root = square * inverse;
        result = (float)(root + ((0.5 * inverse) * (square - (root * root))));
    } else if (x < 0.0F) {
        result = (x - x) / (x - x);
    } else {
        /* zero, infinity and NaN are their own roots */
    }
    return result;
}
#endif

/* The bare instruction: the compiler's own square root keeps a call to libm beside it, to set errno. */
KO_INLINE float ko_sqrtf(float x)
{
    float root;
    (void)x; /* static analysers do not see into assembly */
#if defined(KO_SQRT_IN_DOUBLE)
    root = ko_sqrtf_in_double(x);
#elif !defined(__GNUC__)
    root = KO_SQRTF(x);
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
    root = KO_SQRTF(x);
#endif
    return root;
}

#endif
