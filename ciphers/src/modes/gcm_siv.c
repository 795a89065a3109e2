/* RFC 8452. */
#include "modes.h"

#define TOP_BIT (UINT64_C(1) << 63)

/* Each block of (index, nonce) gives eight bytes: two for the hash key, the rest for the cipher. */
static void derive_keys(aeslab_gcm_siv *siv, const aeslab_key *key, size_t max_len) {
    enum { MAX_BLOCKS = 2 + AESLAB_MAX_KEY / 8, WHOLE_VECTORS = 8 };
    static const uint8_t zeros[WHOLE_VECTORS * BLOCK];
    uint8_t blocks[WHOLE_VECTORS * BLOCK];
    uint8_t derived[MAX_BLOCKS * 8];
    uint8_t counter[BLOCK];
    const parallel_ops *ops = key->backend->parallel;
    size_t needed = 2 + key->key_len / 8;

    store_halves(counter, (uint64_t)load32_le(siv->nonce) << 32, load64_le(siv->nonce + 4));
    ops->ctr32_le(key, counter, zeros, blocks, (needed + ops->lanes - 1) & ~(ops->lanes - 1));
    for (size_t i = 0; i < needed; i += 2) {
        const uint8_t *pair = blocks + i * BLOCK;
        store_halves(derived + i * 8, load64_le(pair), load64_le(pair + BLOCK));
    }
    aeslab_hash_key_init_short(&siv->hash_key, key->backend, AESLAB_POLYVAL, derived, max_len);
    aeslab_key_init_reduced(&siv->cipher, key->backend, AESLAB_ENCRYPT, derived + BLOCK,
                            key->key_len, key->rounds);
    wipe(blocks, sizeof blocks);
    wipe(derived, sizeof derived);
}

/* `max_text` is the most text that will follow. */
static int start(aeslab_gcm_siv *siv, const aeslab_key *key, const uint8_t *nonce, size_t nonce_len,
                 const uint8_t *aad, size_t aad_len, uint64_t max_text) {
    if (key->direction != AESLAB_ENCRYPT) {
        return AESLAB_WRONG_DIRECTION;
    }
    if (key->key_len == 24) {
        return AESLAB_BAD_KEY_LENGTH;
    }
    if (nonce_len != AESLAB_NONCE) {
        return AESLAB_BAD_IV_LENGTH;
    }
    if (!is_within(aad_len, AESLAB_GCM_SIV_MAX_TEXT) || max_text > AESLAB_GCM_SIV_MAX_TEXT) {
        return AESLAB_TOO_LONG;
    }
    uint64_t longest = aad_len > max_text ? aad_len : max_text;
    store_halves(siv->nonce, load64_le(nonce), load32_le(nonce + 8));
    derive_keys(siv, key, is_within(longest, SIZE_MAX) ? (size_t)longest : SIZE_MAX);
    siv->aad_len = aad_len;
    siv->text_len = 0;
    aeslab_gcm_siv_set_tag(siv, siv->nonce); /* any defined value, until the caller sets one */
    aeslab_hash_start(&siv->hash);
    aeslab_hash_update(&siv->hash_key, &siv->hash, aad, aad_len);
    hash_pad(&siv->hash_key, &siv->hash);
    return AESLAB_OK;
}

static void compute_tag(aeslab_gcm_siv *siv, uint8_t *tag) {
    uint8_t block[BLOCK];
    store_halves(block, siv->aad_len * 8, siv->text_len * 8);
    hash_pad(&siv->hash_key, &siv->hash);
    siv->hash_key.ops->update(&siv->hash_key, siv->hash.sum, block, 1);
    xor_block(block, siv->hash.sum, siv->nonce);
    store_halves(block, load64_le(block), load64_le(block + 8) & ~TOP_BIT);
    aeslab_ecb_encrypt(&siv->cipher, block, tag, BLOCK);
    wipe(block, sizeof block);
}

static int update(aeslab_gcm_siv *siv, hashed_side side, const uint8_t *in, uint8_t *out,
                  size_t len) {
    int status = count_text(&siv->text_len, len, AESLAB_GCM_SIV_MAX_TEXT);
    if (status == AESLAB_OK) {
        aeslab_crypt_and_hash(&siv->cipher, &siv->ctr, &siv->hash_key, &siv->hash, side, in, out,
                              len);
    }
    return status;
}

int aeslab_gcm_siv_start(aeslab_gcm_siv *siv, const aeslab_key *key, const uint8_t *nonce,
                         size_t nonce_len, const uint8_t *aad, size_t aad_len) {
    return start(siv, key, nonce, nonce_len, aad, aad_len, AESLAB_GCM_SIV_MAX_TEXT);
}

int aeslab_gcm_siv_absorb(aeslab_gcm_siv *siv, const uint8_t *plaintext, size_t len) {
    int status = count_text(&siv->text_len, len, AESLAB_GCM_SIV_MAX_TEXT);
    if (status == AESLAB_OK) {
        aeslab_hash_update(&siv->hash_key, &siv->hash, plaintext, len);
    }
    return status;
}

