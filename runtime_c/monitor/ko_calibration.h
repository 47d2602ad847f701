/* Whether the observer can work with its parameters, which a calibration tool may change between any two steps. */
#ifndef KO_CALIBRATION_H
#define KO_CALIBRATION_H

#include "ko_model.h"

KO_INLINE uint32_t ko_check_calibration(const ko_parameters *parameters, bool is_sound)
{
    const bool is_calibrated = ko_model_is_calibrated0(parameters) && ko_model_is_calibrated1(parameters);
    return (is_calibrated && is_sound) ? 0U : KO_BAD_CALIBRATION;
}

#endif
