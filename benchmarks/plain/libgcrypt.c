/* libgcrypt. Link with -lgcrypt. */
#include "loop.h"

#include <gcrypt.h>

static gcry_cipher_hd_t handle;

static bool set_key(void) {
    static const int modes[] = {
        [GCM] = GCRY_CIPHER_MODE_GCM,         [CCM] = GCRY_CIPHER_MODE_CCM,
        [GCM_SIV] = GCRY_CIPHER_MODE_GCM_SIV, [XTS] = GCRY_CIPHER_MODE_XTS,
        [CHACHA] = GCRY_CIPHER_MODE_POLY1305,
    };
    const int aes = cipher.bits == 128 ? GCRY_CIPHER_AES128 : GCRY_CIPHER_AES256;
    require(gcry_check_version(NULL) != NULL, "gcry_check_version");
    gcry_control(GCRYCTL_DISABLE_SECMEM, 0);
    gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0);
    if (gcry_cipher_open(&handle, cipher.mode == CHACHA ? GCRY_CIPHER_CHACHA20 : aes,
                         modes[cipher.mode], 0)) {
        return false;
    }
    require(!gcry_cipher_setkey(handle, key, cipher.key_size), "setting the key");
    return true;
}

static bool start(const uint8_t *nonce, size_t size) {
    if (cipher.mode == XTS) {
        return !gcry_cipher_setiv(handle, nonce, TWEAK);
    }
    uint64_t lengths[] = {size, AAD, TAG};
    /* Only GCM-SIV refuses a new nonce without a reset. */
    return (cipher.mode != GCM_SIV || !gcry_cipher_reset(handle)) &&
           !gcry_cipher_setiv(handle, nonce, NONCE) &&
           (cipher.mode != CCM ||
            !gcry_cipher_ctl(handle, GCRYCTL_SET_CCM_LENGTHS, lengths, sizeof lengths)) &&
           !gcry_cipher_authenticate(handle, aad, AAD);
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    return start(nonce, size) && !gcry_cipher_encrypt(handle, out, size, in, size) &&
           (cipher.mode == XTS || !gcry_cipher_gettag(handle, out + size, TAG));
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    if (cipher.mode == GCM_SIV) {
        return start(nonce, size) && !gcry_cipher_set_decryption_tag(handle, in + size, TAG) &&
               !gcry_cipher_decrypt(handle, out, size, in, size);
    }
    return start(nonce, size) && !gcry_cipher_decrypt(handle, out, size, in, size) &&
           (cipher.mode == XTS || !gcry_cipher_checktag(handle, in + size, TAG));
}
