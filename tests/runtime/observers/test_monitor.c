/* Isolation, validity, learning and calibration, on the pendulum with a load, beside a heater that has one sensor. */
#include "bench.h"

/* A drive that keeps the pendulum moving, well within its range. */
static uint32_t drive(int steps)
{
    uint32_t flags = 0U;
    for (int step = 0; step < steps; step++) {
        torque = 3 * sin(0.015 * ticks);
        flags |= run(1);
    }
    return flags;
}

static void start_driven(void)
{
    ticks = 0U;
    start(0.5);
    drive(1000);
    CHECK(status == RIG_OK && is_on_track());
}

static bool misleads(void)
{
    const double error = remainder((double)out.angle - past[0].angle, 6.283185307179586);
    return (out.angle_valid && fabs(error) > 5 * (double)out.angle_std) ||
           (out.angle_rate_valid && fabs((double)out.angle_rate - past[0].rate) > 5 * (double)out.angle_rate_std);
}

static void test_a_faulty_sensor_is_named_left_out_and_taken_back(int sensor, fault kind)
{
    const bool *const named[] = {&out.encoder_fault, &out.gyro_fault, &out.tachometer_fault};
    int misleading = 0;
    start_driven();
    faults[sensor] = kind;
    for (int step = 0; step < 200; step++) {
        drive(1);
        misleading += misleads();
    }
    CHECK(misleading == 0 && (status & (RIG_FAULTY_SENSOR | RIG_STUCK_SENSOR)) != 0U && out.warmth_valid);
    for (int j = 0; j <= TACHOMETER; j++) {
        CHECK(*named[j] == (j == sensor));
    }
    faults[sensor] = SOUND;
    drive(200);
    CHECK(status == RIG_OK && is_on_track() && !*named[sensor]);
}

static void test_an_offset_that_never_ends_stays_out_while_it_has_witnesses(void)
{
    start_driven();
    faults[TACHOMETER] = OFFSET;
    drive(2 * (int)KO_OFFSET_STEPS);
    CHECK((status & RIG_FAULTY_SENSOR) != 0U && out.tachometer_fault && out.angle_valid && is_on_track());
}

static void test_trials_end_before_the_count_of_steps_does(void)
{
    ko_isolation *const isolation = &observer.core.health[TACHOMETER].isolation;
    start_driven();
    faults[TACHOMETER] = OFFSET;
    drive(100);
    isolation->steps = KO_OLDEST - 200U;
    CHECK((drive(200) & RIG_CONVERGING) != 0U);
    CHECK((drive(2000) & RIG_CONVERGING) == 0U && isolation->steps == KO_OLDEST && out.tachometer_fault);
}

/* Its third sample comes long after the first trial is due. */
static void test_two_outliers_of_a_slow_sensor_start_no_trial(void)
{
    start_driven();
    observer.core.last_divergence = observer.core.steps; /* so that no offset is held against it */
    for (int sample = 0; sample < 2; sample++) {
        faults[TACHOMETER] = SILENT;
        drive(2 * (int)KO_LOST_STEPS);
        faults[TACHOMETER] = HUGE_VALUE;
        CHECK(drive(1) == RIG_REJECTED_SAMPLE);
    }
}

/* The load takes up the encoder's offset, and the other two sensors then agree with the wrong angle. */
static void test_the_end_of_a_fault_that_was_followed_is_not_held_against_the_sensor(void)
{
    int misleading = 0;
    start(0.0);
    set_faults(OFFSET, SOUND, WILD);
    CHECK((run(100) & RIG_DIVERGED) != 0U);
    faults[TACHOMETER] = SOUND;
    run(400);
    CHECK(out.angle_valid && fabs((double)out.angle - 0.3) < 0.02);
    faults[ENCODER] = SOUND;
    run((int)KO_FEW_SAMPLES);
    for (int step = 0; step < 1500; step++) {
        drive(1);
        misleading += misleads();
    }
    CHECK(misleading == 0 && !out.encoder_fault && is_on_track());
}

static void test_growth_is_measured_from_the_settled_deviation(void)
{
    start_driven();
    faults[TACHOMETER] = SILENT;
    ko_inflate(&observer.parameters, &observer.core);
    drive(500);
    CHECK(status == RIG_MISSING_SAMPLES && out.angle_rate_valid);
    const ko_real settled = out.angle_rate_std;
    faults[GYRO] = SILENT;
    drive(100);
    CHECK(out.angle_rate_std > KO_REAL(3.0) * settled && !out.angle_rate_valid);
}

