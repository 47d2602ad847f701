/* Each filter through a start, every fault of a sensor, a divergence and a key cycle. */
#include "bench.h"

static void test_it_tracks_and_reports_an_output(void)
{
    start_settled(1.0);
    CHECK(run(500) == RIG_OK && is_on_track() && out.height_valid);
    CHECK(fabs((double)out.height + cos((double)out.angle)) < 1e-6);
    CHECK(fabs((double)out.height_std - fabs(sin((double)out.angle)) * (double)out.angle_std) < 1e-6);
}

static void test_the_first_usable_sample_sets_the_state(void)
{
    start(1.5);
    set_faults(SILENT, SILENT, SILENT);
    run(1);
    set_faults(INVALID, SILENT, SOUND);
    CHECK((run(2) & RIG_INVALID_SAMPLE) != 0U && fabs((double)out.angle) < 0.1);
    set_faults(SOUND, SILENT, SILENT);
    CHECK((run(1) & RIG_REJECTED_SAMPLE) == 0U && out.angle == in.encoder);
    CHECK(fabs((double)out.angle_rate - 0.1 * (double)in.encoder) < 1e-3); /* the model ties the two */
}

static void test_a_reset_starts_from_the_given_state(void)
{
    const rig_state state = {KO_REAL(0.7), KO_REAL(-1.0), KO_REAL(0.0), (ko_real)NAN};
    start_settled(1.0);
    rig_reset(&observer, &state);
    set_faults(SILENT, SILENT, SILENT);
    CHECK(run(1) == RIG_CONVERGING && out.angle == state.angle && out.angle_rate == state.angle_rate);
    CHECK(out.drag == observer.parameters.drag_initial); /* in place of what was not finite */
    CHECK((run(200), status & RIG_CONVERGING) != 0U); /* it cannot settle without a sample */
}

static void test_bad_samples_are_skipped(void)
{
    start_settled(1.0);
    torque = (double)NAN;
    CHECK(run(1) == RIG_INVALID_SAMPLE && is_on_track());
    torque = 0.0;
    set_faults(SOUND, INVALID, SOUND);
    CHECK(run(1) == RIG_INVALID_SAMPLE && is_on_track());
    set_faults(SOUND, SOUND, SOUND);
    truth.angle += 0.5;
    CHECK(run(1) == RIG_REJECTED_SAMPLE && fabs((double)out.angle - (past[0].angle - 0.5)) < 0.02);
}

static void test_a_silent_sensor_is_missed_for_good(void)
{
    start_settled(1.0);
    set_faults(SILENT, SOUND, SOUND);
    CHECK(run(2) == RIG_OK);
    CHECK(run(1) == RIG_MISSING_SAMPLES && out.encoder_fault && !out.gyro_fault);
    CHECK(out.angle_valid && is_on_track()); /* the others observe it too */
    observer.core.health[ENCODER].age = (uint32_t)INT32_MAX;
    CHECK(run(2) == RIG_MISSING_SAMPLES && observer.core.health[ENCODER].age == (uint32_t)INT32_MAX);
}

static void test_a_sensor_with_no_stated_rate_may_be_slow(void)
{
    start_settled(1.0);
    set_faults(SOUND, SPARSE, SOUND);
    run(8);
    CHECK(run(100) == RIG_OK);
}

static void test_a_frozen_sensor_is_left_out_while_the_others_move(void)
{
    start_settled(1.0);
    set_faults(FROZEN, SOUND, SOUND);
    run(100);
    CHECK((status & RIG_STUCK_SENSOR) != 0U && (status & RIG_REJECTED_SAMPLE) != 0U);
    CHECK(fabs((double)out.angle - past[0].angle) < 0.05);
}

static void test_a_steady_reading_at_rest_is_not_stuck(void)
{
    start_settled(0.0);
    in.encoder = KO_REAL(0.0);
    set_faults(FROZEN, SOUND, FROZEN);
    CHECK(run(300) == RIG_OK);
}

