/* How the host calls the kernels of a sigma-point filter. */
#include "points.h"

static void kb_probe_kernels(const ko_context *context, ko_core *core, kb_probing *found)
{
    const ko_real *const x = core->belief.x;
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_step_cache cache;
    ko_sense_cache sense_cache;
    ko_model_sense_pose(context, x, &sense_cache);
    ko_model_sense(context, x, found->expected, &sense_cache);
#if KO_SPLIT_STEP
    ko_model_report(context, x, found->outputs, found->gradients, found->change, memory, found->margins, &cache);
#else
    ko_model_report(context, x, found->outputs, found->gradients, &cache);
    ko_real start[KO_STATES];
    ko_copy(start, x, KO_STATES);
#if KO_DRIFTS
    ko_model_propagate(context, x, start, &cache);
#endif
    ko_model_pose(context, start, &cache);
    ko_model_advance(context, start, found->change, memory, found->margins, &cache);
#if KO_DRIFTS /* the drift is the speeds' share of the positions, found without the positions' own rounding */
    ko_real speeds[KO_STATES] = {KO_REAL(0.0)};
    ko_copy(&speeds[KO_POSITIONS], &x[KO_POSITIONS], KO_STATES - KO_POSITIONS);
    ko_model_propagate(context, speeds, start, &cache);
    for (int32_t i = 0; i < KO_POSITIONS; i++) {
        found->change[i] += start[i];
    }
#endif
#endif
}

static inline void kb_cross_from_points(void *potter, const ko_real factor[], const void *rows,
                                        ko_real cross[][KO_STATES])
{
    ko_real moments[KO_STATES][KO_POINTS];
    ko_real own[KO_STATES][KO_POINTS];
    kb_take_rows(factor, rows, own, moments);
    kb_multiply_rows(moments, own, cross);
}

static inline void kb_finish_cross(const ko_context *context, ko_step_cache *cache, const ko_belief *posterior,
                                   ko_real cross[][KO_STATES])
{
#if KO_DRIFTS /* the points were drawn after the positions' half step D, which 2 - D undoes */
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_real advanced[KO_STATES];
        ko_model_propagate(context, cross[i], advanced, cache);
        for (int32_t j = 0; j < KO_STATES; j++) {
            cross[i][j] += cross[i][j] - advanced[j];
        }
    }
#endif
#if KO_SPLIT_STEP /* and the other half step came after them */
    for (int32_t j = 0; j < KO_STATES; j++) {
        ko_real column[KO_STATES];
        ko_real advanced[KO_STATES];
        for (int32_t i = 0; i < KO_STATES; i++) {
            column[i] = cross[i][j];
        }
        ko_model_propagate(context, column, advanced, cache);
        for (int32_t i = 0; i < KO_STATES; i++) {
            cross[i][j] = advanced[i];
        }
    }
#endif
}
