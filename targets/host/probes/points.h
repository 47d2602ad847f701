/* The covariance of the prediction with the posterior, from the rows of moments of a sigma-point filter. */

static inline void kb_take_rows(const ko_real factor[], const void *rows, ko_real own[][KO_POINTS],
                                ko_real moments[][KO_POINTS])
{
    (void)memcpy(moments, rows, KO_STATES * sizeof moments[0]);
    (void)memset(own, 0, KO_STATES * sizeof own[0]);
    for (int32_t i = 0; i < KO_STATES; i++) {
        ko_copy(own[i], &factor[i * KO_POINTS], i + 1);
    }
}

static inline void kb_multiply_rows(ko_real moments[][KO_POINTS], ko_real own[][KO_POINTS], ko_real cross[][KO_STATES])
{
    for (int32_t i = 0; i < KO_STATES; i++) {
        for (int32_t j = 0; j < KO_STATES; j++) {
            cross[ko_order[i]][ko_order[j]] = ko_dot(moments[i], own[j], KO_COLUMNS);
        }
    }
}
