/* The observer `skiff` on a vehicle that turns steadily, and is pushed along its heading. */
#include "skiff.c"

#include <math.h>
#include <string.h>

#include "check.h"

static skiff_observer observer;
static skiff_inputs in;
static skiff_outputs out;
static double heading, turning, push, x, vx, vy;
static const ko_alignment *const alignment = &observer.core.initialisation.alignment;

static bool is_aligned(void)
{
    return fabs(remainder((double)out.p_angle - heading, 6.283185307179586)) < 0.1;
}

static uint32_t run(int steps)
{
    uint32_t status = 0U;
    for (int i = 0; i < steps; i++) {
        x += 0.01 * vx, vx += 0.01 * push * cos(heading), vy += 0.01 * push * sin(heading), heading += 0.01 * turning;
        in.imu_ax = (float)push, in.imu_az = 10.0F, in.imu_gz = (float)turning, in.east = (float)x;
        in.vx = (float)(vx + 2 * turning * sin(heading));
        in.vy = (float)(vy - 2 * turning * cos(heading));
        status = skiff_step(&observer, &in, &out);
    }
    return status;
}

static void start(double its_heading, double its_turning, double its_push)
{
    memset(&observer, 0xFF, sizeof observer);
    CHECK(skiff_init(&observer, &skiff_default_parameters) == SKIFF_OK);
    memset(&in, 0, sizeof in);
    in.imu_ax_fresh = in.imu_ay_fresh = in.imu_az_fresh = in.imu_gx_fresh = in.imu_gy_fresh = in.imu_gz_fresh = true;
    in.vx_fresh = in.vy_fresh = in.east_fresh = true;
    heading = its_heading, turning = its_turning, push = its_push, x = 30.0, vx = vy = 0.0;
}

int main(void)
{
    /* From any heading, with an antenna that swings faster than the hull moves. It leaves a right guess alone. */
    for (int i = 0; i < 6; i++) {
        start(i, 0.8, 1.0);
        for (int k = 0; k < 600; k++) {
            run(1);
            CHECK(!out.p_angle_valid || is_aligned());
        }
        CHECK(out.p_angle_valid && out.p_x_valid && fabs((double)out.p_x - x) < 0.5);
        CHECK(alignment->restarts == (i > 0 ? 1U : 0U));
    }

    /* At rest the heading stays unknown, for longer than a window. The rate of turn does not need it. */
    start(2.0, 0.0, 0.0);
    CHECK(run(700) == SKIFF_UNBOUNDED && !out.p_angle_valid && !out.p_x_speed_valid && out.p_angle_rate_valid);
    push = 1.0;
    CHECK(run(900) == SKIFF_OK && out.p_angle_valid && is_aligned());

    /* It stays known through a divergence, after which it is checked again. */
    push = 0.0;
    ko_diverge(&observer.parameters, &observer.core);
    CHECK(run(400) == SKIFF_OK && alignment->is_active && is_aligned());
    push = -1.0;
    run(900);
    CHECK(!alignment->is_active && alignment->restarts == 1U && is_aligned());

    /* A reset that gives the heading needs no motion, but one that leaves it out does. */
    skiff_state state = {0};
    start(2.0, 0.0, 0.0);
    state.p_angle = NAN, state.p_x = 30.0F;
    skiff_reset(&observer, &state);
    CHECK(!alignment->has_heading);
    state.p_angle = 2.0F;
    skiff_reset(&observer, &state);
    CHECK(run(300) == SKIFF_OK && is_aligned());

    /* A position is not valid before its first sample, which is not yet overdue. */
    in.east_fresh = false;
    skiff_reset(&observer, &state);
    CHECK(run(500) == SKIFF_UNBOUNDED && !out.p_x_valid && !out.east_fault && out.p_x_speed_valid);
    in.east_fresh = true;
    CHECK(run(300) == SKIFF_OK && out.p_x_valid);
    return failures;
}
