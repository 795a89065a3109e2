/* The endless plaintexts of `stream`. */
#ifndef AESTOOL_PATTERNS_H
#define AESTOOL_PATTERNS_H

#include "program.h"

enum { PATTERN_MAX_BLOCK = 64 };

/* Ends with null. */
extern const char *const pattern_names[];

typedef struct pattern pattern;

/* From --input and --text; one to free(). A cipher with no block of 4 bytes or more gets blocks
 * like those of AES. `seed`, of any length, matters only to bit-flip. */
pattern *option_pattern(const options *given, size_t block_len, const uint8_t *seed,
                        size_t seed_len);

/* The length of a chunk: as many pairs of blocks as fit 64 KiB. */
size_t pattern_len(const pattern *self);

/* The next chunk, valid until the next call. */
const uint8_t *pattern_next(pattern *self);

#endif
