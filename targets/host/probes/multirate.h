/* How the host calls the kernels of a multirate EKF. `transition` is that of Euler's method over one step. */

static void kb_probe_kernels(const ko_context *context, ko_core *core, kb_probing *found)
{
    const ko_real *const x = core->belief.x;
    ko_real memory[KO_ROOM(KO_MEMORY)];
    ko_step_cache cache;
    ko_find_jacobians(context, core);
    for (int32_t block_row = 0; block_row < KO_BLOCK_ROWS; block_row++) {
        for (int32_t k = ko_block_starts[block_row] * KO_HEIGHT; k < (ko_block_starts[block_row + 1] * KO_HEIGHT);
             k++) {
            const int32_t row = ko_block_rows[block_row][k % KO_HEIGHT];
            const int32_t column = ko_block_columns[k / KO_HEIGHT];
            if (block_row < KO_RATE_BLOCK_ROWS) {
                found->transition[column][row] = KO_STEP * core->multirate.jacobians[k];
            } else if (block_row < (KO_RATE_BLOCK_ROWS + KO_SENSOR_BLOCK_ROWS)) {
                found->jacobian[row][column] = core->multirate.jacobians[k];
            } else {
                found->gradients[row][column] = core->multirate.jacobians[k];
            }
        }
    }
    for (int32_t d = 0; d < KO_KINEMATIC_ROWS; d++) {
        found->transition[ko_kinematic_rows[d][1]][ko_kinematic_rows[d][0]] = KO_STEP;
    }
    for (int32_t d = 0; d < KO_DIAGONAL_ROWS; d++) {
        const int32_t i = ko_diagonal_rows[d];
        found->transition[i][i] = KO_STEP * core->multirate.jacobians[KO_DIAGONAL_ENTRIES + d];
    }
    for (int32_t i = 0; i < KO_STATES; i++) {
        found->transition[i][i] += KO_REAL(1.0);
    }
    ko_model_sense(context, x, found->expected, &cache);
    ko_advance(context, x, found->change, memory, found->margins, found->outputs, &cache);
}
