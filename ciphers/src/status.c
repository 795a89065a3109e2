#include "aeslab.h"
#include "bytes.h"

const char *aeslab_strerror(int status) {
    static const char *const sentences[] = {
        [AESLAB_OK] = "no error",
        [AESLAB_UNKNOWN_BACKEND] = "unknown back end",
        [AESLAB_UNAVAILABLE_BACKEND] = "this machine cannot run that back end",
        [AESLAB_BAD_MODE] = "unknown mode, or one that this call does not offer",
        [AESLAB_BAD_KEY_LENGTH] = "the key must be 16, 24 or 32 bytes (16 or 32 for GCM-SIV)",
        [AESLAB_BAD_IV_LENGTH] = "the IV has the wrong length for this mode",
        [AESLAB_BAD_TAG_LENGTH] = "the tag must be 4, 8 or 12 to 16 bytes",
        [AESLAB_BAD_ROUNDS] = "more rounds than AES has with this key size",
        [AESLAB_PARTIAL_BLOCK] = "the length is not a whole number of 16-byte blocks",
        [AESLAB_TOO_LONG] = "the length is past the limit",
        [AESLAB_WRONG_DIRECTION] = "the key was prepared for the other direction",
        [AESLAB_BAD_PADDING] = "bad padding: wrong key or IV, or damaged ciphertext",
        [AESLAB_BAD_TAG] = "the tag does not match: wrong key, IV or AAD, or damaged ciphertext",
    };
    return status >= 0 && (size_t)status < COUNT_OF(sentences) ? sentences[status]
                                                               : "unknown status";
}
