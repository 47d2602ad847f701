/* The states that no sensor has told yet. Their deviations are those of a first guess, which may be anywhere. */
#ifndef KO_UNKNOWN_H
#define KO_UNKNOWN_H

#include "monitor/ko_measurement.h"
#include "monitor/ko_state_set.h"

KO_NOINLINE ko_state_set ko_find_unknown(const ko_core *core)
{
    ko_state_set unknown = {{0U}};
    ko_state_set observed = {{0U}};
    for (int32_t j = 0; j < KO_SENSORS; j++) {
        ko_add_states((core->health[j].last < KO_LARGEST) ? &observed : &unknown, &ko_sensors[j].observes);
    }
    ko_remove_states(&unknown, &observed);
#if KO_ALIGNS_ANGLES
    if (!core->initialisation.alignment.has_heading) {
        ko_add_states(&unknown, &ko_heading_states);
    }
#endif
    return unknown;
}

#endif
