/* How the host calls the kernels of an EKF. */

static void kb_probe_kernels(const ko_context *context, ko_core *core, kb_probing *found)
{
    const ko_real *const x = core->belief.x;
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_step_cache cache;
    ko_model_sense(context, x, found->expected, found->jacobian, &cache);
    ko_model_advance(context, x, found->change, memory, found->margins, found->outputs, found->gradients, &cache);
    for (int32_t j = 0; j < KO_STATES; j++) {
        ko_real unit[KO_STATES] = {KO_REAL(0.0)};
        unit[j] = KO_REAL(1.0);
        ko_model_propagate(context, unit, found->transition[j], &cache);
    }
}

static inline void kb_cross_from_points(void *potter, const ko_real factor[], const void *rows,
                                        ko_real cross[][KO_STATES])
{
    /* it has none */
}

/* F P */
static inline void kb_finish_cross(const ko_context *context, ko_step_cache *cache, const ko_belief *posterior,
                                   ko_real cross[][KO_STATES])
{
    for (int32_t j = 0; j < KO_STATES; j++) {
        ko_real column[KO_STATES];
        ko_real product[KO_STATES];
        for (int32_t i = 0; i < KO_STATES; i++) {
            column[i] = ko_covariance(posterior, i, j);
        }
        ko_model_propagate(context, column, product, cache);
        for (int32_t i = 0; i < KO_STATES; i++) {
            cross[i][j] = product[i];
        }
    }
}
