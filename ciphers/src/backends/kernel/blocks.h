/* ECB, CBC decryption and CTR: everything whose blocks are independent. */
#ifndef AESLAB_KERNEL_BLOCKS_H
#define AESLAB_KERNEL_BLOCKS_H

#include "common.h"

/* With only VECTORS in flight, every XOR that takes an AES unit's turn stalls a chain. Half as many
 * again still fit 16 registers, and decrypt CBC 5 to 9% faster on Zen 5. */
#define LONG_STEP ((size_t)12)

typedef enum { ECB_ENCRYPT, ECB_DECRYPT, CBC_DECRYPT, CTR32_BE, CTR32_LE } job;

/* A place in a message. */
typedef struct {
    const uint8_t *first_key;
    const uint8_t *last_key;
    const uint8_t *in;
    uint8_t *out;
    vec chain; /* CBC: the previous block in every lane. CTR: the next counters, little-endian. */
} cursor;

INLINE bool is_ctr(job kind) {
    return kind == CTR32_BE || kind == CTR32_LE;
}

INLINE bool decrypts(job kind) {
    return kind == ECB_DECRYPT || kind == CBC_DECRYPT;
}

static const _Alignas(64) uint32_t small_numbers[][4] = {{0}, {1}, {2}, {3}, {4}};

INLINE cursor cursor_start(job kind, const aeslab_key *key, const uint8_t *chain, const uint8_t *in,
                           uint8_t *out) {
    cursor at = {key->round_keys[0], key->round_keys[key->rounds], in, NULL, vec_zero()};
    at.out = out;
    if (kind == CBC_DECRYPT || is_ctr(kind)) {
        at.chain = kind == CTR32_BE ? vec_reverse(vec_broadcast(chain)) : vec_broadcast(chain);
    }
    if (is_ctr(kind) && LANES > 1) {
        at.chain = vec_add32(at.chain, vec_load((const uint8_t *)small_numbers));
    }
    return at;
}

INLINE void cursor_save(job kind, const cursor *at, uint8_t *chain) {
    if (kind == CBC_DECRYPT || is_ctr(kind)) {
        vec_store_part(chain, kind == CTR32_BE ? vec_reverse(at->chain) : at->chain, 1);
    }
}

/* A step takes `count` vectors of `lanes` blocks. Only a single vector may be part full. */
INLINE void begin_step(job kind, cursor *at, vec *x, size_t count, size_t lanes) {
    vec key = vec_broadcast(at->first_key);
    EACH(i, count) {
        if (is_ctr(kind)) {
            x[i] = kind == CTR32_BE ? vec_reverse(at->chain) : at->chain;
            at->chain = vec_add32(at->chain, vec_broadcast((const uint8_t *)small_numbers[lanes]));
            PIN(at->chain);
        } else {
            x[i] = vec_load_part(at->in + i * VEC_BYTES, lanes);
        }
        x[i] = aes_enter(x[i], key);
    }
}

INLINE void one_round(job kind, const uint8_t *round_key, vec *x, size_t count) {
    vec key = vec_broadcast(round_key - KEY_LAG * BLOCK);
    EACH(i, count) {
        x[i] = aes_round(x[i], key, decrypts(kind));
        PIN(x[i]);
    }
}

/* From `round` up to, but without, the last. */
INLINE void middle_rounds(job kind, const cursor *at, size_t round, vec *x, size_t count) {
    for (const uint8_t *key = at->first_key + round * BLOCK; key != at->last_key; key += BLOCK) {
        one_round(kind, key, x, count);
    }
}

/* The mode's XOR goes into the last round key, off the critical path. Vectors are stored from the
 * last to the first, so that CBC in place has read each block before it is overwritten. */
INLINE void end_step(job kind, cursor *at, vec *x, size_t count, size_t lanes) {
    vec previous_key = vec_broadcast(at->last_key - BLOCK);
    vec last_key = vec_broadcast(at->last_key);
    size_t len = count * lanes * BLOCK;
    vec before = at->chain;
    if (kind == CBC_DECRYPT) {
        at->chain = vec_broadcast(at->in + len - BLOCK);
    }
    EACH(from_end, count) {
        size_t i = kind == CBC_DECRYPT ? count - 1 - from_end : from_end;
        const uint8_t *in = at->in + i * VEC_BYTES;
        vec key = last_key;
        if (is_ctr(kind)) {
            key = vec_xor(key, vec_load_part(in, lanes));
        } else if (kind == CBC_DECRYPT && i > 0) {
            key = vec_xor(key, vec_load(in - BLOCK));
        } else if (kind == CBC_DECRYPT) {
            key = vec_xor(key, vec_prepend(before, vec_load_part(in, lanes)));
        }
        vec result = aes_leave(x[i], previous_key, key, decrypts(kind));
        vec_store_part(at->out + i * VEC_BYTES, result, lanes);
    }
    at->in += len;
    at->out += len;
}

INLINE void step(job kind, cursor *at, size_t count, size_t lanes) {
    vec x[LONG_STEP];
    begin_step(kind, at, x, count, lanes);
    /* The rounds that every full key has are unrolled. */
    size_t round = 1;
    if (at->last_key >= at->first_key + MIN_FULL_ROUNDS * BLOCK) {
        UNROLL for (; round < MIN_FULL_ROUNDS; round++) {
            one_round(kind, at->first_key + round * BLOCK, x, count);
        }
    }
    middle_rounds(kind, at, round, x, count);
    end_step(kind, at, x, count, lanes);
}

INLINE void run(job kind, const aeslab_key *key, uint8_t *chain, const uint8_t *in, uint8_t *out,
                size_t blocks) {
    cursor at = cursor_start(kind, key, chain, in, out);
    /* Counters need registers of their own, which leaves none for a long step. */
    const size_t vectors = is_ctr(kind) ? VECTORS : LONG_STEP;
    for (; blocks >= vectors * LANES; blocks -= vectors * LANES) {
        step(kind, &at, vectors, LANES);
    }
    /* The steps of the tail do not depend on each other, so the CPU overlaps them. */
    if (vectors > 8 && blocks & 8 * LANES) {
        step(kind, &at, 8, LANES);
    }
    if (blocks & 4 * LANES) {
        step(kind, &at, 4, LANES);
    }
    if (blocks & 2 * LANES) {
        step(kind, &at, 2, LANES);
    }
    if (blocks & LANES) {
        step(kind, &at, 1, LANES);
    }
    if (LANES > 2 && blocks & 2) {
        step(kind, &at, 1, 2);
    }
    if (LANES > 1 && blocks & 1) {
        step(kind, &at, 1, 1);
    }
    cursor_save(kind, &at, chain);
}

static void ecb_encrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t blocks) {
    run(ECB_ENCRYPT, key, NULL, in, out, blocks);
}

static void ecb_decrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t blocks) {
    run(ECB_DECRYPT, key, NULL, in, out, blocks);
}

static void cbc_decrypt(const aeslab_key *key, uint8_t *iv, const uint8_t *in, uint8_t *out,
                        size_t blocks) {
    run(CBC_DECRYPT, key, iv, in, out, blocks);
}

static void ctr32_be(const aeslab_key *key, uint8_t *counter, const uint8_t *in, uint8_t *out,
                     size_t blocks) {
    run(CTR32_BE, key, counter, in, out, blocks);
}

static void ctr32_le(const aeslab_key *key, uint8_t *counter, const uint8_t *in, uint8_t *out,
                     size_t blocks) {
    run(CTR32_LE, key, counter, in, out, blocks);
}

#endif
