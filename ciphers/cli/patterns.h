/* The endless plaintexts of `stream`. */
#ifndef AESTOOL_PATTERNS_H
#define AESTOOL_PATTERNS_H

#include "program.h"

enum { PATTERN_CHUNK = 65536 };

/* Ends with null. */
extern const char *const pattern_names[];

typedef struct pattern pattern;

/* From --input and --text; one to free(). `seed`, of any length, matters only to bit-flip. */
pattern *option_pattern(const options *given, const uint8_t *seed, size_t seed_len);

/* The next PATTERN_CHUNK bytes, valid until the next call. */
const uint8_t *pattern_next(pattern *self);

#endif
