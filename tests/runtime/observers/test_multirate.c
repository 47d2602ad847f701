/* A multirate EKF with a covariance step of three steps, through a start, faults, a divergence and a key cycle. */
#include "bench.h"

static void test_it_reports_from_the_first_step_and_tracks(void)
{
    start(1.0);
    set_faults(SOUND, INVALID, SOUND);
    CHECK(run(KO_COVARIANCE_STEPS) == RIG_CONVERGING && out.height_std < KO_REAL(1.0));
    CHECK((run(1) & RIG_INVALID_SAMPLE) != 0U);
    set_faults(SOUND, SOUND, SOUND);
    run(300);
    CHECK(run(500) == RIG_OK && is_on_track() && out.height_valid);
    CHECK(fabs((double)out.height + cos((double)out.angle)) < 1e-4);
}

static void test_a_sample_is_used_in_whichever_step_it_comes(void)
{
    start_settled(1.0);
    set_faults(SPARSE, SPARSE, SILENT);
    CHECK((run(2000) & ~RIG_MISSING_SAMPLES) == 0U && is_on_track());
}

static void test_a_lost_filter_finds_its_way_back(void)
{
    start_settled(0.5);
    truth = (pendulum){-1.2, 2.0};
    for (int step = 0; step < 200 && (status & RIG_DIVERGED) == 0U; step++) {
        run(1);
    }
    CHECK((status & RIG_DIVERGED) != 0U && out.angle_rate_std < KO_REAL(0.05));
    ko_real widest = KO_REAL(0.0);
    for (int step = 0; step < 4 * KO_COVARIANCE_STEPS; step++) {
        run(1);
        widest = ko_max(widest, out.angle_rate_std);
    }
    CHECK(widest > KO_REAL(0.5)); /* the encoder sets the angle meanwhile, which must not cancel the inflation */
    run(1500);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_what_is_not_finite_is_not_kept(ko_real *value)
{
    start_settled(1.0);
    *value = (ko_real)NAN;
    CHECK((run(4 * KO_COVARIANCE_STEPS) & RIG_DIVERGED) != 0U && isfinite(out.angle + out.angle_std) && !out.angle_valid);
    observer.parameters = rig_default_parameters;
    run(600);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_one_failure_does_not_start_it_afresh(void)
{
    start_settled(1.0);
    const ko_real learned = out.drag;
    observer.core.belief.p[2][2] = (ko_real)NAN;
    CHECK((run(3 * KO_COVARIANCE_STEPS) & RIG_DIVERGED) != 0U);
    CHECK(out.drag != observer.parameters.drag_initial && fabs((double)(out.drag - learned)) < 0.05);
    run(600);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_a_sensor_without_a_finite_slope_is_set_apart(void)
{
    ko_forecast forecast;
    ko_batch joint;
    const ko_real weights[KO_SENSORS] = {KO_REAL(1.0), KO_REAL(0.0), KO_REAL(1.0)};
    const ko_real innovations[KO_SENSORS] = {KO_REAL(0.01), KO_REAL(0.0), KO_REAL(0.0)};
    const ko_real prior[KO_STATES] = {0};
    ko_real x[KO_STATES];
    start_settled(1.0);
    forecast = observer.core.multirate.forecast;
    forecast.spread[GYRO][GYRO] = forecast.spread[GYRO][ENCODER] = forecast.cross[GYRO][0] = (ko_real)INFINITY;
    ko_set_apart(&forecast);
    ko_factor_batch(&forecast, observer.core.multirate.noise, weights, &joint);
    ko_apply_batch(&forecast, &joint, innovations, prior, x);
    CHECK(isnan(forecast.spread[GYRO][GYRO]) && x[0] > KO_REAL(0.0) && x[0] < innovations[ENCODER]);
}

static void test_uncertainty_is_capped(void)
{
    start_settled(0.0);
    observer.parameters.angle_process_noise = KO_REAL(500.0);
    set_faults(SILENT, SILENT, SILENT);
    CHECK((run(5000) & (RIG_UNBOUNDED | RIG_DIVERGED)) == RIG_UNBOUNDED);
    CHECK((double)out.angle_rate_std <= 110.001);
}

static void test_what_was_learned_is_restored_in_any_step(int steps)
{
    rig_saved block;
    start_settled(1.0);
    const rig_outputs before = out;
    CHECK(rig_save(&observer, &block));
    start(0.0);
    run(steps);
    CHECK(rig_restore(&observer, &block) == RIG_RESTORED);
    run(1);
    CHECK(fabs((double)(out.drag - before.drag)) < 1e-6 && fabs((double)(out.drag_std / before.drag_std) - 1) < 0.03);
    run(400);
    CHECK(status == RIG_OK && is_on_track());
}

static void test_a_save_within_a_covariance_step_holds_a_whole_covariance(void)
{
    rig_saved first, later;
    start_settled(1.0);
    run(KO_COVARIANCE_STEPS - observer.core.multirate.step);
    const double variance = (double)observer.core.belief.p[3][3];
    CHECK(rig_save(&observer, &first) && (double)ko_from_bits(first.words[3]) == variance);
    for (int step = 1; step < KO_COVARIANCE_STEPS; step++) {
        run(1);
        CHECK(rig_save(&observer, &later));
        CHECK(later.words[3] == first.words[3] && later.words[5] == first.words[5] && later.words[6] == first.words[6]);
    }
}

static void test_settling_is_judged_by_a_whole_covariance(void)
{
    start_settled(1.0);
    run(KO_COVARIANCE_STEPS - observer.core.multirate.step);
    const double variance = (double)observer.core.belief.p[0][0];
    for (int step = 0; step < KO_COVARIANCE_STEPS; step++) {
        ko_core upset = observer.core;
        ko_unsettle(&upset);
        CHECK(fabs(2 * (double)upset.milestone[0] / variance - 1) < 1e-6);
        run(1);
    }
}

int main(void)
{
    test_it_reports_from_the_first_step_and_tracks();
    test_a_sample_is_used_in_whichever_step_it_comes();
    test_a_lost_filter_finds_its_way_back();
    test_what_is_not_finite_is_not_kept(&observer.parameters.angle_process_noise);
    test_what_is_not_finite_is_not_kept(&observer.core.belief.x[1]);
    test_one_failure_does_not_start_it_afresh();
    test_a_sensor_without_a_finite_slope_is_set_apart();
    test_uncertainty_is_capped();
    test_a_save_within_a_covariance_step_holds_a_whole_covariance();
    test_settling_is_judged_by_a_whole_covariance();
    for (int steps = 0; steps < 3 * KO_COVARIANCE_STEPS; steps++) {
        test_what_was_learned_is_restored_in_any_step(steps);
    }
    return failures;
}
