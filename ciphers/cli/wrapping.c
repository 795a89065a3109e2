#include "wrapping.h"

#include <stdbool.h>
#include <string.h>

#define HEX "0123456789abcdefABCDEF \r\n"
#define BASE64 HEX "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ+/=-_"

/* Of random data, under one in a billion has 16 such characters. */
enum { SURE_LEN = 16, SHORTEST_LEN = 4, SAMPLE_LEN = 256 };

static bool starts_with(const char *text, const char *prefix) {
    return memcmp(text, prefix, strlen(prefix)) == 0;
}

/* Drops a byte-order mark, and the zeros of UTF-16 as PowerShell writes it. Gives the length. */
static size_t as_ascii(const uint8_t *start, size_t len, char *text) {
    bool is_wide = len >= 2 && memcmp(start, "\xff\xfe", 2) == 0;
    size_t at = is_wide ? 2 : 0;
    size_t kept = 0;
    if (len >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0) {
        at = 3;
    }
    for (; at < len; at++) {
        if (!is_wide || start[at] != 0) {
            text[kept++] = (char)start[at];
        }
    }
    return kept;
}

const char *wrapping_of(const uint8_t *start, size_t len) {
    char text[SAMPLE_LEN + 1] = {0};
    len = as_ascii(start, len < SAMPLE_LEN ? len : SAMPLE_LEN, text);
    if (starts_with(text, "Salted__")) {
        return "starts with the Salted__ header of `openssl enc`; drop it with `tail -c +17`";
    }
    bool ends_like_text = len >= SHORTEST_LEN && strchr("=\n", text[len - 1]) != NULL;
    if (strspn(text, BASE64) < len || !(len >= SURE_LEN || ends_like_text)) {
        return NULL;
    }
    if (start[0] > 0x7f || strpbrk(text, "-_") != NULL) {
        return "looks like base64 or hex, with a byte-order mark or for URLs; decode it first";
    }
    if (starts_with(text, "U2FsdGVkX1")) {
        return "looks like base64 of a Salted__ header and ciphertext; use `base64 -d | tail -c "
               "+17`";
    }
    return strspn(text, HEX) == len ? "looks like hex text; decode it with `xxd -r -p`"
                                    : "looks like base64; decode it with `base64 -d`";
}
