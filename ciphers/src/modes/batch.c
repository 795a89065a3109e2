/* Modes by name, and many messages in one call. */
#include "modes.h"

int aeslab_mode_find(const char *name, aeslab_mode *mode) {
    static const char *const names[] = {[AESLAB_ECB] = "ecb",
                                        [AESLAB_CBC] = "cbc",
                                        [AESLAB_CTR] = "ctr",
                                        [AESLAB_GCM] = "gcm",
                                        [AESLAB_GCM_SIV] = "gcm-siv"};
    for (size_t i = 0; name != NULL && i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *mode = (aeslab_mode)i;
            return AESLAB_OK;
        }
    }
    return AESLAB_BAD_MODE;
}

static int encrypt_gcm(const aeslab_key *key, const uint8_t *iv, size_t iv_len, const uint8_t *in,
                       uint8_t *out, size_t len) {
    aeslab_gcm_key gcm_key;
    uint8_t tag[AESLAB_TAG];
    aeslab_gcm_key_init(&gcm_key, key);
    int status = aeslab_gcm_seal(&gcm_key, iv, iv_len, NULL, 0, in, out, len, tag, sizeof tag);
    wipe(&gcm_key, sizeof gcm_key);
    return status;
}

static int encrypt_one(aeslab_mode mode, const aeslab_key *key, const uint8_t *iv, size_t iv_len,
                       const uint8_t *in, uint8_t *out, size_t len) {
    if (mode == AESLAB_ECB) {
        return aeslab_ecb_encrypt(key, in, out, len);
    }
    if (mode == AESLAB_GCM) {
        return encrypt_gcm(key, iv, iv_len, in, out, len);
    }
    if (mode == AESLAB_GCM_SIV) {
        uint8_t tag[AESLAB_TAG];
        return aeslab_gcm_siv_seal(key, iv, iv_len, NULL, 0, in, out, len, tag);
    }
    if (iv_len != BLOCK) {
        return AESLAB_BAD_IV_LENGTH;
    }
    aeslab_ctr state;
    aeslab_ctr_start(&state, iv);
    int status = mode == AESLAB_CBC ? aeslab_cbc_encrypt(key, state.counter, in, out, len)
                                    : aeslab_ctr_crypt(key, &state, in, out, len);
    wipe(&state, sizeof state);
    return status;
}

/* Null buffers are allowed at length 0, and adding even 0 to one is undefined. */
#define ITEM(base, index, len) ((len) == 0 ? (base) : (base) + (index) * (len))

int aeslab_encrypt_batch(const char *backend, const char *mode, unsigned rounds,
                         const uint8_t *keys, size_t key_len, const uint8_t *ivs, size_t iv_len,
                         const uint8_t *in, uint8_t *out, size_t message_len, size_t count) {
    const aeslab_backend *chosen_backend;
    aeslab_mode chosen_mode;
    int status = aeslab_backend_find(backend, &chosen_backend);
    if (status == AESLAB_OK) {
        status = aeslab_mode_find(mode, &chosen_mode);
    }
    if (status != AESLAB_OK || count == 0) {
        return status;
    }
    if (chosen_mode == AESLAB_ECB) {
        iv_len = 0;
    }
    size_t longest = PTRDIFF_MAX / count;
    if (message_len > longest || key_len > longest || iv_len > longest) {
        return AESLAB_TOO_LONG;
    }
    aeslab_key key;
    for (size_t i = 0; i < count && status == AESLAB_OK; i++) {
        status = aeslab_key_init_reduced(&key, chosen_backend, AESLAB_ENCRYPT,
                                         ITEM(keys, i, key_len), key_len, rounds);
        if (status == AESLAB_OK) {
            status = encrypt_one(chosen_mode, &key, ITEM(ivs, i, iv_len), iv_len,
                                 ITEM(in, i, message_len), ITEM(out, i, message_len), message_len);
        }
    }
    wipe(&key, sizeof key);
    return status;
}
