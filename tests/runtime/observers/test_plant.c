/* Plants: their motion, and each flag of their status. */
#include "rig_plant.c"

#include "check.h"
#include "geared_plant.h"
#include "pendulum.h"
#include "top_plant.h"

static void test_a_driven_pendulum(void)
{
    rig_plant plant;
    rig_plant_sensors sensors;
    rig_plant_truth truth;
    pendulum exact = {0.0, 0.0};
    rig_plant_init(&plant, &rig_plant_default_parameters);
    for (int step = 0; step < 200; step++) {
        const rig_plant_inputs in = {step == 50 ? NAN : 3.0F};
        rig_plant_read(&plant, &in, &sensors, &truth);
        CHECK(fabs((double)sensors.encoder - exact.angle) < 1e-4);
        CHECK(fabs((double)truth.height + cos(exact.angle)) < 1e-4);
        CHECK(rig_plant_step(&plant, &in) == (step == 50 ? RIG_PLANT_INVALID_SAMPLE : RIG_PLANT_OK));
        swing(&exact, 3.0);
    }
    CHECK(rig_plant_step(&plant, &(rig_plant_inputs){1e5F}) == RIG_PLANT_OUT_OF_RANGE);
    const float before = plant.core.x[1];
    CHECK(rig_plant_step(&plant, &(rig_plant_inputs){FLT_MAX}) == RIG_PLANT_DIVERGED && plant.core.x[1] == before);
}

static void test_a_loop_that_cannot_close(void)
{
    const geared_plant_inputs none = {0.0F};
    geared_plant plant;
    geared_plant_init(&plant, &geared_plant_default_parameters);
    CHECK(geared_plant_step(&plant, &none) == GEARED_PLANT_OK);
    plant.parameters.radius = 9.0F;
    CHECK(geared_plant_step(&plant, &none) == GEARED_PLANT_NEAR_SINGULAR);
}

static void test_a_top_spins_on(void)
{
    const top_plant_inputs none = {0.0F};
    top_plant_parameters upright = top_plant_default_parameters;
    top_plant plant;
    top_plant_sensors sensors;
    top_plant_truth truth;
    upright.a_initial = 0.0F;
    top_plant_init(&plant, &upright);
    for (int step = 0; step < 400; step++) {
        CHECK(top_plant_step(&plant, &none) == TOP_PLANT_OK);
    }
    top_plant_read(&plant, &none, &sensors, &truth);
    CHECK(fabsf(sensors.yaw - 6.0F) < 1e-3F);
}

int main(void)
{
    test_a_driven_pendulum();
    test_a_loop_that_cannot_close();
    test_a_top_spins_on();
    return failures;
}
