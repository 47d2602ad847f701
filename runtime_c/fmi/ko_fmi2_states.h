/* Part of ko_fmi2.h: snapshots. All state is one struct without pointers, so a snapshot is a copy. */
#ifndef KO_FMI2_STATES_H
#define KO_FMI2_STATES_H

static fmi2Status ko_snapshot(const ko_fmu *fmu, const void *source, fmi2FMUstate *snapshot)
{
    if (*snapshot == NULL) {
        *snapshot = fmu->callbacks.allocateMemory(1, sizeof fmu->state);
    }
    if (*snapshot == NULL) {
        return ko_refuse(fmu, "There is no memory for a snapshot.");
    }
    memcpy(*snapshot, source, sizeof fmu->state);
    return fmi2OK;
}

KO_FMI fmi2Status fmi2GetFMUstate(fmi2Component c, fmi2FMUstate *snapshot)
{
    return ko_snapshot(c, &((ko_fmu *)c)->state, snapshot);
}

KO_FMI fmi2Status fmi2SetFMUstate(fmi2Component c, fmi2FMUstate snapshot)
{
    if (snapshot == NULL) {
        return ko_refuse(c, "There is no snapshot to go back to.");
    }
    memcpy(&((ko_fmu *)c)->state, snapshot, sizeof(ko_fmu_state));
    return fmi2OK;
}

KO_FMI fmi2Status fmi2FreeFMUstate(fmi2Component c, fmi2FMUstate *snapshot)
{
    if (snapshot != NULL) {
        ((ko_fmu *)c)->callbacks.freeMemory(*snapshot);
        *snapshot = NULL;
    }
    return fmi2OK;
}

KO_FMI fmi2Status fmi2SerializedFMUstateSize(fmi2Component c, fmi2FMUstate snapshot, size_t *size)
{
    (void)c, (void)snapshot;
    *size = sizeof(ko_fmu_state);
    return fmi2OK;
}

KO_FMI fmi2Status fmi2SerializeFMUstate(fmi2Component c, fmi2FMUstate snapshot, fmi2Byte bytes[], size_t size)
{
    if (snapshot == NULL || size < sizeof(ko_fmu_state)) {
        return ko_refuse(c, "There is no snapshot, or too little room for it.");
    }
    memcpy(bytes, snapshot, sizeof(ko_fmu_state));
    return fmi2OK;
}

KO_FMI fmi2Status fmi2DeSerializeFMUstate(fmi2Component c, const fmi2Byte bytes[], size_t size, fmi2FMUstate *snapshot)
{
    if (size != sizeof(ko_fmu_state) || memcmp(bytes, KO_GUID, sizeof KO_GUID) != 0) {
        return ko_refuse(c, "These bytes are not a snapshot of this FMU.");
    }
    *snapshot = NULL; /* the importer need not have initialised it */
    return ko_snapshot(c, bytes, snapshot);
}

#endif
