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
