/* BoringSSL and AWS-LC. Link with their -lcrypto. */
#include "loop.h"

#include <openssl/aead.h>
#include <openssl/cipher.h>

static EVP_AEAD_CTX aead;
static EVP_CIPHER_CTX *contexts[2]; /* To decrypt and to encrypt, in XTS and CCM. */

/* BoringSSL keeps XTS out of libcrypto, and the CCM of EVP_AEAD takes only 13-byte nonces. */
static const EVP_CIPHER *find_cipher(void) {
#ifdef OPENSSL_IS_AWSLC
    if (cipher.mode == CCM) {
        return cipher.bits == 128 ? EVP_aes_128_ccm() : EVP_aes_256_ccm();
    }
    if (cipher.mode == XTS && cipher.bits == 256) {
        return EVP_aes_256_xts();
    }
#endif
    return NULL;
}

static const EVP_AEAD *find_aead(void) {
    switch (cipher.mode) {
    case GCM:
        return cipher.bits == 128 ? EVP_aead_aes_128_gcm() : EVP_aead_aes_256_gcm();
    case GCM_SIV:
        return cipher.bits == 128 ? EVP_aead_aes_128_gcm_siv() : EVP_aead_aes_256_gcm_siv();
    case CHACHA:
        return EVP_aead_chacha20_poly1305();
    default:
        return NULL;
    }
}

static bool set_key(void) {
    if (find_aead() != NULL) {
        require(EVP_AEAD_CTX_init(&aead, find_aead(), key, cipher.key_size, TAG, NULL),
                "setting the key");
        return true;
    }
    if (find_cipher() == NULL) {
        return false;
    }
    for (int sealing = 0; sealing < 2; sealing++) {
        EVP_CIPHER_CTX *ctx = contexts[sealing] = EVP_CIPHER_CTX_new();
        require(ctx != NULL && EVP_CipherInit_ex(ctx, find_cipher(), NULL, NULL, NULL, sealing) &&
                    (cipher.mode != CCM ||
                     (EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_SET_IVLEN, NONCE, NULL) &&
                      EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_SET_TAG, TAG, NULL))) &&
                    EVP_CipherInit_ex(ctx, NULL, NULL, key, NULL, sealing),
                "setting the key");
    }
    return true;
}

static inline bool run_cipher(bool sealing, const uint8_t *nonce, uint8_t *in, uint8_t *out,
                              int size) {
    EVP_CIPHER_CTX *ctx = contexts[sealing];
    int n = 0;
    if (!EVP_CipherInit_ex(ctx, NULL, NULL, NULL, nonce, sealing)) {
        return false;
    }
    if (cipher.mode == XTS) {
        return EVP_CipherUpdate(ctx, out, &n, in, size);
    }
    return (sealing || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_SET_TAG, TAG, in + size)) &&
           EVP_CipherUpdate(ctx, NULL, &n, NULL, size) &&
           EVP_CipherUpdate(ctx, NULL, &n, aad, AAD) && EVP_CipherUpdate(ctx, out, &n, in, size) &&
           (!sealing || (EVP_EncryptFinal_ex(ctx, out + size, &n) &&
                         EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_GET_TAG, TAG, out + size)));
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    if (contexts[0] != NULL) {
        return run_cipher(true, nonce, in, out, (int)size);
    }
    size_t written = 0;
#if BORINGSSL_API_VERSION >= 44 /* Where sealv exists, the other calls wrap it. */
    const CRYPTO_IOVEC message = {.out = out, .in = in, .len = size};
    const CRYPTO_IVEC header = {.in = aad, .len = AAD};
    return EVP_AEAD_CTX_sealv(&aead, &message, 1, out + size, &written, TAG, nonce, NONCE, &header,
                              1);
#else
    return EVP_AEAD_CTX_seal_scatter(&aead, out, out + size, &written, TAG, nonce, NONCE, in, size,
                                     NULL, 0, aad, AAD);
#endif
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    if (contexts[0] != NULL) {
        return run_cipher(false, nonce, in, out, (int)size);
    }
#if BORINGSSL_API_VERSION >= 44
    const CRYPTO_IOVEC message = {.out = out, .in = in, .len = size};
    const CRYPTO_IVEC header = {.in = aad, .len = AAD};
    return EVP_AEAD_CTX_openv_detached(&aead, &message, 1, nonce, NONCE, in + size, TAG, &header,
                                       1);
#else
    return EVP_AEAD_CTX_open_gather(&aead, out, nonce, NONCE, in, size, in + size, TAG, aad, AAD);
#endif
}
