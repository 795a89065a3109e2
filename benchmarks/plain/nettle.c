/* Nettle 3. Link with -lnettle. */
#include "loop.h"

#include <nettle/ccm.h>
#include <nettle/chacha-poly1305.h>
#include <nettle/gcm.h>
#include <nettle/xts.h>
#if __has_include(<nettle/siv-gcm.h>)
#include <nettle/siv-gcm.h>
#endif

/* Nettle has one function and one context type for each key size. */
#define AES(mode, verb, ctx, ...)                                                                  \
    (cipher.bits == 128 ? mode##aes128_##verb(&ctx##128, __VA_ARGS__)                              \
                        : mode##aes256_##verb(&ctx##256, __VA_ARGS__))

static struct gcm_aes128_ctx gcm128;
static struct gcm_aes256_ctx gcm256;
static struct ccm_aes128_ctx ccm128;
static struct ccm_aes256_ctx ccm256;
static struct xts_aes128_key xts_seal128, xts_unseal128;
static struct xts_aes256_key xts_seal256, xts_unseal256;
static struct chacha_poly1305_ctx chacha;
#ifdef SIV_GCM_NONCE_SIZE
static struct aes128_ctx siv128;
static struct aes256_ctx siv256;
#endif

static bool set_key(void) {
    switch (cipher.mode) {
    case GCM:
        AES(gcm_, set_key, gcm, key);
        return true;
    case CCM:
        AES(ccm_, set_key, ccm, key);
        return true;
#ifdef SIV_GCM_NONCE_SIZE
    case GCM_SIV:
        AES(, set_encrypt_key, siv, key);
        return true;
#endif
    case XTS:
        AES(xts_, set_encrypt_key, xts_seal, key);
        AES(xts_, set_decrypt_key, xts_unseal, key);
        return true;
    case CHACHA:
        chacha_poly1305_set_key(&chacha, key);
        return true;
    default:
        return false;
    }
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    switch (cipher.mode) {
    case GCM:
        AES(gcm_, set_iv, gcm, NONCE, nonce);
        AES(gcm_, update, gcm, AAD, aad);
        AES(gcm_, encrypt, gcm, size, out, in);
        AES(gcm_, digest, gcm, TAG, out + size);
        return true;
    case CCM:
        AES(ccm_, set_nonce, ccm, NONCE, nonce, AAD, size, TAG);
        AES(ccm_, update, ccm, AAD, aad);
        AES(ccm_, encrypt, ccm, size, out, in);
        AES(ccm_, digest, ccm, TAG, out + size);
        return true;
#ifdef SIV_GCM_NONCE_SIZE
    case GCM_SIV:
        AES(siv_gcm_, encrypt_message, siv, NONCE, nonce, AAD, aad, size + TAG, out, in);
        return true;
#endif
    case XTS:
        AES(xts_, encrypt_message, xts_seal, nonce, size, out, in);
        return true;
    default:
        chacha_poly1305_set_nonce(&chacha, nonce);
        chacha_poly1305_update(&chacha, AAD, aad);
        chacha_poly1305_encrypt(&chacha, size, out, in);
        chacha_poly1305_digest(&chacha, TAG, out + size);
        return true;
    }
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    uint8_t tag[TAG];
    switch (cipher.mode) {
    case GCM:
        AES(gcm_, set_iv, gcm, NONCE, nonce);
        AES(gcm_, update, gcm, AAD, aad);
        AES(gcm_, decrypt, gcm, size, out, in);
        AES(gcm_, digest, gcm, TAG, tag);
        break;
    case CCM:
        AES(ccm_, set_nonce, ccm, NONCE, nonce, AAD, size, TAG);
        AES(ccm_, update, ccm, AAD, aad);
        AES(ccm_, decrypt, ccm, size, out, in);
        AES(ccm_, digest, ccm, TAG, tag);
        break;
#ifdef SIV_GCM_NONCE_SIZE
    case GCM_SIV:
        return AES(siv_gcm_, decrypt_message, siv, NONCE, nonce, AAD, aad, size, out, in);
#endif
    case XTS:
        AES(xts_, decrypt_message, xts_unseal, nonce, size, out, in);
        return true;
    default:
        chacha_poly1305_set_nonce(&chacha, nonce);
        chacha_poly1305_update(&chacha, AAD, aad);
        chacha_poly1305_decrypt(&chacha, size, out, in);
        chacha_poly1305_digest(&chacha, TAG, tag);
    }
    return same_tag(tag, in + size);
}
