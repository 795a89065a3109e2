/* NIST SP 800-38D. */
#include "modes.h"

static bool is_tag_length(size_t len) {
    return len == 4 || len == 8 || (len >= 12 && len <= AESLAB_TAG);
}

/* Ends a hash with the block that holds two lengths in bits. */
static void finish_hash(const aeslab_hash_key *key, aeslab_hash *hash, uint64_t first_len,
                        uint64_t second_len, uint8_t *out) {
    uint8_t lengths[BLOCK];
    store_halves(lengths, __builtin_bswap64(first_len * 8), __builtin_bswap64(second_len * 8));
    hash_pad(key, hash);
    key->ops->update(key, hash->sum, lengths, 1);
    aeslab_hash_finish(key, hash, out);
}

int aeslab_gcm_key_init(aeslab_gcm_key *key, const aeslab_key *cipher) {
    uint8_t h[BLOCK] = {0};
    int status = aeslab_ecb_encrypt(cipher, h, h, BLOCK);
    if (status == AESLAB_OK) {
        key->cipher = *cipher;
        aeslab_hash_key_init(&key->hash, cipher->backend, AESLAB_GHASH, h);
    }
    wipe(h, sizeof h);
    return status;
}

INLINE int check_start(size_t iv_len, size_t aad_len) {
    if (iv_len == 0 || !is_within(iv_len, AESLAB_GCM_MAX_AAD)) {
        return AESLAB_BAD_IV_LENGTH;
    }
    return is_within(aad_len, AESLAB_GCM_MAX_AAD) ? AESLAB_OK : AESLAB_TOO_LONG;
}

__attribute__((noinline)) static void hash_iv(const aeslab_hash_key *key, const uint8_t *iv,
                                              size_t iv_len, uint8_t *counter) {
    aeslab_hash hash;
    aeslab_hash_start(&hash);
    aeslab_hash_update(key, &hash, iv, iv_len);
    finish_hash(key, &hash, 0, iv_len, counter);
    wipe(&hash, sizeof hash);
}

INLINE void first_counter(const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len,
                          uint8_t *counter) {
    if (iv_len == AESLAB_NONCE) {
        store_halves(counter, load64_le(iv), load32_le(iv + 8) | UINT64_C(1) << 56);
    } else {
        hash_iv(&key->hash, iv, iv_len, counter);
    }
}

int aeslab_gcm_start(aeslab_gcm *gcm, const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len,
                     const uint8_t *aad, size_t aad_len) {
    static const uint8_t zeros[BLOCK];
    int status = check_start(iv_len, aad_len);
    if (status != AESLAB_OK) {
        return status;
    }
    uint8_t *counter = gcm->ctr.counter;
    first_counter(key, iv, iv_len, counter);
    key->cipher.backend->parallel->ctr32_be(&key->cipher, counter, zeros, gcm->tag_mask, 1);
    gcm->ctr.unused = 0;
    gcm->key = key;
    gcm->aad_len = aad_len;
    gcm->text_len = 0;
    aeslab_hash_start(&gcm->hash);
    aeslab_hash_update(&key->hash, &gcm->hash, aad, aad_len);
    hash_pad(&key->hash, &gcm->hash);
    return AESLAB_OK;
}

static int update(aeslab_gcm *gcm, hashed_side side, const uint8_t *in, uint8_t *out, size_t len) {
    int status = count_text(&gcm->text_len, len, AESLAB_GCM_MAX_TEXT);
    if (status == AESLAB_OK) {
        const aeslab_gcm_key *key = gcm->key;
        aeslab_crypt_and_hash(&key->cipher, &gcm->ctr, &key->hash, &gcm->hash, side, in, out, len);
    }
    return status;
}

int aeslab_gcm_encrypt(aeslab_gcm *gcm, const uint8_t *in, uint8_t *out, size_t len) {
    return update(gcm, HASH_OUTPUT, in, out, len);
}

int aeslab_gcm_decrypt(aeslab_gcm *gcm, const uint8_t *in, uint8_t *out, size_t len) {
    return update(gcm, HASH_INPUT, in, out, len);
}

int aeslab_gcm_tag(aeslab_gcm *gcm, uint8_t *tag, size_t tag_len) {
    if (!is_tag_length(tag_len)) {
        return AESLAB_BAD_TAG_LENGTH;
    }
    uint8_t full[BLOCK];
    finish_hash(&gcm->key->hash, &gcm->hash, gcm->aad_len, gcm->text_len, full);
    xor_block(full, full, gcm->tag_mask);
    memcpy(tag, full, tag_len);
    wipe(full, sizeof full);
    wipe(gcm, sizeof *gcm);
    return AESLAB_OK;
}

int aeslab_gcm_verify(aeslab_gcm *gcm, const uint8_t *tag, size_t tag_len) {
    uint8_t expected[AESLAB_TAG];
    int status = aeslab_gcm_tag(gcm, expected, tag_len);
    if (status == AESLAB_OK && !equal_in_constant_time(expected, tag, tag_len)) {
        status = AESLAB_BAD_TAG;
    }
    wipe(expected, sizeof expected);
    return status;
}

