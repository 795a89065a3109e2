/* PKCS#7. */
#include "modes.h"

int aeslab_pad(uint8_t *data, size_t *len, size_t capacity) {
    size_t added = BLOCK - *len % BLOCK;
    if (*len > capacity || added > capacity - *len) {
        return AESLAB_TOO_LONG;
    }
    memset(data + *len, (int)added, added);
    *len += added;
    return AESLAB_OK;
}

int aeslab_unpad(const uint8_t *data, size_t *len) {
    if (*len == 0 || *len % BLOCK != 0) {
        return AESLAB_PARTIAL_BLOCK;
    }
    uint32_t added = data[*len - 1];
    uint32_t wrong = (added - 1) >> 4; /* not within 1 to 16 */
    for (uint32_t i = 0; i < BLOCK; i++) {
        uint32_t is_padding = (i - added) >> 8; /* the low bits are all ones if i < added */
        wrong |= is_padding & (data[*len - 1 - i] ^ added);
    }
    if (wrong != 0) {
        return AESLAB_BAD_PADDING;
    }
    *len -= added;
    return AESLAB_OK;
}
