#include "measure.h"

#include "backend.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_ascending(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
}

/* The lower quartile: noise mostly lengthens an attempt, but a slow calibration shortens one. */
static double cycles_per_instruction(probe_function *probe) {
    enum { ATTEMPTS = 21, ITERATIONS = 8000 };
    double cycles[ATTEMPTS];
    for (size_t i = 0; i < ATTEMPTS; i++) {
        probe(ITERATIONS / 8); /* wide units take a while to wake */
        core_clock_start();
        double start = monotonic_seconds();
        probe(ITERATIONS);
        double seconds = monotonic_seconds() - start;
        cycles[i] = seconds * core_clock_stop() / (ITERATIONS * PROBE_LENGTH);
    }
    sort_ascending(cycles, ATTEMPTS);
    return cycles[ATTEMPTS / 4];
}

bool measure_rates(const aeslab_backend *backend, instruction_rates *rates) {
    const parallel_ops *ops = backend->parallel;
    probe_function *multiply = aeslab_backend_hash(backend)->probe_throughput;
    if (ops->probe_latency == NULL) {
        return false;
    }
    rates->lanes = ops->lanes;
    rates->latency_cycles = cycles_per_instruction(ops->probe_latency);
    rates->instructions_per_cycle = 1 / cycles_per_instruction(ops->probe_throughput);
    rates->multiplies_per_cycle = multiply ? 1 / cycles_per_instruction(multiply) : 0;
    return true;
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

double bound_cycles_per_byte(const instruction_rates *rates, const mode_info *mode,
                             aeslab_direction direction, size_t key_len, size_t streams) {
    enum { KARATSUBA_MULTIPLIES = 3 };
    double rounds = full_rounds(key_len);
    double vector_bytes = (double)rates->lanes * AESLAB_BLOCK;
    double aes = rounds / rates->instructions_per_cycle / vector_bytes;
    double hash = 0;
    if (mode->hashes && rates->multiplies_per_cycle > 0) {
        hash = KARATSUBA_MULTIPLIES / rates->multiplies_per_cycle / vector_bytes;
    }
    if (mode->hash_only) {
        return hash;
    }
    if (mode->serial[direction]) {
        aes = larger(aes, rounds * rates->latency_cycles / AESLAB_BLOCK / (double)streams);
    }
    if (mode->absorb != NULL && direction == AESLAB_ENCRYPT && streams == 1) {
        return hash + aes; /* the counter comes from the hash of the whole message */
    }
    return larger(aes, hash);
}
