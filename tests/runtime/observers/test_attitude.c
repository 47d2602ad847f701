/* A top that spins about the vertical passes half a turn again and again, and its attitude is restated each time. */
#include "top.c"

#include <math.h>

#include "check.h"

int main(void)
{
    const top_state upright = {0.0F, 0.0F, 0.0F, 0.0F, 6.0F, 0.0F};
    top_observer observer;
    top_outputs out;
    top_init(&observer, &top_default_parameters);
    top_reset(&observer, &upright);
    for (int step = 0; step < 400; step++) {
        const float ripple = (step % 2 == 0) ? 1e-4F : -1e-4F;
        const top_inputs in = {ripple, 6.0F + ripple, true, true};
        CHECK((top_step(&observer, &in, &out) & ~TOP_CONVERGING) == 0U);
        /* The attitude is 4 tan(angle / 4) along the axis. */
        CHECK(fabs(remainder(4 * atan((double)out.b / 4) - 0.06 * step, 6.283185307179586)) < 0.01);
        CHECK(fabsf(out.b) < 5.0F && out.b_std < 0.1F);
    }
    return failures;
}
