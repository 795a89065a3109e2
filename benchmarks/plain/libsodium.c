/* libsodium. Link with -lsodium. */
#include "loop.h"

#include <sodium.h>

static crypto_aead_aes256gcm_state gcm;

static bool set_key(void) {
    require(sodium_init() >= 0, "sodium_init");
    if (cipher.mode == GCM && cipher.bits == 256 && crypto_aead_aes256gcm_is_available()) {
        require(!crypto_aead_aes256gcm_beforenm(&gcm, key), "setting the key");
        return true;
    }
    /* ChaCha20-Poly1305 takes the key with each message. */
    return cipher.mode == CHACHA;
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    if (cipher.mode == GCM) {
        return !crypto_aead_aes256gcm_encrypt_detached_afternm(out, out + size, NULL, in, size, aad,
                                                               AAD, NULL, nonce, &gcm);
    }
    return !crypto_aead_chacha20poly1305_ietf_encrypt_detached(out, out + size, NULL, in, size, aad,
                                                               AAD, NULL, nonce, key);
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    if (cipher.mode == GCM) {
        return !crypto_aead_aes256gcm_decrypt_detached_afternm(out, NULL, in, size, in + size, aad,
                                                               AAD, nonce, &gcm);
    }
    return !crypto_aead_chacha20poly1305_ietf_decrypt_detached(out, NULL, in, size, in + size, aad,
                                                               AAD, nonce, key);
}
