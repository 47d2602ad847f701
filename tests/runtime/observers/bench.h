/* The observer `rig` on its pendulum, with faults to order. */
#ifndef BENCH_H
#define BENCH_H

#include "rig.c"

#include <string.h>

#include "check.h"
#include "pendulum.h"

typedef enum { SOUND, SILENT, SPARSE, FROZEN, INVALID, WILD, ZERO, OFFSET, HUGE_VALUE, FAULTS } fault;
enum { ENCODER, GYRO, TACHOMETER, THERMOMETER, LONGEST_DELAY = 44 };

static rig_observer observer;
static rig_inputs in;
static rig_outputs out;
static pendulum truth, past[LONGEST_DELAY + 1];
static fault faults[KO_SENSORS];
static int lateness[KO_SENSORS]; /* in steps */
static double torque;
static double load, extra_drag; /* of which the observer is not told */
static uint32_t status, ticks, seed = 1U;

/* Within [0, 1), from the generator of Numerical Recipes. */
static double uniform(void)
{
    seed = 1664525U * seed + 1013904223U;
    return seed / 4294967296.0;
}

static void sense(int sensor, double value, double noise, ko_real *field, bool *fresh)
{
    const fault own = faults[sensor];
    const double error = noise * (own == WILD ? 300.0 : 3.46) * (uniform() - 0.5) + (own == OFFSET ? 30 * noise : 0.0);
    const double reading = own == ZERO ? 0.0 : own == HUGE_VALUE ? 1e38 * uniform() : value + error;
    *fresh = own != SILENT && (own != SPARSE || ticks % 4U == 0U);
    *field = own == FROZEN ? *field : (ko_real)(own == INVALID ? (double)NAN : reading);
}

/* Returns every flag that was set. `out` and past[0] are then of the same moment. */
static uint32_t run(int steps)
{
    uint32_t flags = 0U;
    for (int i = 0; i < steps; i++, ticks++) {
        memmove(&past[1], &past[0], LONGEST_DELAY * sizeof *past);
        past[0] = truth;
        in.torque = (ko_real)torque;
        sense(ENCODER, past[lateness[ENCODER]].angle, 0.01, &in.encoder, &in.encoder_fresh);
        sense(GYRO, past[lateness[GYRO]].rate, 0.01, &in.gyro, &in.gyro_fresh);
        sense(TACHOMETER, past[lateness[TACHOMETER]].rate, 0.1, &in.tachometer, &in.tachometer_fresh);
#if KO_SENSORS > 3
        sense(THERMOMETER, 0.0, 0.01, &in.thermometer, &in.thermometer_fresh);
#endif
        status = rig_step(&observer, &in, &out);
        flags |= status;
        swing(&truth, (isfinite(torque) ? torque : 0.0) + load - extra_drag * truth.rate);
    }
    return flags;
}

static void set_faults(fault encoder, fault gyro, fault tachometer)
{
    faults[ENCODER] = encoder, faults[GYRO] = gyro, faults[TACHOMETER] = tachometer;
}

static void start(double angle)
{
    truth = (pendulum){angle, 0.0};
    torque = load = extra_drag = 0.0;
    memset(faults, 0, sizeof faults);
    memset(&observer, 0xFF, sizeof observer); /* every real a NaN: init may rely on nothing */
    CHECK(rig_init(&observer, &rig_default_parameters) == RIG_OK);
}

static bool is_on_track(void)
{
    const double error = remainder((double)out.angle - past[0].angle, 6.283185307179586);
    return fabs(error) < 4 * (double)out.angle_std && (double)out.angle_std < 0.01;
}

static inline void start_settled(double angle)
{
    start(angle);
    CHECK(run(1) == RIG_CONVERGING);
    run(300);
    CHECK(status == RIG_OK && is_on_track());
}

#endif
