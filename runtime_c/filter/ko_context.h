/* What a model's kernels may read, and how the runtime's loops are compiled. */
#ifndef KO_CONTEXT_H
#define KO_CONTEXT_H

#include <stddef.h>

#include "ko_config.h"
#include "math/ko_math.h"

/* C has no empty arrays. */
#define KO_ROOM(count) (((count) > 0) ? (count) : 1)

/* A small filter is unrolled whole, so that its matrices live in registers and its patterns cost nothing.
 * A large one unrolls its inner loops, and calls the passes over a triangle, which up to a size are unrolled whole. */
#if KO_SMALL
#define KO_OUTER KO_UNROLL_WHOLE
#define KO_INNER KO_UNROLL_WHOLE
#define KO_PASS KO_INLINE
#else
#define KO_OUTER
#define KO_INNER KO_UNROLL_SOME
#define KO_PASS KO_NOINLINE
#endif
#if KO_STATES <= KO_MOST_UNROLLED
#define KO_FIXED KO_UNROLL_WHOLE
#define KO_FIXED_OR_SOME KO_UNROLL_WHOLE
#else
#define KO_FIXED
#define KO_FIXED_OR_SOME KO_UNROLL_SOME
#endif
#if KO_SENSORS <= 20
#define KO_EACH_SENSOR KO_UNROLL_WHOLE
#else
#define KO_EACH_SENSOR
#endif

/* Hooks for measuring and tracing. */
#ifndef KO_PHASE
#define KO_PHASE(phase)
#endif
#ifndef KO_TRACE_PREDICTION
#define KO_TRACE_PREDICTION(context, cache, prior, belief, next)
#endif
#ifndef KO_TRACE_POINTS
#define KO_TRACE_POINTS(context, potter, factor, rows)
#endif
#ifndef KO_TRACE_CORRECTED
#define KO_TRACE_CORRECTED(core, x)
#endif
#ifndef KO_TRACE_POSTERIOR
#define KO_TRACE_POSTERIOR(core, belief)
#endif

typedef struct {
    const ko_parameters *parameters;
    const ko_core *core;
    ko_real time;
} ko_context;

/* What the model's kernels give for one step. */
typedef struct {
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_real margins[2]; /* below zero: out of range; nearly singular */
    ko_real outputs[KO_ROOM(KO_OUTPUTS)];
    ko_real gradients[KO_ROOM(KO_OUTPUTS)][KO_STATES];
} ko_products;

/* The states with their whole turns, then the outputs. */
typedef struct {
    ko_real value[KO_ESTIMATES];
    ko_real std[KO_ESTIMATES];
} ko_estimates;

KO_INLINE uint64_t ko_clock(const ko_core *core)
{
#if KO_TIMED
    return ((uint64_t)core->wraps << 32U) | core->steps;
#else
    return core->steps;
#endif
}

KO_INLINE void ko_set_clock(ko_core *core, uint64_t steps)
{
    core->steps = (uint32_t)steps;
#if KO_TIMED
    core->wraps = (uint32_t)(steps >> 32U);
#endif
}

/* A real cannot count steps for long, so the kernels take their number in two digits. Those last for 2^44 steps. */
#define KO_CLOCK_BITS 22U
#define KO_CLOCK_RADIX 0x400000U

KO_INLINE ko_real ko_low_digit(uint64_t steps)
{
    const uint32_t digit = (uint32_t)steps & (KO_CLOCK_RADIX - 1U);
    return (ko_real)digit;
}

KO_INLINE ko_real ko_high_digit(uint64_t steps)
{
    const uint32_t digit = (uint32_t)(steps >> KO_CLOCK_BITS);
    return (ko_real)digit;
}

KO_INLINE ko_context ko_context_of(const ko_parameters *parameters, const ko_core *core)
{
    const uint64_t steps = ko_clock(core);
    ko_context context;
    context.parameters = parameters;
    context.core = core;
    context.time = ko_fma(ko_high_digit(steps), (ko_real)KO_CLOCK_RADIX, ko_low_digit(steps)) * KO_STEP;
    return context;
}

/* The same pointer, as the base of the accesses that follow it in a large array. */
KO_INLINE ko_real *ko_near(ko_real *place)
{
    ko_real *held = place;
#if !KO_SMALL
    KO_HOLD_IN_REGISTER(held);
#endif
    return held;
}

/* Loads a value that a kernel has had before, so that the compiler need not keep it meanwhile. */
KO_INLINE ko_real ko_read_again(const volatile ko_real *place)
{
    return *place;
}

KO_INLINE void ko_copy(ko_real to[], const ko_real from[], int32_t count)
{
    KO_INNER for (int32_t i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

/* For limits that are not negative. Their bits are in the order of their sizes, and integers are quicker to compare. */
KO_INLINE bool ko_is_between(ko_real x, ko_real lower, ko_real upper)
{
    return (ko_to_bits(x) - ko_to_bits(lower)) <= (ko_to_bits(upper) - ko_to_bits(lower));
}

KO_INLINE bool ko_is_no_larger(ko_real x, ko_real limit)
{
    return (ko_to_bits(x) << 1U) <= (ko_to_bits(limit) << 1U); /* which drops the sign */
}

/* A deviation, or the value's own rounding if that is more. */
KO_INLINE ko_real ko_at_least_rounding(ko_real std, ko_real value)
{
    return ko_max(std, KO_EPSILON * ko_abs(value));
}

/* A deviation together with what the tolerances add to it, in one part that is fixed and one that grows. */
KO_INLINE ko_real ko_with_tolerances(ko_real std, ko_real scale, ko_real fixed, ko_real growing)
{
    const ko_real added = (scale * scale) * ko_fma(growing, growing, fixed * fixed);
    return ko_sqrt(ko_min(ko_fma(std, std, added), KO_LARGEST));
}

/* The shortest way to a periodic reading. */
KO_INLINE ko_real ko_within(ko_real difference, ko_real period)
{
    ko_real shortest = difference;
    if (period > KO_REAL(0.0)) {
        shortest = ko_fma(-period, ko_nearest(difference * (KO_REAL(1.0) / period)), difference);
    }
    return shortest;
}

#endif
