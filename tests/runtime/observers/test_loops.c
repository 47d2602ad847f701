/* A loop that Newton's method closes: from a start far from the drawn pose, and when it cannot close at all. */
#include "geared.c"

#include <string.h>

#include "check.h"

int main(void)
{
    const geared_state turned = {1.0F, 0.0F};
    const geared_inputs silence = {0.0F, false};
    geared_observer observer;
    geared_outputs out;
    geared_init(&observer, &geared_default_parameters);
    geared_reset(&observer, &turned);
    CHECK(geared_step(&observer, &silence, &out) == GEARED_CONVERGING);

    const geared_core closed = observer.core;
    observer.parameters.radius = 9.0F;
    CHECK((geared_step(&observer, &silence, &out) & GEARED_NEAR_SINGULAR) != 0U);
    CHECK(memcmp(&closed.memory[1], &observer.core.memory[1], sizeof closed.memory - sizeof *closed.memory) == 0);
    return failures;
}
