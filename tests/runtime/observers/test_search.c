/* The four-bar with one gyro has false solutions. Its plant is the truth. */
#include "four_bar.c"

#include <math.h>
#include <string.h>

#include "check.h"
#include "four_bar_plant.h"

#define TURN 6.283185307179586
#define SECOND 200

static four_bar_observer observer;
static four_bar_outputs out;
static four_bar_plant plant;
static four_bar_plant_truth truth;
static uint32_t seed = 1U;
static double hum; /* the amplitude of a disturbance that the model lacks */
static int ticks, interval;

static void start(double error)
{
    four_bar_parameters parameters = four_bar_default_parameters;
    parameters.z1_initial += (float)error;
    memset(&observer, 0xFF, sizeof observer);
    CHECK(four_bar_init(&observer, &parameters) == FOUR_BAR_OK);
    four_bar_plant_init(&plant, &four_bar_plant_default_parameters);
    hum = 0.0, ticks = 0, interval = 1;
}

static double error(void)
{
    return fabs(remainder((double)out.z1 - (double)truth.z1, TURN));
}

/* Returns the number of steps in which the angle was far off, and yet valid or fit to be saved. */
static int run(int steps)
{
    const four_bar_plant_inputs none = {0.0F};
    int misleading = 0;
    for (int step = 0; step < steps; step++, ticks++) {
        four_bar_plant_sensors exact;
        four_bar_saved block;
        four_bar_plant_read(&plant, &none, &exact, &truth);
        seed = 1664525U * seed + 1013904223U;
        const double noise = 0.0034 * (seed / 4294967296.0 - 0.5) + hum * sin(0.3 * ticks);
        const four_bar_inputs in = {exact.gyro1 + (float)noise, ticks % interval == 0};
        four_bar_step(&observer, &in, &out);
        misleading += (out.z1_valid || four_bar_save(&observer, &block)) && error() > 5 * (double)out.z1_std;
        four_bar_plant_step(&plant, &none);
    }
    return misleading;
}

static void test_it_finds_the_truth_from_any_start(int degrees, int steps_per_sample)
{
    start(degrees * TURN / 360);
    interval = steps_per_sample;
    CHECK(run(15 * SECOND) == 0);
    CHECK(out.z1_valid && error() < 0.05);
}

static void test_a_true_start_needs_no_rival(void)
{
    start(0.0);
    CHECK(run(10 * SECOND) == 0 && out.z1_valid);
    CHECK(observer.search.guesses == 0U && observer.search.probation == 0U);
}

static void test_the_search_ends_where_the_model_is_to_blame(void)
{
    start(0.0);
    hum = 0.02;
    run(60 * SECOND);
    CHECK(observer.search.guesses > 2U && observer.search.age == 0U && out.z1_valid && error() < 0.2);
}

/* The observer then starts from its first guess, wherever the crank has got to. */
static void test_a_mended_calibration_starts_a_new_search(void)
{
    int misleading = 0;
    for (int seconds = 5; seconds < 15; seconds++) {
        start(0.0);
        hum = 0.02;
        run(60 * SECOND);
        hum = 0.0;
        observer.parameters.z1_initial_std = 0.0F;
        run(seconds * SECOND);
        observer.parameters = four_bar_default_parameters;
        misleading += run(20 * SECOND);
        CHECK(out.z1_valid && error() < 0.05);
    }
    CHECK(misleading < 2 * SECOND); /* 1 % of the steps */
}

int main(void)
{
    for (int degrees = 0; degrees < 360; degrees += 10) {
        test_it_finds_the_truth_from_any_start(degrees, 1);
        test_it_finds_the_truth_from_any_start(degrees, 2);
    }
    test_a_true_start_needs_no_rival();
    test_the_search_ends_where_the_model_is_to_blame();
    test_a_mended_calibration_starts_a_new_search();
    return failures;
}
