/* The truth for the model `rig`, written out by hand: a damped pendulum of 1 kg and 1 m, under 10 m/s^2. */
#ifndef PENDULUM_H
#define PENDULUM_H

#include <math.h>

typedef struct {
    double angle, rate;
} pendulum;

static inline double acceleration(double angle, double rate, double torque)
{
    return torque - 10.0 * sin(angle) - 0.2 * rate;
}

/* One step of 10 ms, by the midpoint rule in 20 parts. */
static inline void swing(pendulum *p, double torque)
{
    const double h = 0.01 / 20;
    for (int i = 0; i < 20; i++) {
        const double angle = p->angle + h / 2 * p->rate;
        const double rate = p->rate + h / 2 * acceleration(p->angle, p->rate, torque);
        p->angle += h * rate;
        p->rate += h * acceleration(angle, rate, torque);
    }
}

#endif
