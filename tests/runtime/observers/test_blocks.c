/* A blocked product of every small shape equals the plain one. Whole numbers make both exact. */
#include "large.c"

#include "check.h"

#define MOST ((2 * KO_BLOCK) + 3)
#define DEPTH 3

static void test_a_product(int height, int width)
{
    ko_real factors[MOST][DEPTH];
    ko_real results[MOST][MOST] = {{0}};
    ko_real *rows[MOST];
    ko_real *targets[MOST];
    for (int i = 0; i < MOST; i++) {
        rows[i] = factors[i];
        targets[i] = results[i];
        for (int k = 0; k < DEPTH; k++) {
            factors[i][k] = (ko_real)(((i + 2) * (k + 3)) % 11);
        }
    }
    const ko_product product = {targets, rows, rows, 0, height, width, DEPTH, true, false};
    ko_multiply(&product);
    for (int i = 0; i < MOST; i++) {
        for (int j = 0; j < MOST; j++) {
            CHECK(results[i][j] == ((i < height && j < width) ? ko_dot(factors[i], factors[j], DEPTH) : KO_REAL(0.0)));
        }
    }
}

int main(void)
{
    for (int height = 1; height <= MOST; height++) {
        for (int width = 1; width <= MOST; width++) {
            test_a_product(height, width);
        }
    }
    return failures;
}
