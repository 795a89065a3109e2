/* The parts of the spectral test on either side of scipy's single-precision transform. */
#include "sequence.h"

static const double TWO_PI = 6.283185307179586;

enum { STRETCH_BINS = 1024, STRETCH_BYTES = 256 };

void nist_expand(const uint8_t *bytes, size_t bits, float *signs) {
    float of_byte[256][8];
    for (int byte = 0; byte < 256; byte++) {
        for (int bit = 0; bit < 8; bit++) {
            of_byte[byte][bit] = (float)(2 * (byte >> (7 - bit) & 1) - 1);
        }
    }
    size_t whole = bits / 8;
    for (size_t i = 0; i < whole; i++) {
        memcpy(signs + 8 * i, of_byte[bytes[i]], sizeof of_byte[0]);
    }
    if (bits % 8) {
        memcpy(signs + 8 * whole, of_byte[bytes[whole]], bits % 8 * sizeof(float));
    }
}

INLINE float power_of(const float *bins, size_t i) {
    return bins[2 * i] * bins[2 * i] + bins[2 * i + 1] * bins[2 * i + 1];
}

/* Floats that are not negative order as their bits do, and an integer maximum vectorises. */
CLONED static float largest_power(const float *bins, size_t count) {
    union number {
        float power;
        int32_t order;
    };
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t order = (union number){.power = power_of(bins, i)}.order;
        largest = order > largest ? order : largest;
    }
    return (union number){.order = largest}.power;
}

CLONED static size_t sort_bins(const float *bins, size_t count, float low, float high,
                               size_t *doubtful, size_t *doubtful_count) {
    size_t room = *doubtful_count;
    size_t found = 0;
    size_t total = 0;
    for (size_t start = 0; start < count; start += STRETCH_BINS) {
        size_t end = smaller(start + STRETCH_BINS, count);
        uint32_t under_low = 0;
        uint32_t under_high = 0;
        for (size_t i = start; i < end; i++) {
            under_low += power_of(bins, i) < low;
            under_high += power_of(bins, i) < high;
        }
        total += under_low;
        for (size_t i = start; under_low != under_high && i < end; i++) {
            if (low <= power_of(bins, i) && power_of(bins, i) < high && found++ < room) {
                doubtful[found - 1] = i;
            }
        }
    }
    *doubtful_count = found;
    return total;
}

size_t nist_count_low_bins(const float *bins, size_t count, double threshold, double tolerance,
                           size_t *doubtful, size_t *doubtful_count) {
    double error = tolerance * sqrtf(largest_power(bins, count));
    float low = (float)square(threshold - error);
    float high = (float)square(threshold + error);
    return sort_bins(bins, count, low, high, doubtful, doubtful_count);
}

/* A complex number. */
typedef double pair __attribute__((vector_size(16)));

static pair phase_at(size_t position, size_t bin, size_t bits) {
    double angle = TWO_PI * (double)((uint64_t)position * bin % bits) / (double)bits;
    return (pair){cos(angle), sin(angle)};
}

static pair times(pair a, pair b) {
    return (pair){a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]};
}

/* Every byte's phase is the product of two from short tables, so no error builds up. */
double nist_bin_modulus(const uint8_t *bytes, size_t bits, size_t bin) {
    pair of_byte[256] = {0};
    for (size_t bit = 0; bit < 8; bit++) {
        pair phase = phase_at(bit, bin, bits);
        for (size_t byte = 0; byte < 256; byte++) {
            of_byte[byte] += byte >> (7 - bit) & 1 ? phase : -phase;
        }
    }
    pair within_stretch[STRETCH_BYTES];
    for (size_t i = 0; i < STRETCH_BYTES; i++) {
        within_stretch[i] = phase_at(8 * i, bin, bits);
    }
    size_t whole = bits / 8;
    pair sum = {0};
    for (size_t start = 0; start < whole; start += STRETCH_BYTES) {
        pair by_cosine = {0};
        pair by_sine = {0};
        for (size_t i = 0; i < smaller(STRETCH_BYTES, whole - start); i++) {
            by_cosine += of_byte[bytes[start + i]] * within_stretch[i][0];
            by_sine += of_byte[bytes[start + i]] * within_stretch[i][1];
        }
        sum += times(by_cosine + times(by_sine, (pair){0, 1}), phase_at(8 * start, bin, bits));
    }
    for (size_t position = 8 * whole; position < bits; position++) {
        pair phase = phase_at(position, bin, bits);
        sum += bytes[whole] >> (7 - position % 8) & 1 ? phase : -phase;
    }
    return hypot(sum[0], sum[1]);
}
