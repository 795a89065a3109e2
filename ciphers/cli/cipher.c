#include "cipher.h"

#include "fail.h"

void cipher_set_key(cipher *self, const aeslab_backend *backend, const uint8_t *key, size_t len,
                    unsigned rounds) {
    aeslab_direction direction = needs_whole_blocks(self->mode) ? self->direction : AESLAB_ENCRYPT;
    check(aeslab_key_init_reduced(&self->key, backend, direction, key, len, rounds));
    if (self->mode == AESLAB_GCM) {
        check(aeslab_gcm_key_init(&self->gcm_key, &self->key));
    }
}

void cipher_update(cipher *self, const uint8_t *in, uint8_t *out, size_t len) {
    const aeslab_key *key = &self->key;
    bool encrypt = self->direction == AESLAB_ENCRYPT;
    int status;
    if (self->mode == AESLAB_CTR) {
        status = aeslab_ctr_crypt(key, &self->chain, in, out, len);
    } else if (self->mode == AESLAB_CBC) {
        uint8_t *iv = self->chain.counter;
        status = encrypt ? aeslab_cbc_encrypt(key, iv, in, out, len)
                         : aeslab_cbc_decrypt(key, iv, in, out, len);
    } else {
        status =
            encrypt ? aeslab_ecb_encrypt(key, in, out, len) : aeslab_ecb_decrypt(key, in, out, len);
    }
    if (status != AESLAB_OK) {
        check(status);
    }
}

void cipher_message(const cipher *self, const uint8_t *nonce, const uint8_t *in, uint8_t *out,
                    size_t len, uint8_t *tag) {
    const aeslab_gcm_key *gcm_key = &self->gcm_key;
    bool encrypt = self->direction == AESLAB_ENCRYPT;
    if (self->mode == AESLAB_GCM && encrypt) {
        check(
            aeslab_gcm_seal(gcm_key, nonce, AESLAB_NONCE, NULL, 0, in, out, len, tag, AESLAB_TAG));
    } else if (self->mode == AESLAB_GCM) {
        check(
            aeslab_gcm_open(gcm_key, nonce, AESLAB_NONCE, NULL, 0, in, out, len, tag, AESLAB_TAG));
    } else if (encrypt) {
        check(aeslab_gcm_siv_seal(&self->key, nonce, AESLAB_NONCE, NULL, 0, in, out, len, tag));
    } else {
        check(aeslab_gcm_siv_open(&self->key, nonce, AESLAB_NONCE, NULL, 0, in, out, len, tag));
    }
}
