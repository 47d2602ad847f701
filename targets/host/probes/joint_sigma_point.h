/* How the host calls the kernels of a filter with one set of sigma points. */
#include "points.h"

static void kb_probe_kernels(const ko_context *context, ko_core *core, kb_probing *found)
{
    const ko_real *const x = core->belief.x;
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_step_cache cache;
    ko_real expected[KO_SENSORS];
    ko_real base[KO_STATES];
    ko_real point[KO_STATES];
    ko_real change[KO_STATES];
#if KO_LINEAR > 0
    ko_model_sense(context, x, expected, found->jacobian);
    for (int32_t j = 0; j < KO_LINEAR; j++) {
        found->expected[ko_linear_sensors[j]] = expected[j];
    }
#endif
    ko_model_centre(context, x, &cache);
    ko_draw(0, x, NULL, base, point);
    ko_model_levels(context, 0, point, &cache);
    ko_model_advance(context, point, expected, change, &cache);
    ko_model_loops(context, memory, found->margins, &cache);
    for (int32_t i = 0; i < KO_STATES; i++) {
        found->change[ko_order[i]] = change[i];
    }
    ko_model_report(context, x, found->outputs, found->gradients, &cache);
    for (int32_t j = 0; j < KO_SAMPLED; j++) {
        found->expected[ko_sampled_sensors[j]] = expected[j];
    }
}

/* The points were drawn before the update, which their rows have yet to take in. */
static inline void kb_cross_from_points(void *potter, const ko_real factor[], const void *rows,
                                        ko_real cross[][KO_STATES])
{
    ko_real moments[KO_STATES][KO_POINTS];
    ko_real own[KO_STATES][KO_POINTS];
    kb_take_rows(factor, rows, own, moments);
    ko_real unused[KO_STATES] = {KO_REAL(0.0)};
    ko_condition(potter, unused, own);
    ko_condition(potter, unused, moments);
    kb_multiply_rows(moments, own, cross);
}

static inline void kb_finish_cross(const ko_context *context, ko_step_cache *cache, const ko_belief *posterior,
                                   ko_real cross[][KO_STATES])
{
    /* the points have told all */
}
