/* The types of the constant tables that initialisation, late samples and receivers read. */
#ifndef KO_INITIALISE_TYPES_H
#define KO_INITIALISE_TYPES_H

#include "filter/ko_context.h"

typedef struct {
    int32_t state; /* that the sensor's first sample sets, or -1 */
    ko_real gain;  /* reading = gain * state + offset */
    ko_real offset;
    int32_t tied; /* another state that is then set, to `ratio` times the first, or -1 */
    ko_real ratio;
    bool is_given; /* the model gives the state's start, so it is set only when the filter is lost */
} ko_direct_sensor;

typedef struct {
    int32_t sensor;
    int32_t group;   /* shared by the accelerometers that together read gravity; -1 for a sensor of the pose */
    ko_real gravity; /* the size of their reading at rest */
} ko_fit_sensor;

typedef struct {
    int32_t state;
    bool is_angle;
    bool is_given;
} ko_fit_state;

typedef struct {
    int32_t sensors[3];
    ko_real axes[3][3];
} ko_triad;

/* A body that can be aligned while it moves. */
typedef struct {
    int32_t states[12]; /* its position and attitude, then their rates; -1 for one that is no state */
    ko_triad gyros;
    ko_triad accelerometers;
    ko_triad velocities;
    ko_real gravity[3];
    ko_real age;    /* of a velocity, in seconds */
    ko_real window; /* seconds, after which the biases have spoilt the integral */
#if KO_ALIGNS_ANGLES
    int32_t heading;  /* the state */
    bool has_heading; /* from the start: the model gives it, or sensors read it */
#endif
#if KO_ALIGNS_IN_PLANE
    ko_real drawn;       /* heading */
    ko_real speeds_turn; /* 1 if the speeds are along and across the heading, or else 0 */
    ko_real lever[3];    /* from the accelerometers to the point whose velocity is measured */
    ko_real bias;        /* the accelerometers' standard deviation */
#endif
} ko_aligned_body;

typedef struct {
    int32_t sensor;
    ko_real delay;    /* in steps */
    ko_real most_age; /* that a sample may bring, in steps */
} ko_late_sensor;

typedef struct {
    int32_t sensors[6]; /* of its latitude, longitude and height, and its velocity east, north and up; or -1 */
    ko_real home[3];    /* what the first three read as drawn, in metres */
} ko_receiver;

#endif
