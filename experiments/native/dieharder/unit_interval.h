#ifndef DIEHARDER_UNIT_INTERVAL_H
#define DIEHARDER_UNIT_INTERVAL_H

#include <stdint.h>

/* word / (2^32 - 1), to the last bit, without a division: the quotient is the word's digits
 * repeated, and three repeats settle the rounding. check_unit_interval.c tries every word. */
static inline double unit_interval(uint32_t word) {
    double value = word;
    return value * 0x1p-32 + value * (0x1p-64 + 0x1p-96);
}

#endif
