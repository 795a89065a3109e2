/* Keys, IVs and associated data, given in hex. Every function exits with one line on bad input. */
#ifndef AESTOOL_HEX_H
#define AESTOOL_HEX_H

#include "options.h"

/* Gives the number of bytes. `what` names the value in a message, which never quotes it. */
size_t decode_hex(const char *what, const char *text, uint8_t *out, size_t capacity);

/* From --key or --key-file. Gives the length, which suits the mode. */
size_t option_key(const options *given, aeslab_mode mode, uint8_t key[AESLAB_MAX_KEY]);

/* From --iv, which must be `len` bytes. */
void option_iv(const options *given, uint8_t *iv, size_t len);

#endif
