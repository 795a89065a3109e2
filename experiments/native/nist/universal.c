/* Maurer's universal test. */
#include <stdlib.h>

#include "sequence.h"

enum { SHORTEST = 6, LONGEST = 16 };

/* Distances are below 2^24, so this many multiply without overflow and share one logarithm. */
enum { FACTORS = 32 };

static const struct {
    double mean, variance;
} MOMENTS[LONGEST - SHORTEST + 1] = {
    {5.2177052, 2.954}, {6.1962507, 3.125}, {7.1836656, 3.238}, {8.1764248, 3.311},
    {9.1723243, 3.356}, {10.170032, 3.384}, {11.168765, 3.401}, {12.168070, 3.410},
    {13.167693, 3.416}, {14.167488, 3.419}, {15.167379, 3.421},
};

/* Blocks are numbered from 1, so that 0 stands for a value not yet seen. */
INLINE uint32_t distance_back(struct sequence sequence, size_t width, size_t block,
                              uint32_t *last_seen) {
    size_t start = (block - 1) * width;
    uint64_t value = load_big_endian(sequence.bytes + start / 8) << start % 8 >> (64 - width);
    uint32_t distance = (uint32_t)block - last_seen[value];
    last_seen[value] = (uint32_t)block;
    return distance;
}

bool test_universal(struct sequence sequence, struct nist_result *results) {
    size_t width = LONGEST;
    while (width >= SHORTEST && sequence.bits < 1010 * width << width) {
        width--;
    }
    if (width < SHORTEST) {
        return true;
    }
    uint32_t *last_seen = calloc((size_t)1 << width, sizeof *last_seen);
    if (!last_seen) {
        return false;
    }
    size_t priming = (size_t)10 << width;
    size_t blocks = sequence.bits / width;
    for (size_t block = 1; block <= priming; block++) {
        distance_back(sequence, width, block, last_seen);
    }
    double sum = 0;
    for (size_t first = priming + 1; first <= blocks; first += FACTORS) {
        double product = 1;
        for (size_t block = first; block < smaller(first + FACTORS, blocks + 1); block++) {
            product *= distance_back(sequence, width, block, last_seen);
        }
        sum += log2(product);
    }
    free(last_seen);

    double tested = (double)(blocks - priming);
    double length = (double)width;
    double correction = 0.7 - 0.8 / length + (4 + 32 / length) * pow(tested, -3 / length) / 15;
    double spread = correction * sqrt(2 * MOMENTS[width - SHORTEST].variance / tested);
    double excess = sum / tested - MOMENTS[width - SHORTEST].mean;
    results[ROW_UNIVERSAL] = p_value(erfc(fabs(excess) / spread));
    return true;
}
