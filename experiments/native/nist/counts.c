/* The tests that count ones and runs, a word at a time. */
#include "sequence.h"

INLINE size_t count_ones(struct sequence sequence, size_t start, size_t length) {
    size_t ones = 0;
    for (size_t done = 0; done < length; done += 64) {
        ones += __builtin_popcountll(bits_at(sequence, start + done, smaller(64, length - done)));
    }
    return ones;
}

INLINE struct nist_result block_frequency(struct sequence sequence, size_t block_bits) {
    size_t blocks = sequence.bits / block_bits;
    if (!blocks) {
        return p_value(NAN);
    }
    int64_t squares = 0;
    for (size_t block = 0; block < blocks; block++) {
        int64_t ones = (int64_t)count_ones(sequence, block * block_bits, block_bits);
        int64_t excess = 2 * ones - (int64_t)block_bits;
        squares += excess * excess;
    }
    return chi_square((double)blocks, (double)squares / (double)block_bits);
}

INLINE struct nist_result runs(struct sequence sequence, size_t ones) {
    double n = (double)sequence.bits;
    double share = (double)ones / n;
    if (fabs(share - 0.5) > 2 / sqrt(n)) {
        return p_value(0);
    }
    size_t count = 1;
    size_t pairs = sequence.bits - 1;
    for (size_t start = 0; start < pairs; start += 64) {
        size_t width = smaller(64, pairs - start);
        uint64_t changes = bits_at(sequence, start, width) ^ bits_at(sequence, start + 1, width);
        count += __builtin_popcountll(changes);
    }
    double spread = 2 * share * (1 - share);
    return p_value(erfc(fabs((double)count - n * spread) / (spread * sqrt(2 * n))));
}

/* Marks each bit that starts `length` ones within the word. */
INLINE uint64_t run_starts(uint64_t word, size_t length) {
    size_t covered = 1;
    for (; 2 * covered <= length; covered *= 2) {
        word &= word << covered;
    }
    return word & word << (length - covered);
}

/* Words overlap by 16 bits, so that a run of up to 16 lies whole in one of them. */
enum { RUN_STEP = 48 };

struct run_classes {
    size_t block_bits, shortest, longest;
    double probabilities[7];
};

static const struct run_classes RUN_CLASSES[] = {
    {8, 1, 4, {0.21484375, 0.3671875, 0.23046875, 0.1875}},
    {128, 4, 9, {0.1174035788, 0.242955959, 0.249363483, 0.17517706, 0.102701071, 0.112398847}},
    {10000, 10, 16, {0.0882, 0.2092, 0.2483, 0.1933, 0.1208, 0.0675, 0.0727}},
};

INLINE struct nist_result longest_run(struct sequence sequence) {
    if (sequence.bits < 128) {
        return p_value(NAN);
    }
    const struct run_classes *classes =
        &RUN_CLASSES[(sequence.bits >= 6272) + (sequence.bits >= 750000)];
    size_t counts[7] = {0};
    for (size_t end = classes->block_bits; end <= sequence.bits; end += classes->block_bits) {
        size_t best = classes->shortest;
        for (size_t start = end - classes->block_bits; start < end; start += RUN_STEP) {
            uint64_t word = bits_at(sequence, start, smaller(64, end - start));
            while (best < classes->longest && run_starts(word, best + 1)) {
                best++;
            }
        }
        counts[best - classes->shortest]++;
    }
    return goodness_of_fit(counts, classes->probabilities,
                           classes->longest - classes->shortest + 1);
}

enum { OVERLAP_BLOCK_BITS = 1032, OVERLAP_CLASSES = 6 };

/* The compound Poisson law, which sts-2.1.2 applies in place of the text's corrected table. */
static void overlap_probabilities(double eta, double *probabilities) {
    probabilities[0] = exp(-eta);
    double rest = 1 - probabilities[0];
    for (int matches = 1; matches < OVERLAP_CLASSES - 1; matches++) {
        double term = eta;
        double sum = 0;
        for (int clumps = 1; clumps <= matches; clumps++) {
            sum += term;
            term *= eta * (matches - clumps) / (clumps * (clumps + 1));
        }
        probabilities[matches] = ldexp(exp(-eta) * sum, -matches);
        rest -= probabilities[matches];
    }
    probabilities[OVERLAP_CLASSES - 1] = rest;
}

INLINE struct nist_result overlapping_template(struct sequence sequence, size_t length) {
    size_t positions = OVERLAP_BLOCK_BITS - length + 1;
    size_t counts[OVERLAP_CLASSES] = {0};
    for (size_t block = 0; block < sequence.bits / OVERLAP_BLOCK_BITS; block++) {
        size_t matches = 0;
        for (size_t done = 0; done < positions; done += RUN_STEP) {
            uint64_t word = word_at(sequence, block * OVERLAP_BLOCK_BITS + done);
            size_t ignored = 64 - smaller(RUN_STEP, positions - done);
            matches += __builtin_popcountll(run_starts(word, length) >> ignored);
        }
        counts[smaller(matches, OVERLAP_CLASSES - 1)]++;
    }
    double probabilities[OVERLAP_CLASSES];
    overlap_probabilities(ldexp((double)positions, -(int)length - 1), probabilities);
    return goodness_of_fit(counts, probabilities, OVERLAP_CLASSES);
}

CLONED static void count_all(struct sequence sequence, const struct nist_parameters *parameters,
                             struct nist_result *results) {
    double n = (double)sequence.bits;
    size_t ones = count_ones(sequence, 0, sequence.bits);
    results[ROW_FREQUENCY] = p_value(erfc(fabs(2 * (double)ones - n) / sqrt(2 * n)));
    results[ROW_BLOCK_FREQUENCY] = block_frequency(sequence, parameters->block_frequency);
    results[ROW_RUNS] = runs(sequence, ones);
    results[ROW_LONGEST_RUN] = longest_run(sequence);
    results[ROW_OVERLAPPING] = overlapping_template(sequence, parameters->overlapping);
}

void test_counts(struct sequence sequence, const struct nist_parameters *parameters,
                 struct nist_result *results) {
    count_all(sequence, parameters, results);
}
