/* Runs a plant's bundle through a whole simulation in one call. Compile it with -DKO_MODEL=prefix. */
#include <stddef.h>
#include <string.h>

#include "kb_names.h"

#include KB_TEXT(KO_MODEL.c)

/* The plant's own signals drive it: they are the last of its true values, one for each input. They are found once for
 * each row, and held for its `substeps`. The `varying` parameters at `places` take a new row of `changes` too.
 * Returns how many rows were written, and leaves in `status` the flags of the step that ended the run early. */
KB_EXPORT size_t kb_run_plant(const KB_NAME(_parameters) *parameters, size_t rows, size_t substeps, size_t varying,
                              const size_t places[], const ko_real changes[], KB_NAME(_sensors) sensors[],
                              KB_NAME(_truth) truth[], uint32_t *status)
{
    const size_t size = (size_t)KO_INPUTS * sizeof(ko_real);
    KO_MODEL plant;
    KB_NAME(_inputs) inputs;
    size_t row = 0U;
    KB_NAME(_init)(&plant, parameters);
    (void)memcpy(&inputs, plant.core.input, sizeof inputs);
    *status = 0U;
    while ((row < rows) && (*status == 0U)) {
        for (size_t i = 0U; i < varying; i++) {
            (void)memcpy((char *)&plant.parameters + (places[i] * sizeof(ko_real)), &changes[(row * varying) + i],
                         sizeof(ko_real));
        }
        if (size > 0U) {
            KB_NAME(_read)(&plant, &inputs, &sensors[row], &truth[row]);
            (void)memcpy(&inputs, (const char *)&truth[row + 1U] - size, size);
        }
        KB_NAME(_read)(&plant, &inputs, &sensors[row], &truth[row]);
        row++;
        for (size_t i = 0U; (i < substeps) && (row < rows); i++) {
            *status |= KB_NAME(_step)(&plant, &inputs);
        }
    }
    return row;
}
