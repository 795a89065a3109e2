/* Speck128/128 (Beaulieu et al., 2013) in CBC mode, as an aeslab plug-in. For study only. */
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
    block previous;
} speck_cbc;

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

static block add(block a, block b) {
    return (block){a.y ^ b.y, a.x ^ b.x};
}

void *aeslab_plugin_start(const uint8_t *key, size_t key_len, const uint8_t *iv, size_t iv_len) {
    speck_cbc *self = key_len == BLOCK_LEN && iv_len == BLOCK_LEN ? malloc(sizeof *self) : NULL;
    if (self == NULL) {
        return NULL;
    }
    block schedule = load(key);
    for (unsigned round = 0; round < ROUNDS; round++) {
        self->round_keys[round] = schedule.y;
        schedule = forward_round(schedule, round);
    }
    self->previous = load(iv);
    return self;
}

size_t aeslab_plugin_encrypt(void *state, const uint8_t *in, uint8_t *out, size_t len) {
    speck_cbc *self = state;
    size_t done = 0;
    for (; done + BLOCK_LEN <= len; done += BLOCK_LEN) {
        block b = add(load(in + done), self->previous);
        for (unsigned round = 0; round < ROUNDS; round++) {
            b = forward_round(b, self->round_keys[round]);
        }
        self->previous = b;
        memcpy(out + done, &b, BLOCK_LEN);
    }
    return done;
}

size_t aeslab_plugin_decrypt(void *state, const uint8_t *in, uint8_t *out, size_t len) {
    speck_cbc *self = state;
    size_t done = 0;
    for (; done + BLOCK_LEN <= len; done += BLOCK_LEN) {
        block b = load(in + done);
        for (unsigned round = ROUNDS; round > 0; round--) {
            b = inverse_round(b, self->round_keys[round - 1]);
        }
        b = add(b, self->previous);
        self->previous = load(in + done);
        memcpy(out + done, &b, BLOCK_LEN);
    }
    return done;
}

void aeslab_plugin_stop(void *state) {
    free(state);
}
