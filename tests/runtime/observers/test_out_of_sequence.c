/* The encoder is three steps late and may bring an age, and the tachometer is up to one step late. Taken as on
 * time, they would be far off. */
#include "bench.h"

static void age_encoder(int steps)
{
    lateness[ENCODER] = 3 + steps;
    in.encoder_age = KO_REAL(0.01) * (ko_real)steps;
    lateness[TACHOMETER] = (steps % 2 == 0) ? 1 : 0;
    in.tachometer_age = KO_REAL(0.01) * (ko_real)lateness[TACHOMETER];
}

static void start_late(void)
{
    start(1.0);
    for (int i = 0; i <= LONGEST_DELAY; i++) {
        past[i] = truth;
    }
    age_encoder(0);
    run(300);
    CHECK(run(200) == RIG_OK && is_on_track());
}

static void test_ages(void)
{
    for (int i = 0; i < 300; i++) {
        age_encoder((int)(uniform() * 42.0) - 1);
        CHECK(run(1) == RIG_OK && is_on_track());
    }
    const ko_real impossible[][2] = {{KO_REAL(-0.02), 0}, {KO_REAL(0.42), 0}, {0, KO_REAL(-1.0)}, {0, KO_REAL(1e20)}};
    for (int i = 0; i < 4; i++) {
        in.encoder_age = impossible[i][0];
        in.encoder_accuracy = impossible[i][1];
        CHECK(run(1) == RIG_INVALID_SAMPLE && is_on_track());
        age_encoder(0);
        in.encoder_accuracy = KO_REAL(0.0);
        CHECK(run(5) == RIG_OK);
    }
}

static void test_accuracy(void)
{
    in.encoder_accuracy = KO_REAL(1.0);
    set_faults(WILD, SOUND, SOUND);
    CHECK(run(20) == RIG_OK && is_on_track());
    set_faults(SOUND, SOUND, SOUND);
    in.encoder_accuracy = KO_REAL(0.0);
    run(50);
    set_faults(WILD, SOUND, SOUND);
    CHECK(run(1) == RIG_REJECTED_SAMPLE && is_on_track());
    set_faults(SOUND, SOUND, SOUND);
    run(300);
}

static void test_faults(void)
{
    set_faults(INVALID, SOUND, SOUND);
    CHECK(run(1) == RIG_INVALID_SAMPLE);
    set_faults(SOUND, SOUND, SPARSE);
    run(20);
    CHECK(run(100) == RIG_OK && is_on_track());
    set_faults(SILENT, SOUND, SOUND);
    CHECK(run(60) == RIG_MISSING_SAMPLES);
    set_faults(SOUND, SOUND, SOUND);
    CHECK((run(300), status == RIG_OK && is_on_track()));
}

/* A sample far sharper than its prediction leaves the variance that it has itself. */
static void test_sharp_sample(void)
{
    const rig_state state = {.drag = KO_REAL(0.2)};
    start(0.0);
    rig_reset(&observer, &state);
    set_faults(SILENT, SILENT, SILENT);
    run(8);
    in.encoder_fresh = true;
    in.encoder = KO_REAL(0.0);
    in.encoder_accuracy = KO_REAL(1e-4);
    (void)rig_step(&observer, &in, &out);
    in.encoder_accuracy = KO_REAL(0.0);
    CHECK(out.angle_std > KO_REAL(0.0) && (KO_COVARIANCE_STEPS > 1 || out.angle_std < KO_REAL(0.04)));
}

/* A state that is no number must not stay in the smoother. */
static void test_recovery(void)
{
    observer.core.belief.x[RIG_X_angle] = (ko_real)NAN;
    CHECK((run(3) & RIG_DIVERGED) != 0U);
    CHECK((run(600), status == RIG_OK && is_on_track()));
}

int main(void)
{
    start_late();
    test_ages();
    test_accuracy();
    test_faults();
    test_recovery();
    test_sharp_sample();
    return failures;
}
