/* The types of FMI 2.0 on its default platform, for building a binary where no importer supplies fmi2Functions.h. */
#ifndef KO_FMI2_TYPES_H
#define KO_FMI2_TYPES_H

#include <stddef.h>

#include "port/ko_port.h"

#define KO_FMI KO_EXPORT

typedef double fmi2Real;
typedef int fmi2Integer, fmi2Boolean;
typedef unsigned int fmi2ValueReference;
typedef char fmi2Byte;
typedef const char *fmi2String;
typedef void *fmi2Component, *fmi2FMUstate;

typedef enum { fmi2OK, fmi2Warning, fmi2Discard, fmi2Error } fmi2Status;
typedef enum { fmi2ModelExchange, fmi2CoSimulation } fmi2Type;
typedef enum { fmi2DoStepStatus } fmi2StatusKind;

typedef struct {
    void (*logger)(void *, fmi2String, fmi2Status, fmi2String, fmi2String, ...);
    void *(*allocateMemory)(size_t, size_t);
    void (*freeMemory)(void *);
    void (*stepFinished)(void *, fmi2Status);
    void *componentEnvironment;
} fmi2CallbackFunctions;

#endif
