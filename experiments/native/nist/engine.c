#include <stdlib.h>

#include "sequence.h"

enum { WRAPPED_BITS = 64, SPARE_BYTES = 32 };

_Static_assert(ROW_LINEAR_COMPLEXITY + 1 == NIST_ROWS, "every row belongs to a test");

static uint8_t *wrapped_copy(const uint8_t *bytes, size_t bits) {
    uint8_t *copy = calloc(bits / 8 + SPARE_BYTES, 1);
    if (!copy) {
        return NULL;
    }
    memcpy(copy, bytes, bits / 8);
    for (size_t to = bits / 8 * 8; to < bits + WRAPPED_BITS; to++) {
        size_t from = to < bits ? to : to - bits;
        unsigned bit = bytes[from / 8] >> (7 - from % 8) & 1U;
        copy[to / 8] |= (uint8_t)(bit << (7 - to % 8));
    }
    return copy;
}

int nist_run_tests(const uint8_t *bytes, const struct nist_parameters *parameters,
                   const uint32_t *templates, size_t template_count, struct nist_result *results) {
    uint8_t *copy = wrapped_copy(bytes, parameters->bits);
    if (!copy) {
        return -1;
    }
    for (size_t row = 0; row < NIST_ROWS; row++) {
        results[row] = p_value(NAN);
    }
    struct sequence sequence = {copy, parameters->bits};
    test_counts(sequence, parameters, results);
    test_walk(sequence, results);
    test_rank(sequence, results);
    bool done = test_universal(sequence, results) &&
                test_linear_complexity(sequence, parameters->linear_complexity, results) &&
                test_windows(sequence, parameters, templates, template_count, results);
    free(copy);
    return done ? 0 : -1;
}