static void test_a_lost_sensor_costs_only_what_depends_on_it(void)
{
    start_driven();
    faults[THERMOMETER] = SILENT;
    drive(10);
    CHECK(status == RIG_MISSING_SAMPLES && out.thermometer_fault && !out.warmth_valid && out.angle_valid);
}

static void test_an_estimate_with_a_limit_is_held_to_that_alone(void)
{
    start_driven();
    set_faults(SILENT, SILENT, SILENT);
    drive(50);
    CHECK(!out.angle_valid && out.height_valid && out.warmth_valid);
    drive(300);
    set_faults(SOUND, SOUND, SOUND);
    CHECK((drive(2) & RIG_CONVERGING) != 0U); /* it was linearised about a vague angle */
    drive(200);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_an_input_is_held_and_then_lost(void)
{
    rig_saved block;
    start_driven();
    in.heat = (ko_real)NAN;
    CHECK(drive(10) == RIG_INVALID_SAMPLE && out.warmth_valid && !out.heat_fault);
    CHECK(drive(1) == (RIG_INVALID_SAMPLE | RIG_LOST_INPUT) && out.heat_fault && !out.torque_fault);
    CHECK(!out.warmth_valid && out.angle_valid && !rig_save(&observer, &block));
    const ko_real learned = out.drag;
    observer.core.input_ages[1] = (uint32_t)INT32_MAX;
    drive(100);
    CHECK(out.heat_fault && observer.core.input_ages[1] == (uint32_t)INT32_MAX && out.drag == learned);
    in.heat = KO_REAL(0.0);
    CHECK(drive(1) == RIG_CONVERGING && !out.heat_fault);
    drive(300);
    CHECK(status == RIG_OK && rig_save(&observer, &block));
}

static void test_a_lost_drive_leaves_the_heater_valid(void)
{
    start_settled(0.5);
    torque = (double)NAN;
    run(20);
    CHECK(out.torque_fault && !out.heat_fault && !out.angle_valid && !out.height_valid && out.warmth_valid);
}

static void test_a_bad_setting_is_flagged_until_it_is_mended(ko_real noise)
{
    rig_saved block;
    start_driven();
    observer.parameters.tachometer_noise = noise;
    drive((int)KO_CHECK_STEPS);
    CHECK((status & RIG_BAD_CALIBRATION) != 0U && !out.angle_valid && !out.warmth_valid);
    CHECK(!rig_save(&observer, &block));
    const rig_parameters bad = observer.parameters;
    observer.parameters = rig_default_parameters;
    drive((int)KO_CHECK_STEPS);
    CHECK((status & (RIG_BAD_CALIBRATION | RIG_CONVERGING)) == RIG_CONVERGING);
    drive(300);
    CHECK(status == RIG_OK && is_on_track());
    CHECK(rig_init(&observer, &bad) == RIG_BAD_CALIBRATION && (drive(1) & RIG_BAD_CALIBRATION) != 0U);
}

/* The two halves of the parameters are checked in different steps. */
static void test_each_parameter_is_checked_in_its_turn(void)
{
    for (size_t k = 0U; k < sizeof observer.parameters / sizeof(ko_real); k++) {
        start(0.5);
        drive(1);
        ((ko_real *)&observer.parameters)[k] = (ko_real)NAN;
        drive((int)KO_CHECK_STEPS);
        CHECK((status & RIG_BAD_CALIBRATION) != 0U);
    }
    rig_parameters parameters = rig_default_parameters;
    parameters.angle_process_noise = -KO_REAL(0.0);
    CHECK(rig_init(&observer, &parameters) == RIG_OK);
    parameters.angle_process_noise = -KO_EPSILON;
    CHECK(rig_init(&observer, &parameters) == RIG_BAD_CALIBRATION);
}

/* Gives the encoder one value several times, with its prediction agreeing. Bit k says that sample k was used. */
static uint32_t hold_count(double value, int samples, ko_real variance)
{
    uint32_t used = 0U;
    for (int k = 0; k < samples; k++) {
        const uint32_t flags = ko_judge(&observer.parameters, &observer.core, ENCODER, (ko_real)value, KO_REAL(0.0),
                                        variance, KO_REAL(1e-4));
        used |= ((flags & KO_SKIPPED) == 0U) ? (1U << k) : 0U;
    }
    return used;
}

static void test_a_coarse_sensor_is_used_halfway_through_each_count(void)
{
    const ko_real sure = KO_REAL(1.1e-4), vague = KO_REAL(1e-3);
    start(0.0);
    CHECK(hold_count(0.0, 9, sure) == 0x3U && hold_count(0.03, 9, sure) == 0x3U); /* one step shows no pace */
    CHECK(hold_count(0.06, 9, sure) == 0x10U && hold_count(0.09, 3, sure) == 0U);
    CHECK(hold_count(0.12, 9, sure) == 0x3U); /* it has sped up, and the last count went unused */
    CHECK(hold_count(0.15, 9, vague) == 0x1FFU);
    CHECK(hold_count(0.25, 9, sure) == 0x3U && hold_count(0.35, 9, sure) == 0x3U); /* too far for one count */
    observer.core.health[ENCODER].stuck.repeats = KO_MOST_REPEATS;
    CHECK(hold_count(0.35, 1, sure) == 0U && observer.core.health[ENCODER].stuck.repeats == KO_MOST_REPEATS);
}

static void test_unsound_arithmetic_cannot_be_mended(void)
{
    start(0.5);
    observer.core.is_sound = false; /* as rig_init would have found it */
    observer.core.faults = RIG_BAD_CALIBRATION;
    drive(300);
    CHECK(status == RIG_BAD_CALIBRATION && !out.angle_valid);
}

/* With R a million times larger, one sample leaves the prior's deviation of 0.1 rad as it was. */
static void test_a_soft_start_follows_a_reset_and_not_the_clock(void)
{
    start_driven();
    const rig_state state = {.angle = (ko_real)truth.angle, .angle_rate = (ko_real)truth.rate, .drag = KO_REAL(0.2)};
    rig_reset(&observer, &state);
    drive(1);
    CHECK(fabs((double)out.angle_std - 0.1) < 1e-3);
    drive(500);
    observer.core.steps = UINT32_MAX - 2U;
    for (int step = 0; step < 30; step++) {
        CHECK(drive(1) == RIG_OK && out.angle_rate_std < KO_REAL(0.02));
    }
}

static void test_a_parameter_stays_in_its_range_and_says_so(double drag, ko_real limit)
{
    rig_saved block;
    int at_limit = 0;
    start(0.5);
    extra_drag = drag - 0.2;
    for (int step = 0; step < 3000; step++) {
        drive(1);
        CHECK(out.drag >= KO_REAL(0.1) && out.drag <= KO_REAL(0.4));
        if (out.drag == limit && (status & RIG_CONVERGING) == 0U) {
            CHECK((status & RIG_PARAMETER_LIMIT) != 0U && !rig_save(&observer, &block));
            at_limit++;
        }
    }
    CHECK(at_limit > 100 && !out.drag_valid && out.warmth_valid);
}

static void test_a_parameter_at_rest_keeps_its_prior(void)
{
    start(0.0);
    run(20000);
    CHECK(status == RIG_OK && fabs((double)out.drag - 0.2) < 0.005 && out.drag_std > KO_REAL(0.049));
}

static void test_a_load_that_jumps_is_followed(void)
{
    start_driven();
    drive(3000);
    CHECK(out.load_std < KO_REAL(0.05));
    load = 1.0;
    drive(200);
    CHECK(fabs((double)out.load - 1.0) < 0.15);
}

static void test_a_parameter_far_from_its_prior_is_not_valid(void)
{
    start(0.3);
    load = 3.5;
    drive(2000);
    CHECK(status == RIG_PARAMETER_LIMIT && fabs((double)out.load - 3.5) < 0.2 && !out.load_valid && out.angle_valid);
    faults[ENCODER] = SILENT; /* the others cannot tell such a load from a wrong angle */
    drive(10);
    CHECK(!out.angle_valid && out.warmth_valid);
}

static void test_a_parameter_far_from_its_prior_returns_there_when_the_filter_diverges(void)
{
    start(0.3);
    load = 3.5;
    drive(2000);
    truth.angle += 0.5, truth.rate += 2.0;
    for (int step = 0; step < 200 && (status & RIG_DIVERGED) == 0U; step++) {
        drive(1);
    }
    drive(1);
    CHECK(out.load == KO_REAL(0.0));
    drive(2000);
    CHECK(status == RIG_PARAMETER_LIMIT && fabs((double)out.load - 3.5) < 0.2 && is_on_track());
}

static void test_a_load_is_not_saved(void)
{
    rig_saved block;
    start(0.5);
    load = 0.8, extra_drag = 0.08;
    drive(3000);
    const rig_outputs before = out;
    CHECK(fabs((double)out.load - 0.8) < 0.1 && rig_save(&observer, &block));
    start(0.0);
    CHECK(rig_restore(&observer, &block) == RIG_RESTORED);
    run(1);
    CHECK(out.load == KO_REAL(0.0) && fabs((double)out.load_std - 0.5) < 1e-3 && out.drag == before.drag);
}

static void test_it_comes_back_from_faults_in_any_mixture(void)
{
    int recovered = 0;
    for (int trial = 0; trial < 300; trial++) {
        seed = 2654435761U * (uint32_t)trial;
        start(trial % 3 == 0 ? 0.0 : 2 * uniform() - 1);
        run(trial % 4 == 0 ? 0 : 200);
        for (int change = 0; change < 8; change++) {
            faults[(int)(KO_SENSORS * uniform())] = uniform() < 0.3 ? SOUND : (fault)(FAULTS * uniform());
            truth.rate += uniform() < 0.1 ? 2 * uniform() - 1 : 0.0;
            run((int)(150 * uniform() * uniform()) + 1);
            CHECK(isfinite(out.angle + out.angle_rate + out.warmth) && out.angle_std > KO_REAL(0.0));
        }
        memset(faults, 0, sizeof faults);
        for (int waited = 0; waited < 30 && !(drive(100) == RIG_OK && is_on_track()); waited++) {
            /* an offset may be held for KO_OFFSET_STEPS */
        }
        CHECK(!misleads());
        recovered += status == RIG_OK && is_on_track();
    }
    CHECK(recovered > 280); /* the rest stay flagged, most because they have lost a turn and are out of range */
}

int main(void)
{
    for (int sensor = ENCODER; sensor <= TACHOMETER; sensor++) {
        test_a_faulty_sensor_is_named_left_out_and_taken_back(sensor, OFFSET);
    }
    test_a_faulty_sensor_is_named_left_out_and_taken_back(ENCODER, ZERO);
    test_a_faulty_sensor_is_named_left_out_and_taken_back(GYRO, ZERO);
    test_an_offset_that_never_ends_stays_out_while_it_has_witnesses();
    test_trials_end_before_the_count_of_steps_does();
    test_two_outliers_of_a_slow_sensor_start_no_trial();
    test_the_end_of_a_fault_that_was_followed_is_not_held_against_the_sensor();
    test_growth_is_measured_from_the_settled_deviation();
    test_a_lost_sensor_costs_only_what_depends_on_it();
    test_an_estimate_with_a_limit_is_held_to_that_alone();
    test_an_input_is_held_and_then_lost();
    test_a_lost_drive_leaves_the_heater_valid();
    test_a_bad_setting_is_flagged_until_it_is_mended(KO_REAL(0.0));
    test_a_bad_setting_is_flagged_until_it_is_mended((ko_real)NAN);
    test_a_bad_setting_is_flagged_until_it_is_mended((ko_real)INFINITY);
    test_each_parameter_is_checked_in_its_turn();
    test_a_coarse_sensor_is_used_halfway_through_each_count();
    test_unsound_arithmetic_cannot_be_mended();
    test_a_soft_start_follows_a_reset_and_not_the_clock();
    test_a_parameter_stays_in_its_range_and_says_so(0.0, KO_REAL(0.1));
    test_a_parameter_stays_in_its_range_and_says_so(0.6, KO_REAL(0.4));
    test_a_parameter_at_rest_keeps_its_prior();
    test_a_load_that_jumps_is_followed();
    test_a_parameter_far_from_its_prior_is_not_valid();
    test_a_parameter_far_from_its_prior_returns_there_when_the_filter_diverges();
    test_a_load_is_not_saved();
    test_it_comes_back_from_faults_in_any_mixture();
    return failures;
}
