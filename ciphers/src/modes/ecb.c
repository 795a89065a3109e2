#include "modes.h"

int aeslab_ecb_encrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t len) {
    int status = check_blocks(key, AESLAB_ENCRYPT, len);
    if (status == AESLAB_OK && len > 0) {
        key->backend->parallel->ecb_encrypt(key, in, out, len / BLOCK);
    }
    return status;
}

int aeslab_ecb_decrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t len) {
    int status = check_blocks(key, AESLAB_DECRYPT, len);
    if (status == AESLAB_OK && len > 0) {
        key->backend->parallel->ecb_decrypt(key, in, out, len / BLOCK);
    }
    return status;
}

static void on_the_fly(aeslab_key *key, const uint8_t *bytes, const uint8_t *iv, const uint8_t *in,
                       uint8_t *out, size_t len) {
    (void)iv;
    size_t head = len < FIRST_LEN ? BLOCK : FIRST_LEN;
    for (size_t i = 0; i < head; i += BLOCK) {
        memmove(out + i, in + i, BLOCK);
    }
    key->backend->serial->expand(key, bytes, out, head / BLOCK);
    aeslab_ecb_encrypt(key, in + head, out + head, len - head);
}

static int encrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_ecb_encrypt(&state->key, in, out, len);
}

static int decrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_ecb_decrypt(&state->key, in, out, len);
}

static int start(mode_state *state, const message *m) {
    (void)state;
    (void)m;
    return AESLAB_OK;
}

const mode_info aeslab_ecb_mode = {
    .name = "ecb",
    .keys = {{16, 0xca51ffbc085997bc}, {24, 0x3108679c6915fb48}, {32, 0xf8552e1e5efce20a}},
    .block_len = BLOCK,
    .set_key = set_directed_key,
    .start = start,
    .crypt = {encrypt_piece, decrypt_piece},
    .on_the_fly = on_the_fly,
};
