/* The loops of a large filter. One sensor reads the sum of nine constants, whose deviation then has a closed form. */
#include "large.c"

#include <math.h>

#include "check.h"

int main(void)
{
    large_inputs in = {.sum = KO_REAL(1.5), .sum_fresh = true};
#if (KO_LINEAR > 0) && (KO_LINEAR < KO_SENSORS)
    in.shake_fresh = true;
#endif
    static large_observer observer;
    large_outputs out;
    large_init(&observer, &large_default_parameters);
    for (int samples = 1; samples <= 20; samples++) {
        const double variance = 1 / (1.0 / 9 + samples / (0.03 * 0.03));
        in.tachometer_fresh = samples != 10; /* which leaves the sum's sample without a partner */
        CHECK((large_step(&observer, &in, &out) & ~LARGE_CONVERGING) == 0U);
        CHECK(fabs((double)out.total - 1.5) < 1e-3);
        CHECK(fabs((double)out.total_std / sqrt(variance) - 1) < 0.05);
    }
    return failures;
}
