/* One histogram of sliding windows serves the 148 templates, approximate entropy and serial. */
#include <stdlib.h>

#include "sequence.h"

enum { TEMPLATE_BLOCKS = 8 };

struct histogram {
    uint32_t *counts;
    size_t width;
};

/* Counts the windows that start from `start` up to `end`. */
CLONED static void count_windows(struct sequence sequence, size_t start, size_t end,
                                 struct histogram histogram) {
    uint64_t mask = ((uint64_t)1 << histogram.width) - 1;
    for (; start + 32 <= end; start += 32) {
        uint64_t word = bits_at(sequence, start, 31 + histogram.width);
#pragma GCC unroll 32
        for (int shift = 0; shift < 32; shift++) {
            histogram.counts[word & mask]++;
            word >>= 1;
        }
    }
    for (; start < end; start++) {
        histogram.counts[bits_at(sequence, start, histogram.width)]++;
    }
}

CLONED static uint32_t count_with_prefix(struct histogram histogram, uint32_t prefix,
                                         size_t length) {
    size_t endings = (size_t)1 << (histogram.width - length);
    uint32_t total = 0;
    for (size_t ending = 0; ending < endings; ending++) {
        total += histogram.counts[prefix * endings + ending];
    }
    return total;
}

/* Fills the histogram block by block. A template cannot overlap itself, so its matches in a block
 * are the windows that the block added, less those that run over its end. */
static void count_templates(struct sequence sequence, struct histogram histogram, size_t length,
                            const uint32_t *templates, size_t template_count,
                            struct nist_result *results) {
    size_t block_bits = sequence.bits / TEMPLATE_BLOCKS;
    double chance = ldexp(1, -(int)length);
    double mean = ((double)block_bits - (double)length + 1) * chance;
    double variance = (double)block_bits * (chance - (2 * (double)length - 1) * square(chance));
    uint32_t earlier[NIST_TEMPLATES] = {0};
    double statistics[NIST_TEMPLATES] = {0};
    for (size_t block = 0; block < TEMPLATE_BLOCKS; block++) {
        size_t end = (block + 1) * block_bits;
        count_windows(sequence, end - block_bits, end, histogram);
        for (size_t i = 0; i < template_count; i++) {
            uint32_t total = count_with_prefix(histogram, templates[i], length);
            uint32_t matches = total - earlier[i];
            earlier[i] = total;
            for (size_t start = end - smaller(length - 1, block_bits); start < end; start++) {
                matches -= bits_at(sequence, start, length) == templates[i];
            }
            statistics[i] += square(matches - mean) / variance;
        }
    }
    count_windows(sequence, TEMPLATE_BLOCKS * block_bits, sequence.bits, histogram);
    for (size_t i = 0; i < template_count; i++) {
        results[ROW_NON_OVERLAPPING + i] = chi_square(TEMPLATE_BLOCKS, statistics[i]);
    }
}

/* Drops the last bit of every window. */
INLINE void narrow(struct histogram *histogram) {
    histogram->width--;
    for (size_t value = 0; value < (size_t)1 << histogram->width; value++) {
        histogram->counts[value] = histogram->counts[2 * value] + histogram->counts[2 * value + 1];
    }
}

/* The psi-square statistic plus n, which cancels in the differences that are tested. */
INLINE double psi_square(struct histogram histogram, double n) {
    uint64_t squares = 0;
    for (size_t value = 0; value < (size_t)1 << histogram.width; value++) {
        squares += (uint64_t)histogram.counts[value] * histogram.counts[value];
    }
    return ldexp((double)squares, (int)histogram.width) / n;
}

/* n phi, less its value for an even histogram: small terms keep the sum accurate. */
static double divergence(struct histogram histogram, double n) {
    double even = ldexp(n, -(int)histogram.width);
    double sum = 0;
    for (size_t value = 0; value < (size_t)1 << histogram.width; value++) {
        double count = histogram.counts[value];
        sum += count > 0 ? count * log(count / even) : 0;
    }
    return sum;
}

CLONED static void test_each_width(struct histogram histogram,
                                   const struct nist_parameters *parameters,
                                   struct nist_result *results) {
    double n = (double)parameters->bits;
    size_t serial = parameters->serial;
    size_t entropy = parameters->approximate_entropy;
    double psi[3] = {0};
    double entropy_statistic = 0;
    for (; histogram.width > 0; narrow(&histogram)) {
        if (histogram.width <= serial && serial - histogram.width < 3) {
            psi[serial - histogram.width] = psi_square(histogram, n);
        }
        if (histogram.width == entropy + 1) {
            entropy_statistic += 2 * divergence(histogram, n);
        } else if (histogram.width == entropy) {
            entropy_statistic -= 2 * divergence(histogram, n);
        }
    }
    results[ROW_APPROXIMATE_ENTROPY] = chi_square(ldexp(1, (int)entropy), entropy_statistic);
    results[ROW_SERIAL] = chi_square(ldexp(1, (int)serial - 1), psi[0] - psi[1]);
    results[ROW_SERIAL + 1] = chi_square(ldexp(1, (int)serial - 2), psi[0] - 2 * psi[1] + psi[2]);
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

bool test_windows(struct sequence sequence, const struct nist_parameters *parameters,
                  const uint32_t *templates, size_t template_count, struct nist_result *results) {
    size_t length = parameters->non_overlapping;
    size_t width = larger(larger(parameters->serial, parameters->approximate_entropy + 1), length);
    struct histogram histogram = {calloc((size_t)1 << width, sizeof(uint32_t)), width};
    if (!histogram.counts) {
        return false;
    }
    count_templates(sequence, histogram, length, templates, template_count, results);
    test_each_width(histogram, parameters, results);
    free(histogram.counts);
    return true;
}
