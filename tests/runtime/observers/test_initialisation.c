/* Four things at rest: a box on a ball with accelerometers and a compass, a cart on a precise cable, and a wheel and a
 * vane whose starts the model gives. */
#include "mast.c"

#include <math.h>

#include "check.h"

enum { AX, AY, AZ, MX, MY, CABLE, CAM, ENCODER, TACHOMETER };

typedef struct {
    double heading, roll, slide, swing, wheel;
} pose;

static const double TURN = 6.283185307179586;
static mast_observer observer;
static mast_outputs out;
static pose truth;
static double offsets[KO_SENSORS];
static bool is_silent[KO_SENSORS];
static uint32_t seed = 1U;

/* Within [-1, 1), from the generator of Numerical Recipes. */
static double scatter(void)
{
    seed = 1664525U * seed + 1013904223U;
    return seed / 2147483648.0 - 1;
}

static void sense(int sensor, double value, ko_real noise, ko_real *field, bool *fresh)
{
    *field = (ko_real)(value + offsets[sensor] + (double)noise * scatter());
    *fresh = !is_silent[sensor];
}

static void run(int steps)
{
    const mast_parameters *const noise = &mast_default_parameters;
    const double side = -sin(truth.heading) * cos(truth.roll) - 2 * sin(truth.roll);
    for (int step = 0; step < steps; step++) {
        mast_inputs in;
        sense(AX, 0.0, noise->ax_noise, &in.ax, &in.ax_fresh);
        sense(AY, 10 * sin(truth.roll), noise->ay_noise, &in.ay, &in.ay_fresh);
        sense(AZ, 10 * cos(truth.roll), noise->az_noise, &in.az, &in.az_fresh);
        sense(MX, cos(truth.heading), noise->mx_noise, &in.mx, &in.mx_fresh);
        sense(MY, side, noise->my_noise, &in.my, &in.my_fresh);
        sense(CABLE, truth.slide + pow(truth.slide, 3), noise->cable_noise, &in.cable, &in.cable_fresh);
        sense(CAM, truth.swing + sin(truth.swing) / 2, noise->cam_noise, &in.cam, &in.cam_fresh);
        sense(ENCODER, fmod(truth.wheel, TURN), noise->encoder_noise, &in.encoder, &in.encoder_fresh);
        sense(TACHOMETER, 0.0, noise->tachometer_noise, &in.tachometer, &in.tachometer_fresh);
        (void)mast_step(&observer, &in, &out);
    }
}

static void mend_sensors(void)
{
    for (int j = 0; j < KO_SENSORS; j++) {
        offsets[j] = 0.0;
        is_silent[j] = false;
    }
}

static void start(double heading, double roll, double slide)
{
    truth = (pose){heading, roll, slide, 0.0, 20.0};
    mend_sensors();
    mast_init(&observer, &mast_default_parameters);
}

static bool is_on_track(void)
{
    return fabs((double)out.up - cos(truth.roll)) < 0.03 && fabs((double)out.nose - cos(truth.heading)) < 0.05 &&
           fabs((double)out.slide - truth.slide) < 1e-3 && fabs((double)out.swing - truth.swing) < 0.03 &&
           fabs((double)out.wheel - truth.wheel) < 0.01;
}

static void test_any_pose_is_found(void)
{
    for (int turn = 0; turn < 12; turn++) {
        for (int roll = 0; roll < 4; roll++) {
            start(turn * TURN / 12, roll * TURN / 4, roll * scatter());
            run(80);
            CHECK(is_on_track() && !observer.core.initialisation.is_active);
        }
    }
}

static void test_gravity_alone_turns_the_box_over(void)
{
    start(0.0, TURN / 2, 0.0);
    is_silent[MX] = is_silent[MY] = is_silent[CABLE] = true;
    run(40);
    CHECK(out.up < KO_REAL(-0.99));
}

static void test_a_wild_first_sample_leaves_no_trace(int sensor, double error)
{
    start(2.0, 1.0, 0.5);
    offsets[sensor] = error;
    run(1);
    mend_sensors();
    run(80);
    CHECK(is_on_track());
}

static void test_the_search_for_an_impossible_pose_ends(void)
{
    start(0.0, 0.0, 0.0);
    offsets[MX] = 50.0;
    run(KO_ATTEMPTS * KO_ITERATIONS_IN_ATTEMPT * (int)KO_MOST_RESTARTS);
    CHECK(observer.core.initialisation.restarts <= KO_MOST_RESTARTS && isfinite(out.up));
}

static void test_a_sensor_that_never_agrees_is_left_to_the_filter(void)
{
    start(0.0, 0.0, 0.0);
    for (int step = 0; step < 12; step++) {
        offsets[TACHOMETER] = 100.0 * step;
        run(1);
    }
    CHECK(observer.core.initialisation.awaited[TACHOMETER] == 0U);
}

static void test_a_sensor_that_falls_silent_is_not_waited_for(void)
{
    start(0.0, 0.0, 0.0);
    is_silent[CAM] = true;
    run(1);
    is_silent[TACHOMETER] = true;
    run((int)KO_CONFIRMATION_STEPS + 1);
    CHECK(observer.core.initialisation.awaited[TACHOMETER] == 0U && !observer.core.initialisation.is_pending);
}

static void test_a_jump_of_whole_turns_contradicts_the_first_sample(void)
{
    start(0.0, 0.0, 0.0);
    ko_reinitialise(&observer.core);
    run(1);
    offsets[ENCODER] = 3 * TURN;
    run(1);
    CHECK(observer.core.initialisation.awaited[ENCODER] == KO_FIRST - 1U && is_on_track());
}

static void test_a_start_that_is_known_exactly_stays(void)
{
    mast_parameters parameters = mast_default_parameters;
    parameters.ball_rx_initial_std = parameters.ball_ry_initial_std = parameters.ball_rz_initial_std = KO_REAL(0.0);
    parameters.slide_initial_std = KO_REAL(0.0);
    start(0.0, 0.0, 1.0);
    mast_init(&observer, &parameters);
    run(1);
    CHECK(observer.core.initialisation.restarts == 0U);
}

static void test_a_lost_filter_finds_the_pose_and_keeps_its_turns(void)
{
    start(0.0, 0.0, 0.0);
    run(100);
    truth = (pose){-2.5, 2.5, 2.0, 1.5, 22.5};
    ko_reinitialise(&observer.core);
    run(1);
    ko_reinitialise(&observer.core); /* which must not hold up a search that is under way */
    run(60);
    CHECK(is_on_track());
}

int main(void)
{
    test_any_pose_is_found();
    test_gravity_alone_turns_the_box_over();
    for (int sensor = 0; sensor < KO_SENSORS; sensor++) {
        test_a_wild_first_sample_leaves_no_trace(sensor, 65535.0);
        test_a_wild_first_sample_leaves_no_trace(sensor, 1e30);
    }
    test_the_search_for_an_impossible_pose_ends();
    test_a_sensor_that_never_agrees_is_left_to_the_filter();
    test_a_sensor_that_falls_silent_is_not_waited_for();
    test_a_jump_of_whole_turns_contradicts_the_first_sample();
    test_a_start_that_is_known_exactly_stays();
    test_a_lost_filter_finds_the_pose_and_keeps_its_turns();
    return failures;
}
