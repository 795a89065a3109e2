/* Mbed TLS 4, through the PSA API. Link with -ltfpsacrypto. */
#include "loop.h"

#include <psa/crypto.h>

static mbedtls_svc_key_id_t id;
static psa_algorithm_t algorithm;

static bool set_key(void) {
    static const psa_algorithm_t algorithms[] = {
        [GCM] = PSA_ALG_GCM, [CCM] = PSA_ALG_CCM, [CHACHA] = PSA_ALG_CHACHA20_POLY1305};
    algorithm = algorithms[cipher.mode];
    if (algorithm == PSA_ALG_NONE) {
        return false;
    }
    psa_key_attributes_t attributes = psa_key_attributes_init();
    psa_set_key_type(&attributes, cipher.mode == CHACHA ? PSA_KEY_TYPE_CHACHA20 : PSA_KEY_TYPE_AES);
    psa_set_key_algorithm(&attributes, algorithm);
    psa_set_key_usage_flags(&attributes, PSA_KEY_USAGE_ENCRYPT | PSA_KEY_USAGE_DECRYPT);
    require(!psa_crypto_init() && !psa_import_key(&attributes, key, cipher.key_size, &id),
            "setting the key");
    return true;
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    size_t written = 0;
    return !psa_aead_encrypt(id, algorithm, nonce, NONCE, aad, AAD, in, size, out, size + TAG,
                             &written);
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    size_t written = 0;
    return !psa_aead_decrypt(id, algorithm, nonce, NONCE, aad, AAD, in, size + TAG, out, size,
                             &written);
}
