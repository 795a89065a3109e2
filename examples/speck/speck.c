/* Speck128/128 (Beaulieu et al., 2013) as an aeslab plug-in: a port of speck.py. For study only. */
#include "aeslab_plugin.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 32, BLOCK_LEN = 16 };

/* Copied straight from bytes, which is right on a little-endian CPU. */
typedef struct {
    uint64_t y, x;
} block;

typedef struct {
    uint64_t round_keys[ROUNDS];
    unsigned rounds;
} schedule;

static uint64_t rotate_left(uint64_t word, unsigned count) {
    return word << count | word >> (64 - count);
}

static block forward_round(block b, uint64_t key) {
    b.x = (rotate_left(b.x, 56) + b.y) ^ key;
    b.y = rotate_left(b.y, 3) ^ b.x;
    return b;
}

static block inverse_round(block b, uint64_t key) {
    b.y = rotate_left(b.y ^ b.x, 61);
    b.x = rotate_left((b.x ^ key) - b.y, 8);
    return b;
}

static block load(const uint8_t *bytes) {
    block b;
    memcpy(&b, bytes, BLOCK_LEN);
    return b;
}

void *aeslab_plugin_expand_key(const uint8_t *key, size_t key_len, unsigned rounds) {
    schedule *self = key_len == BLOCK_LEN && rounds <= ROUNDS ? malloc(sizeof *self) : NULL;
    if (self == NULL) {
        return NULL;
    }
    self->rounds = rounds > 0 ? rounds : ROUNDS;
    block words = load(key);
    for (unsigned round = 0; round < self->rounds; round++) {
        self->round_keys[round] = words.y;
        words = forward_round(words, round);
    }
    return self;
}

void aeslab_plugin_encrypt_block(const void *state, const uint8_t *in, uint8_t *out) {
    const schedule *self = state;
    block b = load(in);
    for (unsigned round = 0; round < self->rounds; round++) {
        b = forward_round(b, self->round_keys[round]);
    }
    memcpy(out, &b, BLOCK_LEN);
}

void aeslab_plugin_decrypt_block(const void *state, const uint8_t *in, uint8_t *out) {
    const schedule *self = state;
    block b = load(in);
    for (unsigned round = self->rounds; round > 0; round--) {
        b = inverse_round(b, self->round_keys[round - 1]);
    }
    memcpy(out, &b, BLOCK_LEN);
}

void aeslab_plugin_stop(void *state) {
    free(state);
}
