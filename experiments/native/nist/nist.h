/* NIST SP 800-22 with the constants of sts-2.1.2. No function keeps state, so all are thread-safe.
 * A sequence is packed into bytes, first bit most significant. aeslab/nist/ checks all limits. */
#ifndef AESLAB_NIST_H
#define AESLAB_NIST_H

#include <stddef.h>
#include <stdint.h>

enum { NIST_ROWS = 188, NIST_TEMPLATES = 148 };

struct nist_parameters {
    size_t bits;                /* 100 to 2^24 */
    size_t block_frequency;     /* at least 2 */
    size_t non_overlapping;     /* 2 to 16 */
    size_t overlapping;         /* 2 to 16 */
    size_t approximate_entropy; /* 1 to 19 */
    size_t serial;              /* 3 to 20 */
    size_t linear_complexity;   /* 8 to 5000 */
};

/* With `degrees` of freedom, `value` is a chi-square; with none it is the p-value itself.
 * It is NaN where a test gives no result. */
struct nist_result {
    double degrees;
    double value;
};

/* Fills NIST_ROWS results in the order of the report, all but the spectral test's.
 * `templates` holds up to NIST_TEMPLATES words that cannot overlap themselves.
 * Returns 0, or -1 if memory ran out. */
int nist_run_tests(const uint8_t *bytes, const struct nist_parameters *parameters,
                   const uint32_t *templates, size_t template_count, struct nist_result *results);

/* Writes each bit as -1 or +1. */
void nist_expand(const uint8_t *bytes, size_t bits, float *signs);

/* Sorts `count` complex bins by modulus. Returns how many are surely under `threshold`, given an
 * error of at most `tolerance` times the largest modulus. `*doubtful_count` gives the room in
 * `doubtful` and receives the number of bins too close to call, whose positions go there if they
 * fit. */
size_t nist_count_low_bins(const float *bins, size_t count, double threshold, double tolerance,
                           size_t *doubtful, size_t *doubtful_count);

/* The modulus of one bin of the transform of the -1/+1 values, in double precision. */
double nist_bin_modulus(const uint8_t *bytes, size_t bits, size_t bin);

#endif
