/* A crank that could go round, but whose range is less than a turn. */
#include "limited.c"

#include <math.h>

#include "check.h"

static void test_the_range_tells_the_turn(int turns)
{
    limited_observer observer;
    limited_outputs out;
    const limited_inputs in = {.encoder = (float)(0.9 + 6.283185307179586 * turns), .encoder_fresh = true};
    CHECK(limited_init(&observer, &limited_default_parameters) == LIMITED_OK);
    CHECK(limited_step(&observer, &in, &out) == LIMITED_CONVERGING && fabs((double)out.z1 - 0.9) < 1e-3);
}

int main(void)
{
    for (int turns = -2; turns <= 2; turns++) {
        test_the_range_tells_the_turn(turns);
    }
    return failures;
}
