/* Keys, IVs and associated data, given in hex. */
#include "cipher_options.h"
#include "fail.h"
#include "files.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_KEY_FILE = 1024 };

static size_t count_digits(const char *what, const char *text) {
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (text[digits] != '\0') {
        refuse("%s has a character that is not a hex digit, at position %zu", what, digits + 1);
    }
    return digits;
}

size_t decode_hex(const char *what, const char *text, uint8_t *out, size_t capacity) {
    size_t digits = count_digits(what, text);
    if (digits % 2 != 0) {
        refuse("%s has an odd number of hex digits (%zu)", what, digits);
    }
    if (digits / 2 > capacity) {
        refuse("%s is past the limit of %zu bytes", what, capacity);
    }
    for (size_t i = 0; i < digits / 2; i++) {
        out[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    }
    return digits / 2;
}

/* The length of the byte-order mark or UTF-8 no-break space that `at` begins with, or 0. */
static size_t invisible_len(const char *at) {
    static const char *const marks[] = {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", "\xc2\xa0"};
    for (size_t i = 0; i < sizeof marks / sizeof marks[0]; i++) {
        if (strncmp(at, marks[i], strlen(marks[i])) == 0) {
            return strlen(marks[i]);
        }
    }
    return 0;
}

/* Leaves the digits alone in `text`. Dropping zero bytes turns UTF-16 and UTF-32 into ASCII. */
static void read_key_file(const char *path, char text[MAX_KEY_FILE + 2]) {
    input file = input_open(path);
    size_t len = input_read(&file, (uint8_t *)text, MAX_KEY_FILE + 1);
    if (len > MAX_KEY_FILE) {
        refuse("the key file %s is past the limit of %d bytes", file.name, MAX_KEY_FILE);
    }
    text[len] = '\0';
    size_t kept = 0;
    for (size_t i = 0; i < len;) {
        size_t skipped = invisible_len(text + i);
        unsigned char c = (unsigned char)text[i];
        if (isxdigit(c)) {
            text[kept++] = (char)c;
        } else if (skipped == 0 && c != '\0' && !isspace(c)) {
            refuse("the key file %s must hold hex digits, but byte %zu is not one", file.name,
                   i + 1);
        }
        i += skipped > 0 ? skipped : 1;
    }
    text[kept] = '\0';
    close(file.descriptor);
}

static _Noreturn void refuse_key_length(const mode_info *mode, size_t digits) {
    char numbers[KEY_SIZES][24];
    const char *lengths[KEY_SIZES + 1] = {NULL};
    for (size_t i = 0; i < key_size_count(mode); i++) {
        snprintf(numbers[i], sizeof numbers[i], "%zu", 2 * mode->keys[i].len);
        lengths[i] = numbers[i];
    }
    bool takes_all = key_size_count(mode) == KEY_SIZES;
    refuse("the key must be %s hex digits%s%s, not %zu", join(lengths, ", ", " or ").text,
           takes_all ? "" : " for ", takes_all ? "" : mode->name, digits);
}

size_t option_key(const options *given, const mode_info *mode, uint8_t *key) {
    char file_text[MAX_KEY_FILE + 2];
    const char *text = option_text(given, "--key");
    const char *path = option_text(given, "--key-file");
    if ((text == NULL) == (path == NULL)) {
        refuse("give either --key or --key-file");
    }
    if (path != NULL) {
        read_key_file(path, file_text);
        text = file_text;
    }
    size_t digits = count_digits("the key", text);
    if (mode != NULL && (digits % 2 != 0 || !takes_key(mode, digits / 2))) {
        refuse_key_length(mode, digits);
    }
    size_t len = decode_hex("the key", text, key, ENGINE_MAX_KEY);
    aeslab_wipe(file_text, sizeof file_text);
    return len;
}

void option_iv(const options *given, uint8_t *iv, size_t len) {
    const char *text = option_required(given, "--iv");
    size_t digits = count_digits("the IV", text);
    if (digits != 2 * len) {
        refuse("the IV must be %zu hex digits for this mode, not %zu", 2 * len, digits);
    }
    decode_hex("the IV", text, iv, len);
}
