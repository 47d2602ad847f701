/* What the monitor knows of a model: the types of its constant tables. */
#ifndef KO_MONITOR_TYPES_H
#define KO_MONITOR_TYPES_H

#include "ko_real.h"

typedef struct {
    ko_real period;    /* readings that differ by whole periods mean the same; 0 for none */
    uint32_t patience; /* steps without a sample before it is missed; 0 to learn that from the samples */
    uint32_t delay;    /* steps by which its samples arrive late */
    bool detect_stuck;
    bool can_halt; /* it reads a position, which may come to a dead stop */
} ko_sensor;

#endif
