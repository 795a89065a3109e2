/* Many messages in one call. */
#include "modes.h"

/* Null buffers are allowed at length 0, and adding even 0 to one is undefined. */
#define ITEM(base, index, len) ((len) == 0 ? (base) : (base) + (index) * (len))

int aeslab_encrypt_batch(const char *backend, const char *mode, unsigned rounds,
                         const uint8_t *keys, size_t key_len, const uint8_t *ivs, size_t iv_len,
                         const uint8_t *in, uint8_t *out, size_t message_len, size_t count) {
    key_spec spec = {.direction = AESLAB_ENCRYPT, .len = key_len, .rounds = rounds};
    const mode_info *row = aeslab_mode_named(mode);
    int status = aeslab_backend_find(backend, &spec.backend);
    if (status == AESLAB_OK && row == NULL) {
        status = AESLAB_BAD_MODE;
    }
    if (status != AESLAB_OK || count == 0) {
        return status;
    }
    uint8_t tag[AESLAB_TAG];
    message m = {.iv_len = row->iv_len > 0 ? iv_len : 0, .len = message_len, .tag = tag};
    size_t longest = PTRDIFF_MAX / count;
    if (m.len > longest || key_len > longest || m.iv_len > longest) {
        return AESLAB_TOO_LONG;
    }
    mode_state state;
    for (size_t i = 0; i < count && status == AESLAB_OK; i++) {
        m.iv = ITEM(ivs, i, m.iv_len);
        m.in = ITEM(in, i, m.len);
        m.out = ITEM(out, i, m.len);
        status = row->set_key(&state, &spec, ITEM(keys, i, key_len));
        if (status == AESLAB_OK) {
            status = mode_message(row, &state, AESLAB_ENCRYPT, &m);
        }
    }
    wipe(&state, sizeof state);
    return status;
}
