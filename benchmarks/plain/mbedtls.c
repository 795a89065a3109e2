/* Mbed TLS 2 and 3. Link with -lmbedcrypto. */
#include "loop.h"

#include <mbedtls/aes.h>
#include <mbedtls/ccm.h>
#include <mbedtls/chachapoly.h>
#include <mbedtls/gcm.h>

static mbedtls_gcm_context gcm;
static mbedtls_ccm_context ccm;
static mbedtls_aes_xts_context xts_seal, xts_unseal;
static mbedtls_chachapoly_context chacha;

static bool set_key(void) {
    int error = 0;
    switch (cipher.mode) {
    case GCM:
        mbedtls_gcm_init(&gcm);
        error = mbedtls_gcm_setkey(&gcm, MBEDTLS_CIPHER_ID_AES, key, cipher.bits);
        break;
    case CCM:
        mbedtls_ccm_init(&ccm);
        error = mbedtls_ccm_setkey(&ccm, MBEDTLS_CIPHER_ID_AES, key, cipher.bits);
        break;
    case XTS:
        mbedtls_aes_xts_init(&xts_seal);
        mbedtls_aes_xts_init(&xts_unseal);
        error = mbedtls_aes_xts_setkey_enc(&xts_seal, key, 2 * cipher.bits) ||
                mbedtls_aes_xts_setkey_dec(&xts_unseal, key, 2 * cipher.bits);
        break;
    case CHACHA:
        mbedtls_chachapoly_init(&chacha);
        error = mbedtls_chachapoly_setkey(&chacha, key);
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
        return !mbedtls_gcm_crypt_and_tag(&gcm, MBEDTLS_GCM_ENCRYPT, size, nonce, NONCE, aad, AAD,
                                          in, out, TAG, tag);
    case CCM:
        return !mbedtls_ccm_encrypt_and_tag(&ccm, size, nonce, NONCE, aad, AAD, in, out, tag, TAG);
    case XTS:
        return !mbedtls_aes_crypt_xts(&xts_seal, MBEDTLS_AES_ENCRYPT, size, nonce, in, out);
    default:
        return !mbedtls_chachapoly_encrypt_and_tag(&chacha, size, nonce, aad, AAD, in, out, tag);
    }
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    const uint8_t *tag = in + size;
    switch (cipher.mode) {
    case GCM:
        return !mbedtls_gcm_auth_decrypt(&gcm, size, nonce, NONCE, aad, AAD, tag, TAG, in, out);
    case CCM:
        return !mbedtls_ccm_auth_decrypt(&ccm, size, nonce, NONCE, aad, AAD, in, out, tag, TAG);
    case XTS:
        return !mbedtls_aes_crypt_xts(&xts_unseal, MBEDTLS_AES_DECRYPT, size, nonce, in, out);
    default:
        return !mbedtls_chachapoly_auth_decrypt(&chacha, size, nonce, aad, AAD, tag, in, out);
    }
}
