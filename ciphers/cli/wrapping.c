#include "wrapping.h"

#include <stdbool.h>
#include <string.h>

#define HEX "0123456789abcdefABCDEF \r\n"
#define BASE64 HEX "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ+/="

/* Of random data, under one in a billion has 16 such characters. */
enum { SURE_LEN = 16, SHORTEST_LEN = 4, SAMPLE_LEN = 256 };

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *wrapping_of(const uint8_t *start, size_t len) {
    char text[SAMPLE_LEN + 1] = {0};
    len = len < SAMPLE_LEN ? len : SAMPLE_LEN;
    memcpy(text, start, len);
    if (starts_with(text, "Salted__")) {
        return "starts with the Salted__ header of `openssl enc`; drop it with `tail -c +17`";
    }
    bool ends_like_text = len >= SHORTEST_LEN && strchr("=\n", text[len - 1]) != NULL;
    if (strspn(text, BASE64) < len || !(len >= SURE_LEN || ends_like_text)) {
        return NULL;
    }
    if (starts_with(text, "U2FsdGVkX1")) {
        return "looks like base64 of a Salted__ header and ciphertext; use `base64 -d | tail -c "
               "+17`";
    }
    return strspn(text, HEX) == len ? "looks like hex text; decode it with `xxd -r -p`"
                                    : "looks like base64; decode it with `base64 -d`";
}
