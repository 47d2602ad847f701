/* The least of FMI importers, for Windows: importer DLL GUID STEP INPUTS OUTPUTS. It reads the value references of the
 * real inputs and outputs, and then the inputs of each step, and prints the outputs after each. */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "fmi2FunctionTypes.h"

#define CALL(name, ...) ((name##TYPE *)GetProcAddress(library, #name))(__VA_ARGS__)
#define MOST 256

int main(int count, char *words[])
{
    const HMODULE library = count == 6 ? LoadLibraryA(words[1]) : NULL;
    if (library == NULL) {
        return 1;
    }
    const fmi2CallbackFunctions callbacks = {NULL, calloc, free, NULL, NULL};
    const double step = atof(words[3]);
    const int inputs = atoi(words[4]), outputs = atoi(words[5]);
    fmi2ValueReference references[MOST];
    double values[MOST];
    for (int i = 0; i < inputs + outputs; i++) {
        scanf("%u", &references[i]);
    }
    const fmi2Component unit = CALL(fmi2Instantiate, "unit", fmi2CoSimulation, words[2], "", &callbacks, 0, 0);
    if (unit == NULL || CALL(fmi2EnterInitializationMode, unit) || CALL(fmi2ExitInitializationMode, unit)) {
        return 2;
    }
    for (int k = 0;; k++) {
        for (int i = 0; i < inputs; i++) {
            if (scanf("%lf", &values[i]) != 1) {
                return 0;
            }
        }
        if (CALL(fmi2SetReal, unit, references, inputs, values) || CALL(fmi2DoStep, unit, k * step, step, 1) ||
            CALL(fmi2GetReal, unit, references + inputs, outputs, values)) {
            return 3;
        }
        for (int i = 0; i < outputs; i++) {
            printf("%.17g ", values[i]);
        }
        printf("\n");
    }
}
