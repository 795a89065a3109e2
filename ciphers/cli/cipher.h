/* Any of the five modes behind one set of calls. Each exits with one line on an error. */
#ifndef AESTOOL_CIPHER_H
#define AESTOOL_CIPHER_H

#include "aeslab.h"

#include <stdbool.h>

typedef struct {
    aeslab_gcm_key gcm_key;
    aeslab_key key;
    aeslab_ctr chain; /* CTR's state; CBC keeps its IV in the counter */
    aeslab_mode mode;
    aeslab_direction direction;
} cipher;

static inline bool has_tag(aeslab_mode mode) {
    return mode == AESLAB_GCM || mode == AESLAB_GCM_SIV;
}

static inline bool needs_whole_blocks(aeslab_mode mode) {
    return mode == AESLAB_ECB || mode == AESLAB_CBC;
}

/* Needs `mode` and `direction`. `rounds` is 0 for full AES. */
void cipher_set_key(cipher *self, const aeslab_backend *backend, const uint8_t *key, size_t len,
                    unsigned rounds);

/* Continues an ECB, CBC or CTR message. */
void cipher_update(cipher *self, const uint8_t *in, uint8_t *out, size_t len);

/* One whole GCM or GCM-SIV message, without associated data. Writes or checks `tag`. */
void cipher_message(const cipher *self, const uint8_t *nonce, const uint8_t *in, uint8_t *out,
                    size_t len, uint8_t *tag);

#endif
