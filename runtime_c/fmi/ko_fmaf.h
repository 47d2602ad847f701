/* fmaf for an FMU's binary on x86-64, where the instruction cannot be assumed. A C library's version may round twice,
 * as Zig's does for a subnormal result, and the estimates would then differ from the ECU's. */
#ifndef KO_FMAF_H
#define KO_FMAF_H

#include <stdint.h>
#include <string.h>

/* A product of floats is exact in double. The sum is rounded to odd, which makes the second rounding harmless. */
float fmaf(float x, float y, float z)
{
    const double product = (double)x * (double)y;
    double sum = product + (double)z;
    const double added = sum - product;
    const double error = (product - (sum - added)) + ((double)z - added); /* Knuth's two-sum */
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    if (((error > 0.0) || (error < 0.0)) && ((bits & 1U) == 0U)) {
        bits = ((error > 0.0) == (sum > 0.0)) ? (bits + 1U) : (bits - 1U);
        memcpy(&sum, &bits, sizeof sum);
    }
    return (float)sum;
}

#endif
