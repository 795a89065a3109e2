/* GHASH and POLYVAL over any length. RFC 8452, appendix A, gives the one in terms of the other. */
#include "modes.h"

/* Reverses a GHASH key and multiplies it by x in POLYVAL's field. */
static void convert_ghash_key(uint8_t *out, const uint8_t *h) {
    uint64_t high = load64_be(h);
    uint64_t low = load64_be(h + 8);
    uint64_t overflow = 0 - (high >> 63);
    store_halves(out, (low << 1) ^ (overflow & 1),
                 (high << 1 | low >> 63) ^ (overflow & UINT64_C(0xc200000000000000)));
}

void aeslab_hash_key_init_short(aeslab_hash_key *key, const aeslab_backend *backend,
                                aeslab_hash_kind kind, const uint8_t *h, size_t max_len) {
    uint8_t converted[BLOCK];
    if (kind == AESLAB_GHASH) {
        convert_ghash_key(converted, h);
        h = converted;
    }
    key->ops = aeslab_backend_hash(backend);
    key->kind = kind;
    key->ops->prepare(key, h, max_len / BLOCK);
    wipe(converted, sizeof converted);
}

void aeslab_hash_key_init(aeslab_hash_key *key, const aeslab_backend *backend,
                          aeslab_hash_kind kind, const uint8_t h[AESLAB_BLOCK]) {
    aeslab_hash_key_init_short(key, backend, kind, h, SIZE_MAX);
}

void aeslab_hash_start(aeslab_hash *hash) {
    memset(hash->sum, 0, BLOCK);
    hash->pending_len = 0;
}

void aeslab_hash_update(const aeslab_hash_key *key, aeslab_hash *hash, const uint8_t *data,
                        size_t len) {
    while (len > 0) {
        size_t step = len - len % BLOCK;
        if (hash->pending_len == 0 && step > 0) {
            key->ops->update(key, hash->sum, data, step / BLOCK);
        } else {
            step = min_size(len, BLOCK - hash->pending_len);
            memcpy(hash->pending + hash->pending_len, data, step);
            hash->pending_len += step;
            if (hash->pending_len == BLOCK) {
                hash_pad(key, hash);
            }
        }
        data += step;
        len -= step;
    }
}

void aeslab_hash_finish(const aeslab_hash_key *key, aeslab_hash *hash, uint8_t out[AESLAB_BLOCK]) {
    hash_pad(key, hash);
    if (key->kind == AESLAB_GHASH) {
        store_halves(out, load64_be(hash->sum + 8), load64_be(hash->sum));
    } else {
        memcpy(out, hash->sum, BLOCK);
    }
}

static int hash_whole(mode_state *state, const message *m) {
    aeslab_hash hash;
    aeslab_hash_start(&hash);
    aeslab_hash_update(&state->hash_key, &hash, m->in, m->len);
    aeslab_hash_finish(&state->hash_key, &hash, m->tag);
    return AESLAB_OK;
}

static int set_polyval_key(mode_state *state, const key_spec *spec, const uint8_t *key) {
    aeslab_hash_key_init(&state->hash_key, spec->backend, AESLAB_POLYVAL, key);
    return AESLAB_OK;
}

static int set_ghash_key(mode_state *state, const key_spec *spec, const uint8_t *key) {
    aeslab_hash_key_init(&state->hash_key, spec->backend, AESLAB_GHASH, key);
    return AESLAB_OK;
}

/* A bare hash is timed beside AES of any key size, and takes the key's first block. */
#define BARE_HASH                                                                                  \
    .keys = {{16, 0}, {24, 0}, {32, 0}}, .block_len = 1, .tag_len = BLOCK, .hashes = true,         \
    .hash_only = true, .whole = {hash_whole}

const mode_info aeslab_polyval_mode = {.name = "polyval", .set_key = set_polyval_key, BARE_HASH};
const mode_info aeslab_ghash_mode = {.name = "ghash", .set_key = set_ghash_key, BARE_HASH};
