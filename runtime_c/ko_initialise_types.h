/* The types of the constant tables that initialisation reads. */
#ifndef KO_INITIALISE_TYPES_H
#define KO_INITIALISE_TYPES_H

#include "ko_real.h"

typedef struct {
    int32_t state; /* that the sensor's first sample sets, or -1 */
    ko_real gain;  /* reading = gain * state + offset */
    ko_real offset;
    int32_t tied; /* another state that is then set, to `ratio` times the first, or -1 */
    ko_real ratio;
} ko_seed;

#endif
