/* Part of ko_fmi2.h: getting and setting variables. */
#ifndef KO_FMI2_VALUES_H
#define KO_FMI2_VALUES_H

/* Whether all are variables of this type, and can be written if `is_writing`. Nothing is touched otherwise. */
static bool ko_are_usable(const ko_fmu *fmu, const fmi2ValueReference references[], size_t count, ko_type type,
                          bool is_writing)
{
    for (size_t i = 0; i < count; i++) {
        const size_t index = references[i];
        if (index >= sizeof ko_variables / sizeof *ko_variables || ko_variables[index].type != type ||
            (is_writing && !ko_variables[index].is_writable)) {
            ko_refuse(fmu, "No variable of this type has that value reference, or it is an output.");
            return false;
        }
    }
    return true;
}

static bool ko_ready_to_read(ko_fmu *fmu, const fmi2ValueReference references[], size_t count, ko_type type)
{
    if (!fmu->state.is_running) { /* the outputs follow the parameters until the initialisation ends */
        (void)ko_unit_start(&fmu->state.unit);
    }
    ko_unit_refresh(&fmu->state.unit);
    return ko_are_usable(fmu, references, count, type, false);
}

static void *ko_address(ko_fmu *fmu, fmi2ValueReference reference)
{
    return (char *)&fmu->state.unit + ko_variables[reference].offset;
}

#define KO_GETTER(function, outer, kind, inner)                                                              \
    KO_FMI fmi2Status function(fmi2Component c, const fmi2ValueReference references[], size_t count,         \
                               outer values[])                                                               \
    {                                                                                                        \
        const bool is_usable = ko_ready_to_read(c, references, count, kind);                                 \
        for (size_t i = 0; is_usable && i < count; i++) {                                                    \
            const void *const address = ko_address(c, references[i]);                                        \
            const bool is_double = ko_variables[references[i]].is_double;                                    \
            values[i] = is_double ? *(const outer *)address : (outer)(*(const inner *)address);              \
        }                                                                                                    \
        return is_usable ? fmi2OK : fmi2Error;                                                               \
    }

#define KO_SETTER(function, outer, kind, inner)                                                              \
    KO_FMI fmi2Status function(fmi2Component c, const fmi2ValueReference references[], size_t count,         \
                               const outer values[])                                                         \
    {                                                                                                        \
        const bool is_usable = ko_are_usable(c, references, count, kind, true);                              \
        for (size_t i = 0; is_usable && i < count; i++) {                                                    \
            if (ko_variables[references[i]].is_double) {                                                     \
                *(outer *)ko_address(c, references[i]) = values[i];                                          \
            } else {                                                                                         \
                *(inner *)ko_address(c, references[i]) = (inner)values[i];                                   \
            }                                                                                                \
        }                                                                                                    \
        return is_usable ? fmi2OK : fmi2Error;                                                               \
    }

KO_GETTER(fmi2GetReal, fmi2Real, KO_Real, ko_real)
KO_GETTER(fmi2GetInteger, fmi2Integer, KO_Integer, uint32_t)
KO_GETTER(fmi2GetBoolean, fmi2Boolean, KO_Boolean, bool)
KO_SETTER(fmi2SetReal, fmi2Real, KO_Real, ko_real)
KO_SETTER(fmi2SetInteger, fmi2Integer, KO_Integer, uint32_t)
KO_SETTER(fmi2SetBoolean, fmi2Boolean, KO_Boolean, bool)

static fmi2Status ko_lacks(const ko_fmu *fmu, size_t count)
{
    return (count == 0) ? fmi2OK : ko_refuse(fmu, "This FMU has no strings, derivatives or asynchronous steps.");
}

KO_FMI fmi2Status fmi2GetString(fmi2Component c, const fmi2ValueReference references[], size_t count,
                                fmi2String values[])
{
    (void)references, (void)values;
    return ko_lacks(c, count);
}

KO_FMI fmi2Status fmi2SetString(fmi2Component c, const fmi2ValueReference references[], size_t count,
                                const fmi2String values[])
{
    (void)references, (void)values;
    return ko_lacks(c, count);
}

KO_FMI fmi2Status fmi2SetRealInputDerivatives(fmi2Component c, const fmi2ValueReference references[], size_t count,
                                              const fmi2Integer orders[], const fmi2Real values[])
{
    (void)references, (void)orders, (void)values;
    return ko_lacks(c, count);
}

KO_FMI fmi2Status fmi2GetRealOutputDerivatives(fmi2Component c, const fmi2ValueReference references[], size_t count,
                                               const fmi2Integer orders[], fmi2Real values[])
{
    (void)references, (void)orders, (void)values;
    return ko_lacks(c, count);
}

KO_FMI fmi2Status fmi2GetDirectionalDerivative(fmi2Component c, const fmi2ValueReference unknowns[], size_t count,
                                               const fmi2ValueReference knowns[], size_t known_count,
                                               const fmi2Real direction[], fmi2Real values[])
{
    (void)unknowns, (void)knowns, (void)known_count, (void)direction, (void)values;
    return ko_lacks(c, count);
}

KO_FMI fmi2Status fmi2CancelStep(fmi2Component c)
{
    return ko_lacks(c, 1);
}

/* No step is ever pending or cut short, so there is no status to give. */
#define KO_NO_STATUS(function, outer)                                              \
    KO_FMI fmi2Status function(fmi2Component c, fmi2StatusKind kind, outer *value) \
    {                                                                              \
        (void)c, (void)kind, (void)value;                                          \
        return fmi2Discard;                                                        \
    }

KO_NO_STATUS(fmi2GetStatus, fmi2Status)
KO_NO_STATUS(fmi2GetRealStatus, fmi2Real)
KO_NO_STATUS(fmi2GetIntegerStatus, fmi2Integer)
KO_NO_STATUS(fmi2GetBooleanStatus, fmi2Boolean)
KO_NO_STATUS(fmi2GetStringStatus, fmi2String)

#endif
