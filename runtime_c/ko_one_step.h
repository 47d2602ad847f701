/* One step as a function, for those that take several in a call. */
#ifndef KO_ONE_STEP_H
#define KO_ONE_STEP_H

#if KO_ROUND > 1
#include "ko_round_step.h"
#else
#include "ko_step.h"
#endif

KO_NOINLINE uint32_t ko_one_step(const ko_parameters *parameters, ko_core *core, const ko_sample *sample,
                                 ko_estimates *estimates)
{
    return ko_step(parameters, core, sample, estimates);
}

#endif
