/* What the tests share: access to the bits, and the forms that a result takes. */
#ifndef AESLAB_NIST_SEQUENCE_H
#define AESLAB_NIST_SEQUENCE_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "nist.h"

/* A second copy for CPUs with AVX2 and POPCNT, which the loader picks. Static functions only. */
#if defined(__x86_64__) && defined(__GLIBC__) && __has_attribute(target_clones)
#define CLONED __attribute__((target_clones("avx2", "default")))
#else
#define CLONED
#endif
#define INLINE static inline __attribute__((always_inline))

/* The first 64 bits follow the last again, so windows wrap around and loads may overshoot. */
struct sequence {
    const uint8_t *bytes;
    size_t bits;
};

INLINE uint64_t load_big_endian(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

/* The 64 bits from `position` on, the first one most significant. */
INLINE uint64_t word_at(struct sequence sequence, size_t position) {
    const uint8_t *first = sequence.bytes + position / 8;
    unsigned shift = position % 8;
    return load_big_endian(first) << shift | (uint64_t)first[8] >> (8 - shift);
}

/* `width` bits, 1 to 64, as a number. */
INLINE uint64_t bits_at(struct sequence sequence, size_t position, size_t width) {
    return word_at(sequence, position) >> ((64 - width) & 63);
}

INLINE size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

INLINE double square(double x) {
    return x * x;
}

INLINE struct nist_result p_value(double p) {
    return (struct nist_result){0, p};
}

INLINE struct nist_result chi_square(double degrees, double statistic) {
    return (struct nist_result){degrees, statistic};
}

/* Compares the counts of `classes` classes with their probabilities. No counts give NaN. */
INLINE struct nist_result goodness_of_fit(const size_t *counts, const double *probabilities,
                                          size_t classes) {
    size_t total = 0;
    for (size_t i = 0; i < classes; i++) {
        total += counts[i];
    }
    double statistic = 0;
    for (size_t i = 0; i < classes; i++) {
        double expected = (double)total * probabilities[i];
        statistic += square((double)counts[i] - expected) / expected;
    }
    return chi_square((double)classes - 1, statistic);
}

/* The first row of each test. */
enum {
    ROW_FREQUENCY = 0,
    ROW_BLOCK_FREQUENCY = 1,
    ROW_CUMULATIVE_SUMS = 2,
    ROW_RUNS = 4,
    ROW_LONGEST_RUN = 5,
    ROW_RANK = 6,
    ROW_NON_OVERLAPPING = 8,
    ROW_OVERLAPPING = ROW_NON_OVERLAPPING + NIST_TEMPLATES,
    ROW_UNIVERSAL,
    ROW_APPROXIMATE_ENTROPY,
    ROW_EXCURSIONS,
    ROW_EXCURSIONS_VARIANT = ROW_EXCURSIONS + 8,
    ROW_SERIAL = ROW_EXCURSIONS_VARIANT + 18,
    ROW_LINEAR_COMPLEXITY = ROW_SERIAL + 2,
};

/* Each fills its own rows of `results`. Those that allocate return false if they cannot. */
void test_counts(struct sequence sequence, const struct nist_parameters *parameters,
                 struct nist_result *results);
void test_walk(struct sequence sequence, struct nist_result *results);
void test_rank(struct sequence sequence, struct nist_result *results);
bool test_universal(struct sequence sequence, struct nist_result *results);
bool test_linear_complexity(struct sequence sequence, size_t block_bits,
                            struct nist_result *results);
bool test_windows(struct sequence sequence, const struct nist_parameters *parameters,
                  const uint32_t *templates, size_t template_count, struct nist_result *results);

#endif