void aeslab_gcm_siv_set_tag(aeslab_gcm_siv *siv, const uint8_t tag[AESLAB_TAG]) {
    memcpy(siv->tag, tag, AESLAB_TAG);
    store_halves(siv->ctr.counter, load64_le(tag), load64_le(tag + 8) | TOP_BIT);
    siv->ctr.unused = 0;
}

int aeslab_gcm_siv_encrypt(aeslab_gcm_siv *siv, const uint8_t *in, uint8_t *out, size_t len) {
    return update(siv, HASH_INPUT, in, out, len);
}

int aeslab_gcm_siv_decrypt(aeslab_gcm_siv *siv, const uint8_t *in, uint8_t *out, size_t len) {
    return update(siv, HASH_OUTPUT, in, out, len);
}

void aeslab_gcm_siv_tag(aeslab_gcm_siv *siv, uint8_t tag[AESLAB_TAG]) {
    compute_tag(siv, tag);
    wipe(siv, sizeof *siv);
}

int aeslab_gcm_siv_verify(aeslab_gcm_siv *siv) {
    uint8_t expected[AESLAB_TAG];
    compute_tag(siv, expected);
    bool authentic = equal_in_constant_time(expected, siv->tag, AESLAB_TAG);
    wipe(expected, sizeof expected);
    wipe(siv, sizeof *siv);
    return authentic ? AESLAB_OK : AESLAB_BAD_TAG;
}

int aeslab_gcm_siv_seal(const aeslab_key *key, const uint8_t *nonce, size_t nonce_len,
                        const uint8_t *aad, size_t aad_len, const uint8_t *in, uint8_t *out,
                        size_t len, uint8_t tag[AESLAB_TAG]) {
    aeslab_gcm_siv siv;
    int status = start(&siv, key, nonce, nonce_len, aad, aad_len, len);
    if (status != AESLAB_OK) {
        return status;
    }
    aeslab_gcm_siv_absorb(&siv, in, len);
    compute_tag(&siv, tag);
    aeslab_gcm_siv_set_tag(&siv, tag);
    ctr_update(key->backend->parallel->ctr32_le, &siv.cipher, &siv.ctr, in, out, len);
    wipe(&siv, sizeof siv);
    return AESLAB_OK;
}

int aeslab_gcm_siv_open(const aeslab_key *key, const uint8_t *nonce, size_t nonce_len,
                        const uint8_t *aad, size_t aad_len, const uint8_t *in, uint8_t *out,
                        size_t len, const uint8_t tag[AESLAB_TAG]) {
    aeslab_gcm_siv siv;
    int status = start(&siv, key, nonce, nonce_len, aad, aad_len, len);
    if (status != AESLAB_OK) {
        return status;
    }
    aeslab_gcm_siv_set_tag(&siv, tag);
    aeslab_gcm_siv_decrypt(&siv, in, out, len);
    status = aeslab_gcm_siv_verify(&siv);
    if (status != AESLAB_OK) {
        aeslab_wipe(out, len);
    }
    return status;
}

static int start_pieces(mode_state *state, const message *m) {
    int status =
        aeslab_gcm_siv_start(&state->siv, &state->key, m->iv, m->iv_len, m->aad, m->aad_len);
    aeslab_gcm_siv_set_tag(&state->siv, m->tag);
    return status;
}

static int absorb(mode_state *state, const uint8_t *plaintext, size_t len) {
    return aeslab_gcm_siv_absorb(&state->siv, plaintext, len);
}

static int encrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_gcm_siv_encrypt(&state->siv, in, out, len);
}

static int decrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_gcm_siv_decrypt(&state->siv, in, out, len);
}

static int make_tag(mode_state *state, uint8_t *tag) {
    aeslab_gcm_siv_tag(&state->siv, tag);
    return AESLAB_OK;
}

static int seal_whole(mode_state *state, const message *m) {
    return aeslab_gcm_siv_seal(&state->key, m->iv, m->iv_len, m->aad, m->aad_len, m->in, m->out,
                               m->len, m->tag);
}

static int open_whole(mode_state *state, const message *m) {
    return aeslab_gcm_siv_open(&state->key, m->iv, m->iv_len, m->aad, m->aad_len, m->in, m->out,
                               m->len, m->tag);
}

const mode_info aeslab_gcm_siv_mode = {
    .name = "gcm-siv",
    .keys = {{16, 0x1c40a95df39d082f}, {32, 0xf3ab30791e9affcd}},
    .iv_len = AESLAB_NONCE,
    .block_len = 1,
    .tag_len = AESLAB_TAG,
    .max_len = AESLAB_GCM_SIV_MAX_TEXT,
    .hashes = true,
    .set_key = set_forward_key,
    .start = start_pieces,
    .crypt = {encrypt_piece, decrypt_piece},
    .whole = {seal_whole, open_whole},
    .absorb = absorb,
    .make_tag = make_tag,
};
