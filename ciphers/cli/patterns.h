/* The endless plaintexts of `aestool stream`. Needs the library, and nothing else of aestool. */
#ifndef AESTOOL_PATTERNS_H
#define AESTOOL_PATTERNS_H

#include "aeslab.h"

#define PATTERN_CHUNK 65536
#define PATTERN_MAX_TEXT 65536

typedef enum {
    PATTERN_ZEROS,
    PATTERN_COUNTER,    /* a 128-bit big-endian block counter from 0 */
    PATTERN_TEXT,       /* a text, repeated */
    PATTERN_LOW_WEIGHT, /* all blocks by Hamming weight, and by value within a weight */
    PATTERN_BIT_FLIP    /* a pseudo-random block, then the same with bit 0, 1, ... 127 flipped */
} pattern_kind;

/* In the order of pattern_kind, ending with null. */
extern const char *const pattern_names[];

/* Large: give it static storage. */
typedef struct {
    uint8_t data[PATTERN_CHUNK + PATTERN_MAX_TEXT] __attribute__((aligned(64)));
    pattern_kind kind;
    uint64_t position; /* blocks so far, or the offset in the text */
    size_t text_len;
    uint64_t high, low; /* the next low-weight block */
    aeslab_key random_key;
    aeslab_ctr random_state;
} pattern;

/* `text` is null for the default. `seed`, of any length, matters only to bit-flip.
 * Returns null, or a sentence on what is wrong. */
const char *pattern_start(pattern *self, pattern_kind kind, const char *text, const uint8_t *seed,
                          size_t seed_len);

/* The next PATTERN_CHUNK bytes, valid until the next call. */
const uint8_t *pattern_next(pattern *self);

#endif
