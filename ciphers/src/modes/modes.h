/* What the modes share. */
#ifndef AESLAB_MODES_H
#define AESLAB_MODES_H

#include "backend.h"
#include "descriptor.h"

#define FIRST_LEN (FIRST_BLOCKS * BLOCK)

/* The `set_key` of a mode that decrypts with the inverse cipher. */
static inline int set_directed_key(mode_state *state, const key_spec *spec, const uint8_t *key) {
    return aeslab_key_init_reduced(&state->key, spec->backend, spec->direction, key, spec->len,
                                   spec->rounds);
}

/* The `set_key` of a mode that runs AES forwards in both directions. */
static inline int set_forward_key(mode_state *state, const key_spec *spec, const uint8_t *key) {
    return aeslab_key_init_reduced(&state->key, spec->backend, AESLAB_ENCRYPT, key, spec->len,
                                   spec->rounds);
}

/* The `start` of a mode whose IV is its first counter or feedback block. */
static inline int start_chain(mode_state *state, const message *m) {
    if (m->iv_len != BLOCK) {
        return AESLAB_BAD_IV_LENGTH;
    }
    aeslab_ctr_start(&state->chain, m->iv);
    return AESLAB_OK;
}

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

/* One message under a fresh key: the first blocks go through AES while the key is expanded, and
 * the ordinary mode takes the rest. */
INLINE int encrypt_on_the_fly(const mode_info *mode, const aeslab_backend *backend,
                              const uint8_t *key, size_t key_len, const message *m) {
    if (m->len % BLOCK != 0 && mode->block_len == BLOCK) {
        return AESLAB_PARTIAL_BLOCK;
    }
    aeslab_key schedule;
    int status = describe_key(&schedule, backend, key_len, 0);
    if (status == AESLAB_OK && m->len > 0) {
        mode->on_the_fly(&schedule, key, m->iv, m->in, m->out, m->len);
        wipe(&schedule, sizeof schedule);
    }
    return status;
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
