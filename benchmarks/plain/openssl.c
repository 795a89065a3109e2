/* OpenSSL 3 and later. Link with -lcrypto. */
#include "loop.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

static EVP_CIPHER_CTX *contexts[2]; /* To decrypt and to encrypt. */

/* A GCM-SIV context keeps earlier messages' associated data until it is given an empty piece. */
static inline bool drop_aad(EVP_CIPHER_CTX *ctx) {
    int n = 0;
    return cipher.mode != GCM_SIV || EVP_CipherUpdate(ctx, NULL, &n, aad, 0);
}

static bool set_key(void) {
    const EVP_CIPHER *type = EVP_CIPHER_fetch(NULL, cipher.name, NULL);
    if (type == NULL) {
        return false;
    }
    for (int sealing = 0; sealing < 2; sealing++) {
        EVP_CIPHER_CTX *ctx = contexts[sealing] = EVP_CIPHER_CTX_new();
        require(ctx != NULL && EVP_CipherInit_ex2(ctx, type, NULL, NULL, sealing, NULL),
                "choosing the cipher");
        if (cipher.mode == CCM) {
            require(EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_SET_IVLEN, NONCE, NULL) > 0 &&
                        EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_AEAD_SET_TAG, TAG, NULL) > 0,
                    "setting the lengths");
        }
        require(EVP_CipherInit_ex2(ctx, NULL, key, NULL, sealing, NULL), "setting the key");
    }
    return true;
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    EVP_CIPHER_CTX *ctx = contexts[1];
    int n = 0;
    if (!EVP_EncryptInit_ex2(ctx, NULL, NULL, nonce, NULL) || !drop_aad(ctx)) {
        return false;
    }
    if (cipher.mode == XTS) {
        return EVP_EncryptUpdate(ctx, out, &n, in, (int)size);
    }
    OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, out + size, TAG),
                        OSSL_PARAM_END};
    return (cipher.mode != CCM || EVP_EncryptUpdate(ctx, NULL, &n, NULL, (int)size)) &&
           EVP_EncryptUpdate(ctx, NULL, &n, aad, AAD) &&
           EVP_EncryptUpdate(ctx, out, &n, in, (int)size) &&
           EVP_EncryptFinal_ex(ctx, out + size, &n) && EVP_CIPHER_CTX_get_params(ctx, tag);
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    EVP_CIPHER_CTX *ctx = contexts[0];
    int n = 0;
    if (!EVP_DecryptInit_ex2(ctx, NULL, NULL, nonce, NULL) || !drop_aad(ctx)) {
        return false;
    }
    if (cipher.mode == XTS) {
        return EVP_DecryptUpdate(ctx, out, &n, in, (int)size);
    }
    const OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, in + size, TAG),
                              OSSL_PARAM_END};
    /* CCM verifies the tag in the update, and has no final call. */
    return EVP_CIPHER_CTX_set_params(ctx, tag) &&
           (cipher.mode != CCM || EVP_DecryptUpdate(ctx, NULL, &n, NULL, (int)size)) &&
           EVP_DecryptUpdate(ctx, NULL, &n, aad, AAD) &&
           EVP_DecryptUpdate(ctx, out, &n, in, (int)size) &&
           (cipher.mode == CCM || EVP_DecryptFinal_ex(ctx, out + size, &n));
}
