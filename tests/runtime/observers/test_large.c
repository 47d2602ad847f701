/* The loops of a large filter. One sensor reads the sum of nine constants, whose deviation then has a closed form. */
#include "large.c"

#include <math.h>

#include "check.h"

int main(void)
{
    const large_inputs in = {KO_REAL(1.5), KO_REAL(0.0), true, true};
    static large_observer observer;
    large_outputs out;
    large_init(&observer, &large_default_parameters);
    for (int samples = 1; samples <= 20; samples++) {
        const double variance = 1 / (1.0 / 9 + samples / (0.03 * 0.03));
        CHECK((large_step(&observer, &in, &out) & ~LARGE_CONVERGING) == 0U);
        CHECK(fabs((double)out.total - 1.5) < 1e-3);
        CHECK(fabs((double)out.total_std / sqrt(variance) - 1) < 0.05);
    }
    return failures;
}
