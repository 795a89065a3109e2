/* For the sanitizers: the engine on buffers of the exact size, at the limits of its parameters.
 * Its results must not depend on the spare bits of the last byte. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "../nist.h"

enum content { NOISE, ZEROS, ONES, ALTERNATING, CONTENTS };

static const struct nist_parameters CASES[] = {
    {100, 2, 2, 2, 1, 3, 8},          {101, 128, 16, 16, 19, 20, 5000},
    {128, 128, 9, 9, 10, 16, 128},    {1033, 1033, 9, 16, 10, 16, 64},
    {6272, 65, 16, 9, 2, 4, 9},       {15005, 63, 9, 2, 10, 16, 5000},
    {387847, 128, 9, 9, 10, 16, 501}, {750001, 128, 9, 9, 10, 16, 500},
};

static void fill(uint8_t *bytes, size_t count, enum content content) {
    static const uint8_t constant[CONTENTS] = {[ONES] = 0xff, [ALTERNATING] = 0x55};
    uint64_t state = count;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1;
        bytes[i] = content == NOISE ? (uint8_t)(state >> 56) : constant[content];
    }
}

static bool ignores_spare_bits(const struct nist_parameters *parameters, uint8_t *bytes,
                               float *signs) {
    size_t bits = parameters->bits;
    const uint32_t templates[] = {1, ((uint32_t)1 << parameters->non_overlapping) - 2};
    struct nist_result results[2][NIST_ROWS];
    double moduli[2];
    for (int run = 0; run < 2; run++) {
        if (nist_run_tests(bytes, parameters, templates, 2, results[run])) {
            return false;
        }
        moduli[run] = nist_bin_modulus(bytes, bits, bits / 3);
        nist_expand(bytes, bits, signs);
        /* Every modulus is the root of 2, so all are doubtful, with room for just one. */
        size_t doubtful[1];
        size_t doubtful_count = 1;
        if (nist_count_low_bins(signs, bits / 2, sqrt(2), 1e-3, doubtful, &doubtful_count) ||
            doubtful_count != bits / 2) {
            return false;
        }
        bytes[(bits - 1) / 8] ^= (uint8_t)(0x7f >> (bits - 1) % 8);
    }
    for (size_t row = 0; row < NIST_ROWS; row++) {
        double first = results[0][row].value;
        double second = results[1][row].value;
        if (first != second && !(isnan(first) && isnan(second))) {
            return false;
        }
    }
    return moduli[0] == moduli[1];
}

int main(void) {
    int failures = 0;
    for (size_t i = 0; i < sizeof CASES / sizeof CASES[0]; i++) {
        size_t size = (CASES[i].bits + 7) / 8;
        uint8_t *bytes = malloc(size);
        float *signs = malloc(CASES[i].bits * sizeof *signs);
        for (enum content content = NOISE; content < CONTENTS; content++) {
            if (bytes) {
                fill(bytes, size, content);
            }
            if (!bytes || !signs || !ignores_spare_bits(&CASES[i], bytes, signs)) {
                printf("failed: %zu bits of content %d\n", CASES[i].bits, (int)content);
                failures++;
            }
        }
        free(bytes);
        free(signs);
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