/* For a back end without a carry-less multiply, and for reduced rounds. */
__attribute__((noinline)) static void
in_pieces(const aeslab_gcm_key *key, aeslab_direction direction, const message *m, uint8_t *tag) {
    aeslab_gcm gcm;
    if (aeslab_gcm_start(&gcm, key, m->iv, m->iv_len, m->aad, m->aad_len) == AESLAB_OK) {
        update(&gcm, direction == AESLAB_ENCRYPT ? HASH_OUTPUT : HASH_INPUT, m->in, m->out, m->len);
        aeslab_gcm_tag(&gcm, tag, AESLAB_TAG);
    }
}

/* Crypts the text and gives the full tag, or else refuses before anything is written. */
INLINE int crypt_whole(const aeslab_gcm_key *key, aeslab_direction direction, const message *m,
                       size_t tag_len, uint8_t *full_tag) {
    if (!is_tag_length(tag_len)) {
        return AESLAB_BAD_TAG_LENGTH;
    }
    int status = is_within(m->len, AESLAB_GCM_MAX_TEXT) ? check_start(m->iv_len, m->aad_len)
                                                        : AESLAB_TOO_LONG;
    if (status != AESLAB_OK) {
        return status;
    }
    whole_gcm_function *in_one_pass = key->hash.ops->gcm[direction];
    if (in_one_pass == NULL || key->cipher.rounds < MIN_FULL_ROUNDS) {
        in_pieces(key, direction, m, full_tag);
        return AESLAB_OK;
    }
    uint8_t counter[BLOCK];
    first_counter(key, m->iv, m->iv_len, counter);
    in_one_pass(key, counter, m, full_tag);
    wipe(counter, sizeof counter); /* a hashed IV would give away the hash key */
    return AESLAB_OK;
}

INLINE int open_message(const aeslab_gcm_key *key, const message *m, const uint8_t *tag,
                        size_t tag_len) {
    uint8_t expected[AESLAB_TAG];
    int status = crypt_whole(key, AESLAB_DECRYPT, m, tag_len, expected);
    if (status == AESLAB_OK && !equal_in_constant_time(expected, tag, tag_len)) {
        aeslab_wipe(m->out, m->len);
        status = AESLAB_BAD_TAG;
    }
    wipe(expected, sizeof expected);
    return status;
}

int aeslab_gcm_seal(const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len, const uint8_t *aad,
                    size_t aad_len, const uint8_t *in, uint8_t *out, size_t len, uint8_t *tag,
                    size_t tag_len) {
    message m = {iv, iv_len, aad, aad_len, in, NULL, len, NULL};
    m.out = out;
    if (tag_len == AESLAB_TAG) {
        return crypt_whole(key, AESLAB_ENCRYPT, &m, AESLAB_TAG, tag);
    }
    uint8_t full[AESLAB_TAG];
    int status = crypt_whole(key, AESLAB_ENCRYPT, &m, tag_len, full);
    if (status == AESLAB_OK) {
        memcpy(tag, full, tag_len);
    }
    wipe(full, sizeof full);
    return status;
}

int aeslab_gcm_open(const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len, const uint8_t *aad,
                    size_t aad_len, const uint8_t *in, uint8_t *out, size_t len, const uint8_t *tag,
                    size_t tag_len) {
    return open_message(key, &(message){iv, iv_len, aad, aad_len, in, out, len, NULL}, tag,
                        tag_len);
}

static int set_key(mode_state *state, const key_spec *spec, const uint8_t *key) {
    int status = set_forward_key(state, spec, key);
    return status == AESLAB_OK ? aeslab_gcm_key_init(&state->gcm_key, &state->key) : status;
}

static int start_pieces(mode_state *state, const message *m) {
    return aeslab_gcm_start(&state->gcm, &state->gcm_key, m->iv, m->iv_len, m->aad, m->aad_len);
}

static int encrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_gcm_encrypt(&state->gcm, in, out, len);
}

static int decrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_gcm_decrypt(&state->gcm, in, out, len);
}

static int make_tag(mode_state *state, uint8_t *tag) {
    return aeslab_gcm_tag(&state->gcm, tag, AESLAB_TAG);
}

static int seal_whole(mode_state *state, const message *m) {
    return crypt_whole(&state->gcm_key, AESLAB_ENCRYPT, m, AESLAB_TAG, m->tag);
}

static int open_whole(mode_state *state, const message *m) {
    return open_message(&state->gcm_key, m, m->tag, AESLAB_TAG);
}

const mode_info aeslab_gcm_mode = {
    .name = "gcm",
    .keys = {{16, 0xb51987947de25a63}, {24, 0xa18fa9652910ee54}, {32, 0xe7d78e78646dc0f9}},
    .iv_len = AESLAB_NONCE,
    .block_len = 1,
    .tag_len = AESLAB_TAG,
    .max_len = AESLAB_GCM_MAX_TEXT,
    .any_iv_len = true,
    .hashes = true,
    .set_key = set_key,
    .start = start_pieces,
    .crypt = {encrypt_piece, decrypt_piece},
    .whole = {seal_whole, open_whole},
    .make_tag = make_tag,
};
