/* AES and POLYVAL straight from their definitions, sharing no code or table with the library. */
#ifndef TESTS_TEXTBOOK_H
#define TESTS_TEXTBOOK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* SubBytes, ShiftRows, MixColumns if `mix`, and AddRoundKey; or the first three's inverses. */
void textbook_round(uint8_t *state, const uint8_t *round_key, bool inverse, bool mix);

void textbook_encrypt(const uint8_t *key, size_t key_len, size_t rounds, uint8_t *block);

/* sum = (sum + block) * h / x^128. */
void textbook_polyval_step(uint8_t *sum, const uint8_t *h, const uint8_t *block);

#endif
