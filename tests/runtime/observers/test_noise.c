/* Noise that is learned, on a pendulum with tolerances and an accelerometer that reads its load. */
#include "tolerant.c"

#include <string.h>

#include "check.h"
#include "pendulum.h"

enum { ENCODER, GYRO, SHAKE };

/* What the observer is not told. */
typedef struct {
    double load, gust; /* torques: a constant one, and the amplitude of one at 1 Hz */
    double gyro_noise; /* beyond the declared 0.01 */
    double hum;        /* the amplitude of a vibration at the accelerometer */
    bool lacks_shake;
} surprises;

static tolerant_observer observer;
static tolerant_outputs out;
static pendulum truth;
static uint32_t status, ticks, seed = 1U;

static double noise(double std)
{
    seed = 1664525U * seed + 1013904223U;
    return 3.46 * std * (seed / 4294967296.0 - 0.5);
}

/* Returns the number of steps in which the angle was valid and far off. */
static int run(int steps, surprises with)
{
    int misleading = 0;
    for (int step = 0; step < steps; step++, ticks++) {
        const double drive = 3 * sin(0.015 * ticks), torque = drive + with.load + with.gust * sin(0.0628 * ticks);
        const tolerant_inputs in = {
            .torque = (float)drive,
            .encoder = (float)(truth.angle + noise(0.01)),
            .gyro = (float)(truth.rate + noise(0.01 + with.gyro_noise)),
            .shake = (float)(torque - 0.2 * truth.rate + noise(0.02) + with.hum * sin(0.2 * ticks)),
            .encoder_fresh = true,
            .gyro_fresh = true,
            .shake_fresh = !with.lacks_shake};
        status = tolerant_step(&observer, &in, &out);
        misleading += out.angle_valid && fabs((double)out.angle - truth.angle) > 5 * (double)out.angle_std;
        swing(&truth, torque);
    }
    return misleading;
}

static double scale(int sensor)
{
    return (double)observer.core.health[sensor].noise_scale;
}

static void start_settled(void)
{
    truth = (pendulum){0.5, 0.0}, ticks = 0U;
    memset(&observer, 0xFF, sizeof observer);
    tolerant_parameters parameters = tolerant_default_parameters;
    parameters.angle_process_noise = 0.02F, parameters.tolerance_scale = 1e-3F; /* the truth has the nominal values */
    CHECK(tolerant_init(&observer, &parameters) == TOLERANT_OK);
    CHECK(run(2000, (surprises){0}) == 0 && status == TOLERANT_OK);
    CHECK(scale(ENCODER) == 1 && scale(GYRO) == 1 && scale(SHAKE) == 1 && observer.core.process_scale < 2.0F);
}

/* Four times the deviation is 16 times the variance. */
static void test_white_innovations_raise_their_sensors_noise_while_they_last(void)
{
    start_settled();
    run(500, (surprises){.gyro_noise = 0.03});
    CHECK(run(2000, (surprises){.gyro_noise = 0.03}) == 0 && status == TOLERANT_OK);
    CHECK(fabs(scale(GYRO) - 16) < 5 && scale(ENCODER) == 1 && observer.core.process_scale < 2.0F);
    CHECK(run(6000, (surprises){0}) == 0 && scale(GYRO) < 1.5);
}

static void test_a_force_that_the_model_lacks_raises_the_process_noise_while_it_lasts(void)
{
    const surprises gusts = {.gust = 1.0, .lacks_shake = true};
    start_settled();
    run(1000, gusts);
    CHECK(run(2000, gusts) == 0 && out.angle_valid);
    CHECK(observer.core.process_scale > 16.0F && scale(ENCODER) < 2);
    CHECK(run(6000, (surprises){0}) == 0 && status == TOLERANT_OK && observer.core.process_scale < 2.0F);
}

/* No process noise would explain it, since the other sensors feel nothing. */
static void test_a_hum_is_put_down_to_the_accelerometer(void)
{
    start_settled();
    CHECK(run(3000, (surprises){.hum = 0.1}) == 0 && out.angle_valid);
    CHECK(scale(SHAKE) > 4 && scale(GYRO) == 1 && observer.core.process_scale < 16.0F);
}

static void test_a_load_that_jumps_is_not_held_against_the_sensor_that_reads_it(void)
{
    start_settled();
    CHECK(out.load_std < 0.05F);
    run(10, (surprises){.load = 1.0});
    CHECK(out.shake_fault && out.load_std > 0.3F);
    run(300, (surprises){.load = 1.0});
    CHECK(status == TOLERANT_OK && fabs((double)out.load - 1.0) < 0.05);
}

int main(void)
{
    test_white_innovations_raise_their_sensors_noise_while_they_last();
    test_a_force_that_the_model_lacks_raises_the_process_noise_while_it_lasts();
    test_a_hum_is_put_down_to_the_accelerometer();
    test_a_load_that_jumps_is_not_held_against_the_sensor_that_reads_it();
    return failures;
}
