/* The block-sparse rows and blocked products of a large multirate filter.
 * The deviation of a sum of constants has a closed form, and so has that of a drift that no sensor sees. */
#include "large.c"

#include <math.h>

#include "check.h"

int main(void)
{
    const large_inputs in = {KO_REAL(1.5), KO_REAL(0.0), true, true};
    const int samples = 200;
    static large_observer observer;
    large_outputs out;
    large_init(&observer, &large_default_parameters);
    for (int k = 0; k < samples + (2 * KO_COVARIANCE_STEPS); k++) {
        CHECK((large_step(&observer, &in, &out) & ~LARGE_CONVERGING) == 0U);
    }
    CHECK(fabs((double)out.total - 1.5) < 1e-3);
    CHECK(fabs((double)out.total_std / (0.03 / sqrt(samples)) - 1) < 0.05);
    const double seconds = (double)KO_STEP * (samples + KO_COVARIANCE_STEPS); /* until its covariance step began */
    CHECK(fabs((double)out.twice_std / (2 * exp(-seconds)) - 1) < 0.001);
    return failures;
}
