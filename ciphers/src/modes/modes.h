/* What the modes share. */
#ifndef AESLAB_MODES_H
#define AESLAB_MODES_H

#include "backend.h"

/* Sets all of an encryption key but its round keys. */
INLINE int describe_key(aeslab_key *key, const aeslab_backend *backend, size_t len,
                        unsigned rounds) {
    if (len != 16 && len != 24 && len != 32) {
        return AESLAB_BAD_KEY_LENGTH;
    }
    if (rounds > full_rounds(len)) {
        return AESLAB_BAD_ROUNDS;
    }
    key->backend = backend;
    key->rounds = rounds == 0 ? full_rounds(len) : rounds;
    key->key_len = (unsigned)len;
    key->direction = AESLAB_ENCRYPT;
    return AESLAB_OK;
}

INLINE int check_blocks(const aeslab_key *key, aeslab_direction direction, size_t len) {
    if (key->direction != direction) {
        return AESLAB_WRONG_DIRECTION;
    }
    return len % BLOCK == 0 ? AESLAB_OK : AESLAB_PARTIAL_BLOCK;
}

/* A function, so that a 32-bit size_t draws no warning that the test is always true. */
INLINE bool is_within(uint64_t len, uint64_t limit) {
    return len <= limit;
}

/* Adds `len` to a message's running length, unless that would pass `limit`. */
INLINE int count_text(uint64_t *total, size_t len, uint64_t limit) {
    if (len > limit - *total) {
        return AESLAB_TOO_LONG;
    }
    *total += len;
    return AESLAB_OK;
}

/* Counter mode over any length, with `crypt_blocks` for the whole blocks. */
INLINE void ctr_update(chained_function *crypt_blocks, const aeslab_key *key, aeslab_ctr *ctr,
                       const uint8_t *in, uint8_t *out, size_t len) {
    static const uint8_t zeros[BLOCK];
    while (len > 0) {
        size_t step = len - len % BLOCK;
        if (ctr->unused == 0 && step > 0) {
            crypt_blocks(key, ctr->counter, in, out, step / BLOCK);
        } else {
            if (ctr->unused == 0) {
                crypt_blocks(key, ctr->counter, zeros, ctr->keystream, 1);
                ctr->unused = BLOCK;
            }
            step = min_size(len, ctr->unused);
            const uint8_t *keystream = ctr->keystream + BLOCK - ctr->unused;
            for (size_t i = 0; i < step; i++) {
                out[i] = in[i] ^ keystream[i];
            }
            ctr->unused -= step;
        }
        in += step;
        out += step;
        len -= step;
    }
}

/* As aeslab_hash_key_init(), but cheaper when no update will be longer than `max_len`. */
void aeslab_hash_key_init_short(aeslab_hash_key *key, const aeslab_backend *backend,
                                aeslab_hash_kind kind, const uint8_t *h, size_t max_len);

/* Completes a pending block with zeros. */
INLINE void hash_pad(const aeslab_hash_key *key, aeslab_hash *hash) {
    if (hash->pending_len > 0) {
        memset(hash->pending + hash->pending_len, 0, BLOCK - hash->pending_len);
        key->ops->update(key, hash->sum, hash->pending, 1);
        hash->pending_len = 0;
    }
}

typedef enum { HASH_INPUT, HASH_OUTPUT } hashed_side;

/* The body of GCM (for a GHASH key) and of GCM-SIV (for a POLYVAL key): counter mode, with one
 * side of it hashed. `ctr` and `hash` must stand at the same place within a block. */
void aeslab_crypt_and_hash(const aeslab_key *key, aeslab_ctr *ctr, const aeslab_hash_key *hash_key,
                           aeslab_hash *hash, hashed_side side, const uint8_t *in, uint8_t *out,
                           size_t len);

#endif
