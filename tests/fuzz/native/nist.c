/* The NIST engine with any parameters within its limits, on a buffer of the exact size. */
#include "nist.h"
#include "sandbox.h"

#include <math.h>
#include <stdlib.h>

enum { HEADER = 14 };

static size_t take(const uint8_t **data, size_t bytes, size_t least, size_t most) {
    size_t value = 0;
    while (bytes-- > 0) {
        value = value << 8 | *(*data)++;
    }
    return least + value % (most - least + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    if (len <= HEADER) {
        return 0;
    }
    struct nist_parameters parameters;
    /* Long sequences are slow, so they are rare. */
    size_t longest = take(&data, 1, 0, 255) == 255 ? 1 << 20 : 1 << 13;
    parameters.bits = take(&data, 3, 100, longest);
    parameters.block_frequency = take(&data, 2, 2, 1 << 16);
    parameters.non_overlapping = take(&data, 1, 2, 16);
    parameters.overlapping = take(&data, 1, 2, 16);
    parameters.approximate_entropy = take(&data, 1, 1, 19);
    parameters.serial = take(&data, 1, 3, 20);
    parameters.linear_complexity = take(&data, 2, 8, 5000);
    size_t bin = take(&data, 2, 0, parameters.bits / 2);

    size_t size = (parameters.bits + 7) / 8;
    uint8_t *bytes = malloc(size);
    float *signs = malloc(parameters.bits * sizeof *signs);
    REQUIRE(bytes != NULL && signs != NULL);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = data[i % (len - HEADER)];
    }
    const uint32_t templates[] = {1, ((uint32_t)1 << parameters.non_overlapping) - 2};
    struct nist_result results[NIST_ROWS] = {0};
    REQUIRE(nist_run_tests(bytes, &parameters, templates, 2, results) == 0);
    for (size_t row = 0; row < NIST_ROWS; row++) {
        REQUIRE(results[row].degrees >= 0 && !isinf(results[row].value));
    }
    nist_expand(bytes, parameters.bits, signs);
    REQUIRE(nist_bin_modulus(bytes, parameters.bits, bin) <= (double)parameters.bits * (1 + 1e-9));
    free(bytes);
    free(signs);
    return 0;
}
