/* One step as a function, for those that take several in a call. */
#ifndef KO_ONE_STEP_H
#define KO_ONE_STEP_H

#include "filter/ko_filter.h"

KO_NOINLINE uint32_t ko_one_step(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                                 ko_estimates *estimates)
{
    return ko_step(parameters, core, sample, estimates);
}

#endif
