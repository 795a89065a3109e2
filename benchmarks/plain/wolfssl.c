/* wolfSSL, through wolfCrypt. Link with -lwolfssl. */
#include "loop.h"

/* First, because the layout of the contexts depends on how the library was built. */
#include <wolfssl/options.h>

#include <wolfssl/wolfcrypt/aes.h>
#include <wolfssl/wolfcrypt/chacha20_poly1305.h>

static Aes aes;
static XtsAes xts_seal, xts_unseal;

static bool set_key(void) {
    require(!wolfCrypt_Init() && !wc_AesInit(&aes, NULL, INVALID_DEVID), "starting wolfCrypt");
    int error = 0;
    switch (cipher.mode) {
    case GCM:
        error = wc_AesGcmSetKey(&aes, key, cipher.key_size);
        break;
    case CCM:
        error = wc_AesCcmSetKey(&aes, key, cipher.key_size);
        break;
    case XTS:
        error =
            wc_AesXtsSetKey(&xts_seal, key, cipher.key_size, AES_ENCRYPTION, NULL, INVALID_DEVID) ||
            wc_AesXtsSetKey(&xts_unseal, key, cipher.key_size, AES_DECRYPTION, NULL, INVALID_DEVID);
        break;
    case CHACHA: /* Takes the key with each message. */
        break;
    default:
        return false;
    }
    require(!error, "setting the key");
    return true;
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    uint8_t *tag = out + size;
    switch (cipher.mode) {
    case GCM:
        return !wc_AesGcmEncrypt(&aes, out, in, size, nonce, NONCE, tag, TAG, aad, AAD);
    case CCM:
        return !wc_AesCcmEncrypt(&aes, out, in, size, nonce, NONCE, tag, TAG, aad, AAD);
    case XTS:
        return !wc_AesXtsEncrypt(&xts_seal, out, in, size, nonce, TWEAK);
    default:
        return !wc_ChaCha20Poly1305_Encrypt(key, nonce, aad, AAD, in, size, out, tag);
    }
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    const uint8_t *tag = in + size;
    switch (cipher.mode) {
    case GCM:
        return !wc_AesGcmDecrypt(&aes, out, in, size, nonce, NONCE, tag, TAG, aad, AAD);
    case CCM:
        return !wc_AesCcmDecrypt(&aes, out, in, size, nonce, NONCE, tag, TAG, aad, AAD);
    case XTS:
        return !wc_AesXtsDecrypt(&xts_unseal, out, in, size, nonce, TWEAK);
    default:
        return !wc_ChaCha20Poly1305_Decrypt(key, nonce, aad, AAD, in, size, tag, out);
    }
}
