/* Small block ciphers as plug-ins. -DCIPHER=NAME chooses one, and -DBLOCK=N the bytes of a block.
 */
#include "aeslab_plugin.h"

#include <stdlib.h>
#include <string.h>

enum { FEISTEL, TEA, AFFINE, RARELY_WRONG, LOOKUP };

#ifndef CIPHER
#define CIPHER FEISTEL
#endif
#ifndef BLOCK
#define BLOCK 8
#endif

static const int cipher = CIPHER;
static const volatile uint8_t table[4096];

typedef struct {
    uint8_t key[16];
    unsigned rounds;
} schedule;

void *aeslab_plugin_expand_key(const uint8_t *key, size_t key_len, unsigned rounds) {
    schedule *self = key_len == sizeof self->key ? malloc(sizeof *self) : NULL;
    if (self != NULL) {
        memcpy(self->key, key, key_len);
        self->rounds = rounds;
    }
    return self;
}

static uint64_t mix(uint64_t word) {
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
    word = (word ^ word >> 27) * 0x94d049bb133111ebU;
    return word ^ word >> 31;
}

/* One half of the block is hashed with the key, and added to the other. */
static void feistel_round(const schedule *self, unsigned round, uint8_t *block) {
    size_t half = BLOCK / 2;
    size_t from = round % 2 ? half : 0;
    size_t to = round % 2 ? BLOCK : half;
    uint64_t words[2];
    memcpy(words, self->key, sizeof words);
    uint64_t hash = mix(mix(words[0] + round) + words[1]);
    for (size_t i = from; i < to; i++) {
        hash = mix(hash + block[i] + (cipher == LOOKUP ? table[16 * (size_t)block[i]] : 0));
    }
    for (size_t i = 0; i < BLOCK; i++) {
        block[i] ^= i < from || i >= to ? (uint8_t)mix(hash + i) : 0;
    }
}

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static void tea(const schedule *self, const uint8_t *in, uint8_t *out) {
    uint32_t halves[2] = {big_endian(in), big_endian(in + 4)};
    for (uint32_t step = 0; step < 2 * self->rounds; step++) {
        const uint8_t *key = self->key + 8 * (size_t)(step % 2);
        uint32_t other = halves[1 - step % 2];
        uint32_t sum = 0x9e3779b9U * (step / 2 + 1);
        halves[step % 2] +=
            ((other << 4) + big_endian(key)) ^ (other + sum) ^ ((other >> 5) + big_endian(key + 4));
    }
    for (size_t i = 0; i < 8; i++) {
        out[i] = (uint8_t)(halves[i / 4] >> (24 - 8 * (i % 4)));
    }
}

/* A matrix and a constant that depend on the key, so that its avalanche is perfect. */
static void affine(const schedule *self, const uint8_t *in, uint8_t *out) {
    uint64_t words[2];
    memcpy(words, self->key, sizeof words);
    uint64_t seed = mix(mix(words[0]) + words[1]);
    uint64_t state = 0;
    memcpy(&state, in, sizeof state);
    for (unsigned step = 0; step < 16 * self->rounds; step++) {
        uint64_t mask = mix(seed + step);
        state ^= step % 2 ? (state & mask) << (1 + mask % 31) : (state & mask) >> (1 + mask % 31);
        state = (state << 23 | state >> 41) ^ mix(mask);
    }
    memcpy(out, &state, sizeof state);
}

void aeslab_plugin_encrypt_block(const void *state, const uint8_t *in, uint8_t *out) {
    const schedule *self = state;
    memcpy(out, in, BLOCK);
    if (BLOCK != 8 && (cipher == TEA || cipher == AFFINE)) {
        abort();
    } else if (cipher == TEA) {
        tea(self, in, out);
    } else if (cipher == AFFINE) {
        affine(self, in, out);
    }
    for (unsigned round = 0; cipher != TEA && cipher != AFFINE && round < self->rounds; round++) {
        feistel_round(self, round, out);
    }
}

#ifndef ONE_WAY
void aeslab_plugin_decrypt_block(const void *state, const uint8_t *in, uint8_t *out) {
    const schedule *self = state;
    memcpy(out, in, BLOCK);
    for (unsigned round = self->rounds; round > 0; round--) {
        feistel_round(self, round - 1, out);
    }
    if (cipher == RARELY_WRONG && in[0] == 0xff) {
        out[0] ^= 1;
    }
}
#endif

void aeslab_plugin_stop(void *state) {
    free(state);
}
