/* What the monitor knows of a model: the types of its constant tables. */
#ifndef KO_MONITOR_TYPES_H
#define KO_MONITOR_TYPES_H

#include "filter/ko_context.h"

#define KO_SET_WORDS ((KO_STATES + 31) / 32)

/* Some of the states, a bit for each. */
typedef struct {
    uint32_t words[KO_SET_WORDS];
} ko_state_set;

typedef struct {
    ko_real period;        /* readings that differ by whole periods mean the same; 0 for none */
    ko_real own_share; /* of its noise: what a jump is measured against, where the rest stands for the model */
    uint32_t timeout;      /* steps without a sample before it is missing; 0 to learn that from the samples */
    uint32_t delay;        /* the most steps by which its samples arrive late */
    ko_state_set reads;
    ko_state_set observes; /* the states that it reads, and those that drive them */
    ko_state_set coupled;  /* the states that its samples can move */
    bool detect_stuck;
    bool can_halt;    /* it reads a position, which may come to a dead stop */
    bool is_inertial; /* it does not read exactly zero at rest */
    bool reads_forces; /* an error of the dynamics goes straight into its innovation */
    bool is_alone;    /* no other sensor can confirm the model in its place */
} ko_sensor;

/* A sensor's bias or an estimated parameter. */
typedef struct {
    int32_t state;
    ko_real lower;
    ko_real upper;
    ko_real thresholds[KO_SPEED_BANDS]; /* the information in one step that shows it to be excited, and not by noise */
    bool is_parameter;
} ko_learned_state;

/* An angle whose range is less than its period. */
typedef struct {
    int32_t state;
    ko_real centre;
    ko_real period;
} ko_limited_angle;

/* An angle that no sensor reads in a pose. */
typedef struct {
    int32_t state;
    ko_real period;
    ko_real stride; /* from one guess to the next, in periods */
} ko_searched_angle;

#endif