static void test_a_lost_filter_finds_its_way_back(fault sampling)
{
    start_settled(0.5);
    set_faults(sampling, sampling, sampling);
    run(20);
    truth = (pendulum){-1.2, 2.0};
    CHECK((run(200) & RIG_REJECTED_SAMPLE) != 0U);
    set_faults(SOUND, SOUND, SOUND);
    run(1500);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_a_step_that_is_not_finite_is_not_kept(ko_real *parameter)
{
    start_settled(1.0);
    *parameter = (ko_real)NAN;
    for (int i = 0; i < 3; i++) {
        CHECK((run(1) & RIG_DIVERGED) != 0U && isfinite(out.angle) && !out.angle_valid && !out.height_valid);
    }
    observer.parameters = rig_default_parameters;
    run(400);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_a_failed_step_does_not_spoil_later_learning(void)
{
    start_settled(1.0);
    observer.core.belief.p[0][0] = (ko_real)NAN;
    CHECK((run(1) & RIG_DIVERGED) != 0U);
    extra_drag = 0.08;
    for (int step = 0; step < 3000; step++) {
        torque = 3 * sin(0.02 * step);
        run(1);
    }
    CHECK(status == RIG_OK && fabs((double)out.drag - 0.28) < 0.03);
}

static void test_uncertainty_is_capped(void)
{
    start_settled(0.0);
    observer.parameters.angle_process_noise = KO_REAL(500.0);
    set_faults(SILENT, SILENT, SILENT);
    CHECK((run(5000) & (RIG_UNBOUNDED | RIG_DIVERGED)) == RIG_UNBOUNDED);
    CHECK((double)out.angle_rate_std <= 110.001); /* a hundred times its initial deviation and its noise */
}

static void test_leaving_the_range_is_flagged(void)
{
    start(2.5);
    CHECK((run(1) & RIG_OUT_OF_RANGE) != 0U);
}

static void test_what_was_learned_is_restored(void)
{
    rig_saved block, other;
    start_settled(1.0);
    const rig_outputs before = out;
    CHECK(rig_save(&observer, &block));
    start(0.0);
    CHECK(!rig_save(&observer, &other));
    for (int word = 0; word < 3; word++) {
        other = block;
        other.words[word]++;
        CHECK(rig_restore(&observer, &other) == (word < 2 ? RIG_FOREIGN_BLOCK : RIG_DAMAGED_BLOCK));
    }
    CHECK(rig_restore(&observer, &block) == RIG_RESTORED);
    set_faults(SILENT, SILENT, SILENT);
    run(1);
    CHECK(fabs((double)(out.drag - before.drag)) < 1e-6 && fabs((double)(out.drag_std / before.drag_std) - 1) < 0.01);
}

static void test_a_block_of_single_precision_is_restored(void)
{
    rig_saved block;
    start_settled(1.0);
    const rig_outputs before = out;
    CHECK(rig_save(&observer, &block));
    CHECK(ko_covariance_index(0, 1) == 3 && ko_covariance_index(1, 0) == 3);
    block.words[0] = 0x6B6F0002U;
    block.words[7] = ko_saved_checksum(block.words, 7);
    start(0.0);
    CHECK(rig_restore(&observer, &block) == RIG_RESTORED);
    CHECK((float)observer.core.belief.x[RIG_X_drag] == (float)before.drag);
}

static void test_an_earlier_block_gives_the_states_that_it_has(void)
{
#if KO_READS_BINARY64
    /* Another state, and then the drag: 0.25, with a variance of 2^-10. */
    rig_saved block = {{0x6B6F0001U, 7U, 0U, 0x40000000U, 0U, 0x3FF00000U, 0U, 0x3FD00000U, 0U, 0U, 0U, 0x3F500000U}};
    const ko_belief *const belief = &observer.core.belief;
    block.words[12] = ko_saved_checksum(block.words, 12);
    start(0.0);
    const ko_real bias_variance = belief->p[RIG_X_gyro_bias][RIG_X_gyro_bias];
    CHECK(rig_restore(&observer, &block) == RIG_RESTORED);
    CHECK(belief->x[RIG_X_drag] == KO_REAL(0.25) && belief->p[RIG_X_drag][RIG_X_drag] == KO_REAL(0.0009765625));
    CHECK(belief->p[RIG_X_gyro_bias][RIG_X_gyro_bias] == bias_variance);
    CHECK(ko_from_binary64(0x9999999AU, 0xBFB99999U) == KO_REAL(-0.1));
    CHECK((double)ko_from_binary64(0U, 0x01000000U) < 1e-300 && (double)ko_from_binary64(0U, 0x7F000000U) > 1e38);
#endif
}

static void test_a_block_may_have_its_bytes_reversed(void)
{
    rig_saved block;
    start_settled(0.5);
    run(300);
    CHECK(rig_save(&observer, &block));
    for (int i = 0; i < KO_SAVED_WORDS; i++) {
        block.words[i] = __builtin_bswap32(block.words[i]);
    }
    const ko_real bias = observer.core.belief.x[RIG_X_gyro_bias];
    start(0.5);
    CHECK(rig_restore(&observer, &block) == RIG_RESTORED);
    CHECK(fabs((double)(observer.core.belief.x[RIG_X_gyro_bias] / bias) - 1) < 1e-6);
}

static void test_the_checksum_is_zlib_s(void)
{
    const ko_real zeros[2] = {KO_REAL(0.0), KO_REAL(0.0)};
    CHECK(ko_checksum_word(ko_checksum_word(0U, 0x34333231U), 0x38373635U) == 0x9AE0DAAFU); /* "12345678" */
    CHECK(ko_checksum_table(0U, zeros, 2 / KO_REAL_WORDS) == 0x6522DF69U);
}

static void test_faults_in_any_mixture_leave_the_estimate_finite(void)
{
    uint32_t flags = 0U;
    for (int round = 0; round < 1500; round++) {
        if (round % 10 == 0) {
            start(2 * uniform() - 1);
            run(round % 20 == 0 ? 150 : 0);
        }
        set_faults((fault)(FAULTS * uniform()), (fault)(FAULTS * uniform()), (fault)(FAULTS * uniform()));
        flags |= run((int)(60 * uniform()) + 1);
        CHECK(isfinite(out.angle + out.angle_rate) && out.angle_std > KO_REAL(0.0));
    }
    CHECK((flags & RIG_DIVERGED) != 0U);
}

int main(void)
{
    test_it_tracks_and_reports_an_output();
    test_the_first_usable_sample_sets_the_state();
    test_a_reset_starts_from_the_given_state();
    test_bad_samples_are_skipped();
    test_a_silent_sensor_is_missed_for_good();
    test_a_sensor_with_no_stated_rate_may_be_slow();
    test_a_frozen_sensor_is_left_out_while_the_others_move();
    test_a_steady_reading_at_rest_is_not_stuck();
    test_a_lost_filter_finds_its_way_back(SOUND);
    test_a_lost_filter_finds_its_way_back(SPARSE);
    test_a_step_that_is_not_finite_is_not_kept(&observer.parameters.angle_process_noise);
    test_a_step_that_is_not_finite_is_not_kept(&observer.parameters.gyro_noise);
    test_a_failed_step_does_not_spoil_later_learning();
    test_uncertainty_is_capped();
    test_leaving_the_range_is_flagged();
    test_what_was_learned_is_restored();
    test_a_block_of_single_precision_is_restored();
    test_an_earlier_block_gives_the_states_that_it_has();
    test_a_block_may_have_its_bytes_reversed();
    test_the_checksum_is_zlib_s();
    test_faults_in_any_mixture_leave_the_estimate_finite();
    return failures;
}
