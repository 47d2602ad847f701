/* The observer `flyer` on a body that keeps one attitude, a turn about x or z, while its acceleration circles. */
#include "flyer.c"

#include <math.h>
#include <string.h>

#include "check.h"

static flyer_observer observer;
static flyer_inputs in;
static flyer_outputs out;
static double roll, heading, sway;
static int ticks;

static void sense(double x, double y, double z, float *ax, float *ay, float *az)
{
    const double along = cos(heading) * x + sin(heading) * y, across = cos(heading) * y - sin(heading) * x;
    *ax = (float)along;
    *ay = (float)(cos(roll) * across + sin(roll) * z);
    *az = (float)(cos(roll) * z - sin(roll) * across);
}

static uint32_t run(int steps)
{
    uint32_t status = 0U;
    for (int i = 0; i < steps; i++, ticks++) {
        const double t = 0.01 * ticks;
        sense(sway * cos(2 * t), sway * sin(2 * t), 10.0, &in.imu_ax, &in.imu_ay, &in.imu_az);
        sense(0.0, (double)observer.parameters.north, -1.0, &in.mx, &in.my, &in.mz);
        in.vx = (float)(sway / 2 * sin(2 * t));
        in.vy = (float)(sway / 2 * (1.0 - cos(2 * t)));
        status = flyer_step(&observer, &in, &out);
    }
    return status;
}

static void start(double its_roll, double its_heading, double its_sway, float north)
{
    flyer_parameters parameters = flyer_default_parameters;
    parameters.north = north;
    memset(&observer, 0xFF, sizeof observer);
    CHECK(flyer_init(&observer, &parameters) == FLYER_OK);
    memset(&in, 0, sizeof in);
    in.imu_ax_fresh = in.imu_ay_fresh = in.imu_az_fresh = in.imu_gx_fresh = in.imu_gy_fresh = in.imu_gz_fresh = true;
    in.vx_fresh = in.vy_fresh = in.vz_fresh = true;
    roll = its_roll, heading = its_heading, sway = its_sway, ticks = 0;
}

static bool is_aligned(void)
{
    return fabs((double)out.nose_x - cos(heading)) < 0.05 && fabs((double)out.nose_y - sin(heading)) < 0.05 &&
           fabs((double)out.up - cos(roll)) < 0.05;
}

int main(void)
{
    const ko_alignment *const alignment = &observer.core.initialisation.alignment;

    /* It leaves a filter alone that is right, whatever is missing meanwhile. */
    start(0.0, 0.0, 3.0, 1.0F);
    in.mx_fresh = in.my_fresh = in.mz_fresh = true;
    in.vz = NAN;
    run(12);
    in.vz = 0.0F, in.vy_fresh = false;
    run(2);
    in.vy_fresh = true;
    run(200);
    CHECK(!alignment->is_active && alignment->restarts == 0U && is_aligned());

    /* It is back after a divergence. */
    ko_diverge(&observer.parameters, &observer.core);
    CHECK(alignment->is_active);
    ko_diverge(&observer.parameters, &observer.core);
    run(200);
    CHECK(!alignment->is_active && is_aligned());

    /* Under a field that points straight down, only the motion shows the heading. Until then nothing is valid. */
    for (int i = 0; i < 4; i++) {
        start(i * 1.0, 3.0 - i, 4.0, 0.0F);
        in.mx_fresh = in.my_fresh = in.mz_fresh = true;
        for (int k = 0; k < 400; k++) {
            run(1);
            CHECK(i == 0 || !out.nose_x_valid || is_aligned());
        }
        CHECK(is_aligned() && out.nose_x_valid);
    }

    /* Without motion the heading stays open, and a later window finds it. */
    start(2.5, 0.0, 0.0, 0.0F);
    in.mx_fresh = in.my_fresh = in.mz_fresh = true;
    run(700);
    CHECK(alignment->is_active && out.up_valid);
    sway = 4.0, ticks = 0;
    run(900);
    CHECK(!alignment->is_active && is_aligned());

    /* A filter that is sure of a wrong tilt, and has no compass. */
    start(0.0, 0.0, 8.0, 1.0F);
    run(25);
    for (int k = 0; k < 30 && alignment->restarts == 0U; k++) {
        observer.core.belief.x[FLYER_X_p_rx] = 1.5F;
        run(1);
    }
    CHECK(alignment->restarts == 1U && (run(200), is_aligned()));

    /* And one that is sure of a wrong heading. */
    start(0.0, 0.0, 0.0, 1.0F);
    in.mx_fresh = in.my_fresh = in.mz_fresh = true;
    run(25);
    for (int k = 0; k < 30 && alignment->restarts == 0U; k++) {
        memcpy(observer.core.belief.x, alignment->x, sizeof alignment->x);
        observer.core.belief.x[FLYER_X_p_rz] = 1.5F;
        run(1);
    }
    CHECK(alignment->restarts == 1U && (run(200), is_aligned()));
    return failures;
}
