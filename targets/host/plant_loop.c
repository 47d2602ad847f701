/* Runs a plant's bundle through a whole simulation in one call. Compile it with -DKO_MODEL=prefix. */
#include <stddef.h>
#include <string.h>

#include "kb_names.h"

#include KB_TEXT(KO_MODEL.c)

/* Reads the arguments of the lookups from this row of the truth, and writes their results into the inputs.
 * `elapsed` counts the plant's steps. Returns nonzero to end the run. */
typedef int kb_look_up(size_t row, size_t elapsed);

/* The plant's own signals drive it: they are the last of its true values, one for each input. They are found once for
 * each row, and held for its `substeps`. The `varying` parameters at `places` take a new row of `changes` too.
 * `look_up`, unless it is null, is called for each row before the signals, and again after `between_lookups` substeps.
 * Returns how many rows were written, and leaves in `status` the flags of the step that ended the run early. */
KB_EXPORT size_t kb_run_plant(const KB_NAME(_parameters) *parameters, size_t rows, size_t substeps, size_t varying,
                              size_t between_lookups, kb_look_up *look_up, KB_NAME(_inputs) *inputs,
                              const size_t places[], const ko_real changes[], KB_NAME(_sensors) sensors[],
                              KB_NAME(_truth) truth[], uint32_t *status)
{
    const size_t size = (size_t)KO_INPUTS * sizeof(ko_real);
    KO_MODEL plant;
    size_t row = 0U;
    int is_halted = 0;
    KB_NAME(_init)(&plant, parameters);
    (void)memcpy(inputs, plant.core.input, sizeof *inputs);
    *status = 0U;
    while ((row < rows) && (*status == 0U) && !is_halted) {
        for (size_t i = 0U; i < varying; i++) {
            (void)memcpy((char *)&plant.parameters + (places[i] * sizeof(ko_real)), &changes[(row * varying) + i],
                         sizeof(ko_real));
        }
        if (look_up != NULL) {
            KB_NAME(_read)(&plant, inputs, &sensors[row], &truth[row]);
            is_halted = look_up(row, row * substeps);
        }
        if (size > 0U) {
            KB_NAME(_read)(&plant, inputs, &sensors[row], &truth[row]);
            (void)memcpy(inputs, (const char *)&truth[row + 1U] - size, size);
        }
        KB_NAME(_read)(&plant, inputs, &sensors[row], &truth[row]);
        row++;
        for (size_t i = 0U; (i < substeps) && (row < rows) && !is_halted; i++) {
            if ((look_up != NULL) && (i > 0U) && ((i % between_lookups) == 0U)) { /* the next row is still free */
                KB_NAME(_read)(&plant, inputs, &sensors[row], &truth[row]);
                is_halted = look_up(row, ((row - 1U) * substeps) + i);
            }
            *status |= KB_NAME(_step)(&plant, inputs);
        }
    }
    return row;
}
