/* The real type, and the compiler settings that make its arithmetic the same on every platform. */
#ifndef KO_REAL_H
#define KO_REAL_H

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#ifndef KO_DOUBLE
#error "Define KO_DOUBLE as 0 or 1 before including the kinobs runtime."
#endif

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

/* An attribute that places the constant tables. */
#ifndef KO_TABLE
#define KO_TABLE
#endif

#if KO_DOUBLE
typedef double ko_real;
typedef uint64_t ko_word;
#define KO_EPSILON DBL_EPSILON
#define KO_LARGEST DBL_MAX
#else
typedef float ko_real;
typedef uint32_t ko_word;
#define KO_EPSILON FLT_EPSILON
#define KO_LARGEST FLT_MAX
#endif

#define KO_REAL(literal) ((ko_real)(literal))

#endif
