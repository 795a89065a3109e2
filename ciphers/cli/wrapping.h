/* Recognises what other programs put around ciphertext. */
#ifndef AESTOOL_WRAPPING_H
#define AESTOOL_WRAPPING_H

#include <stddef.h>
#include <stdint.h>

/* From the start of an input: the end of a sentence about it, with the remedy; or else null. */
const char *wrapping_of(const uint8_t *start, size_t len);

#endif
