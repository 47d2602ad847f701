/* The search over two angles, through faults: two pendulums, each with a gyro alone. */
#include "pair.c"

#include <string.h>

#include "check.h"
#include "pendulum.h"

static pair_observer observer;
static pair_outputs out;
static pendulum left, right;
static uint32_t seed = 1U;

typedef struct {
    double hum; /* the amplitude of a disturbance that the model lacks */
    double right_error, torque_error;
} faults;

static double uniform(void)
{
    seed = 1664525U * seed + 1013904223U;
    return seed / 4294967296.0;
}

static void start(double left_angle, double right_angle)
{
    left = (pendulum){left_angle, 0.0}, right = (pendulum){right_angle, 0.0};
    memset(&observer, 0xFF, sizeof observer);
    CHECK(pair_init(&observer, &pair_default_parameters) == PAIR_OK);
}

static bool is_near(float estimate, float std, double truth)
{
    return fabs(remainder((double)estimate - truth, 6.283185307179586)) < 5 * (double)std;
}

/* Says whether both angles end valid and right. */
static bool run(int steps, faults with)
{
    bool is_right = false;
    for (int step = 0; step < steps; step++) {
        const pair_inputs in = {
            .torque = (float)with.torque_error,
            .left_gyro = (float)(left.rate + 0.0346 * (uniform() - 0.5) + with.hum * sin(0.5 * step)),
            .right_gyro = (float)(right.rate + 0.0346 * (uniform() - 0.5) + with.right_error),
            .left_gyro_fresh = true,
            .right_gyro_fresh = true};
        pair_step(&observer, &in, &out);
        is_right = out.left_valid && out.right_valid && is_near(out.left, out.left_std, left.angle) &&
                   is_near(out.right, out.right_std, right.angle);
        swing(&left, 0.0), swing(&right, 0.0);
    }
    return is_right;
}

static void test_both_angles_are_found_through_a_fault(double error)
{
    for (int trial = 0; trial < 20; trial++) {
        start(6 * uniform() - 3, 6 * uniform() - 3);
        run((int)(100 * uniform()), (faults){.hum = 0.04});
        run(50, (faults){.hum = 0.04, .right_error = error});
        CHECK(run(2000, (faults){0}));
    }
}

static void test_a_failed_step_ends_no_search(void)
{
    start(2.0, -2.0);
    observer.parameters.left_gyro_noise = NAN;
    CHECK(!run(20, (faults){0}));
    observer.parameters = pair_default_parameters;
    CHECK(run(2000, (faults){0}));
}

static void test_a_lost_input_does_not_reopen_a_search_that_blamed_the_model(void)
{
    start(0.1, 0.1);
    CHECK(run(3000, (faults){.hum = 0.04}) && observer.search.votes >= KO_VOTES);
    const uint32_t guesses = observer.search.guesses;
    run(20, (faults){.hum = 0.04, .torque_error = (double)NAN});
    CHECK(run(500, (faults){.hum = 0.04}) && observer.search.guesses == guesses);
}

/* Its sample then counts as the worst that it could be, and not as none. */
static void test_a_rival_gains_nothing_from_a_sample_that_it_has_not_used(bool is_isolated)
{
    const ko_sample sample = {.fresh = {true, false}};
    start(0.1, 0.1);
    run(300, (faults){0});
    ko_start_rival(&observer.parameters, &observer.core, &observer.search);
    observer.search.age = KO_SKIPPED_STEPS + 1U;
    if (is_isolated) {
        observer.search.rival.health[0].flags = PAIR_FAULTY_SENSOR;
        observer.search.rival.health[0].is_routine = false;
    } else {
        observer.search.rival.health[0].variance = 0.0F; /* as after a reset */
    }
    observer.search.rival.health[0].innovation = observer.core.health[0].innovation = 0.0F;
    ko_judge_rival(&observer.core, &observer.search, &sample);
    CHECK(observer.search.lead == -KO_CLIPPED);
}

static void test_a_rival_that_leads_must_also_have_converged(float variance, bool is_taken)
{
    const ko_sample sample = {.fresh = {false, false}};
    start(0.1, 0.1);
    run(300, (faults){0});
    ko_start_rival(&observer.parameters, &observer.core, &observer.search);
    observer.search.rival = observer.core;
    observer.search.rival.belief.x[0] = 2.0F, observer.search.rival.belief.p[0][0] = variance;
    observer.search.age = 3U * KO_TRIAL_STEPS, observer.search.lead = 2.0F * KO_DECISIVE;
    ko_judge_rival(&observer.core, &observer.search, &sample);
    CHECK((observer.core.belief.x[0] == 2.0F) == is_taken);
}

static void test_innovations_to_one_side_reopen_the_probation(void)
{
    start(0.1, 0.1);
    CHECK(run(3000, (faults){0}) && observer.search.probation == 0U && observer.search.votes < KO_VOTES);
    run((int)(KO_CHECK_STEPS + KO_CHECK_SPACING - observer.core.steps % KO_CHECK_STEPS), (faults){0});
    observer.core.health[0].mean = 1000.0F;
    CHECK(!run(1, (faults){0}) && observer.search.probation == KO_PROBATION_STEPS - 1U);
}

int main(void)
{
    test_both_angles_are_found_through_a_fault(0.0);
    test_both_angles_are_found_through_a_fault(3.0);
    test_both_angles_are_found_through_a_fault((double)NAN);
    test_a_failed_step_ends_no_search();
    test_a_rival_gains_nothing_from_a_sample_that_it_has_not_used(true);
    test_a_rival_gains_nothing_from_a_sample_that_it_has_not_used(false);
    test_a_lost_input_does_not_reopen_a_search_that_blamed_the_model();
    test_a_rival_that_leads_must_also_have_converged(1.0F, false);
    test_a_rival_that_leads_must_also_have_converged(1e-6F, true);
    test_innovations_to_one_side_reopen_the_probation();
    return failures;
}
