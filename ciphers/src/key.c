#include "modes/modes.h"

void aeslab_wipe(void *memory, size_t len) {
    if (len > 0) {
        wipe(memory, len);
    }
}

int aeslab_key_init_reduced(aeslab_key *key, const aeslab_backend *backend,
                            aeslab_direction direction, const uint8_t *bytes, size_t len,
                            unsigned rounds) {
    int status = describe_key(key, backend, len, rounds);
    if (status != AESLAB_OK) {
        return status;
    }
    backend->serial->expand(key, bytes, NULL, 0);
    if (direction == AESLAB_DECRYPT) {
        key->direction = AESLAB_DECRYPT;
        backend->serial->invert(key);
    }
    return AESLAB_OK;
}

int aeslab_key_init(aeslab_key *key, const aeslab_backend *backend, aeslab_direction direction,
                    const uint8_t *bytes, size_t len) {
    return aeslab_key_init_reduced(key, backend, direction, bytes, len, 0);
}
