/* Ranks of 32 x 32 matrices over GF(2), eight at a time and without branches. */
#include "sequence.h"

enum { SIDE = 32, MATRIX_BITS = SIDE * SIDE, LANES = 8, CLASSES = 3 };

typedef uint32_t lanes __attribute__((vector_size(4 * LANES)));

/* Full rank, one less, and lower. */
static const double PROBABILITIES[CLASSES] = {0.288788095153841, 0.577576190173205,
                                              0.133635714672954};

CLONED static void count_ranks(struct sequence sequence, size_t matrices, size_t *counts) {
    for (size_t first = 0; first < matrices; first += LANES) {
        size_t used = smaller(LANES, matrices - first);
        lanes rows[SIDE] = {0};
        for (size_t lane = 0; lane < used; lane++) {
            const uint8_t *matrix = sequence.bytes + (first + lane) * (MATRIX_BITS / 8);
            for (size_t row = 0; row < SIDE; row++) {
                rows[row][lane] = (uint32_t)(load_big_endian(matrix + 4 * row) >> 32);
            }
        }
        /* A comparison gives all ones, or -1, where it holds. */
        lanes deficiency = {0};
        for (size_t row = 0; row < SIDE; row++) {
            lanes pivot_row = rows[row];
            lanes pivot = pivot_row & -pivot_row;
            deficiency -= (lanes)(pivot == 0);
            for (size_t below = row + 1; below < SIDE; below++) {
                rows[below] ^= pivot_row & (lanes)((rows[below] & pivot) == pivot);
            }
        }
        for (size_t lane = 0; lane < used; lane++) {
            counts[smaller(deficiency[lane], CLASSES - 1)]++;
        }
    }
}

void test_rank(struct sequence sequence, struct nist_result *results) {
    size_t matrices = sequence.bits / MATRIX_BITS;
    size_t counts[CLASSES] = {0};
    count_ranks(sequence, matrices, counts);
    results[ROW_RANK] = matrices ? goodness_of_fit(counts, PROBABILITIES, CLASSES) : p_value(0);
}
