/* FMI 2.0 co-simulation around an observer or a plant. The including file has defined KO_GUID, KO_STEP_SECONDS,
 * ko_unit, ko_variables and the four functions ko_unit_*. A value reference is an index into ko_variables. */
#ifndef KO_FMI2_H
#define KO_FMI2_H

#include <string.h>

#ifdef KO_OWN_FMI_TYPES
#include "fmi/ko_fmi2_types.h"
#else
#include "fmi2Functions.h"
#define KO_FMI
#endif

/* A share of a step: a step that is due this close to the end of a communication step belongs to the next. */
#define KO_TIME_TOLERANCE 1e-3

typedef struct {
    char guid[sizeof KO_GUID];
    ko_unit unit;
    double start_time;
    uint64_t steps;
    bool is_running;
} ko_fmu_state;

typedef struct {
    ko_fmu_state state;
    fmi2CallbackFunctions callbacks;
    char name[64];
} ko_fmu;

static fmi2Status ko_refuse(const ko_fmu *fmu, const char *cause)
{
    if (fmu->callbacks.logger != NULL) {
        fmu->callbacks.logger(fmu->callbacks.componentEnvironment, fmu->name, fmi2Error, "logStatusError", cause);
    }
    return fmi2Error;
}

KO_FMI const char *fmi2GetTypesPlatform(void)
{
    return "default";
}

KO_FMI const char *fmi2GetVersion(void)
{
    return "2.0";
}

KO_FMI fmi2Status fmi2Reset(fmi2Component c)
{
    ko_fmu_state *const state = &((ko_fmu *)c)->state;
    memset(state, 0, sizeof *state);
    memcpy(state->guid, KO_GUID, sizeof KO_GUID);
    ko_unit_defaults(&state->unit);
    return fmi2OK;
}

KO_FMI fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                                     const fmi2CallbackFunctions *callbacks, fmi2Boolean visible, fmi2Boolean logging)
{
    (void)resources, (void)visible, (void)logging;
    if (callbacks == NULL || callbacks->allocateMemory == NULL || callbacks->freeMemory == NULL) {
        return NULL;
    }
    ko_fmu *const fmu = callbacks->allocateMemory(1, sizeof *fmu);
    if (fmu == NULL) {
        return NULL;
    }
    memcpy(&fmu->callbacks, callbacks, sizeof *callbacks);
    for (size_t i = 0; name != NULL && name[i] != '\0' && i + 1 < sizeof fmu->name; i++) {
        fmu->name[i] = name[i];
    }
    if (type != fmi2CoSimulation || guid == NULL || strcmp(guid, KO_GUID) != 0) {
        ko_refuse(fmu, "This FMU is for co-simulation, and for the GUID in its own modelDescription.xml.");
        callbacks->freeMemory(fmu);
        return NULL;
    }
    fmi2Reset(fmu);
    return fmu;
}

KO_FMI void fmi2FreeInstance(fmi2Component c)
{
    if (c != NULL) {
        ((ko_fmu *)c)->callbacks.freeMemory(c);
    }
}

KO_FMI fmi2Status fmi2SetDebugLogging(fmi2Component c, fmi2Boolean is_on, size_t count, const fmi2String categories[])
{
    (void)c, (void)is_on, (void)count, (void)categories;
    return fmi2OK;
}

KO_FMI fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean has_tolerance, fmi2Real tolerance, fmi2Real start,
                                      fmi2Boolean has_stop, fmi2Real stop)
{
    (void)has_tolerance, (void)tolerance, (void)has_stop, (void)stop;
    ((ko_fmu *)c)->state.start_time = start;
    return fmi2OK;
}

KO_FMI fmi2Status fmi2EnterInitializationMode(fmi2Component c)
{
    (void)c;
    return fmi2OK;
}

KO_FMI fmi2Status fmi2ExitInitializationMode(fmi2Component c)
{
    ko_fmu_state *const state = &((ko_fmu *)c)->state;
    state->is_running = ko_unit_start(&state->unit);
    if (!state->is_running) {
        return ko_refuse(c, "BAD_CALIBRATION: a parameter is impossible, such as a noise that is not above zero, "
                            "or the compiler has changed the arithmetic.");
    }
    return fmi2OK;
}

/* Takes each of the model's steps that begins before the end of the communication step. */
KO_FMI fmi2Status fmi2DoStep(fmi2Component c, fmi2Real time, fmi2Real length, fmi2Boolean is_final)
{
    ko_fmu_state *const state = &((ko_fmu *)c)->state;
    const double due = (time + length - state->start_time) / KO_STEP_SECONDS - KO_TIME_TOLERANCE;
    (void)is_final;
    if (!state->is_running || !(length > 0.0) || !(due < 1e15)) {
        return ko_refuse(c, "A step must come after the initialisation, and be finite and longer than zero.");
    }
    for (bool is_first = true; (double)state->steps < due; is_first = false) {
        ko_unit_step(&state->unit, is_first);
        state->steps++;
    }
    return fmi2OK;
}

KO_FMI fmi2Status fmi2Terminate(fmi2Component c)
{
    (void)c;
    return fmi2OK;
}

#include "fmi/ko_fmi2_states.h"
#include "fmi/ko_fmi2_values.h"

#endif
