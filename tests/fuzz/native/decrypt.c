/* `dec` on any bytes, on what `enc` made of them, and on that with one bit changed. */
#include "aeslab.h"
#include "sandbox.h"

#include <string.h>

enum { HEADER = 6, AESTOOL_CHUNK = 1 << 17 };

typedef struct {
    char *mode;
    char *iv;
    bool tagged;
} mode_case;

static const mode_case modes[] = {
    {"ecb", NULL, false},
    {"cbc", "--iv=000102030405060708090a0b0c0d0e0f", false},
    {"ctr", "--iv=00000000fffffffffffffffffffffffd", false},
    {"gcm", "--iv=000102030405060708090a0b", true},
    {"gcm", "--iv=ff", true},
    {"gcm-siv", "--iv=000102030405060708090a0b", true},
};

static char *backend_or_table(size_t index) {
    const char *name = aeslab_backend_list(index);
    return name != NULL && aeslab_backend_obstacle(name) == NULL ? (char *)name : "table";
}

static void transform(char *direction, const mode_case *mode, unsigned choices,
                      const uint8_t *input, size_t len, outcome *result) {
    char *source = choices & 4 || len > PIPE_CAPACITY ? INPUT_FILE : "-";
    char *words[] = {"aestool",   direction,
                     "--mode",    mode->mode,
                     "--key",     "000102030405060708090a0b0c0d0e0f",
                     "--backend", backend_or_table(choices & 3),
                     "-i",        source,
                     mode->iv,    NULL};
    run_aestool(words, input, len, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len) {
    static outcome sealed;
    static outcome opened;
    static uint8_t message[AESTOOL_CHUNK + PIPE_CAPACITY];
    if (len < HEADER || len > PIPE_CAPACITY / 2) {
        return 0;
    }
    const mode_case *mode = &modes[data[0] % (sizeof modes / sizeof modes[0])];
    /* Now and then the message ends near the end of aestool's buffer. */
    size_t zeros = data[3] == 0xff ? AESTOOL_CHUNK - 64 : 0;
    size_t size = zeros + len - HEADER;
    memset(message, 0, zeros);
    memcpy(message + zeros, data + HEADER, len - HEADER);

    transform("dec", mode, data[1], message, size, &opened);
    REQUIRE(opened.len <= size && (!mode->tagged || opened.status == 0 || opened.len == 0));

    transform("enc", mode, data[2], message, size, &sealed);
    transform("dec", mode, data[1], sealed.output, sealed.len, &opened);
    REQUIRE(sealed.status == 0 && opened.status == 0);
    REQUIRE(opened.len == size && memcmp(opened.output, message, size) == 0);

    if (mode->tagged) {
        size_t bit = (size_t)data[4] << 8 | data[5];
        sealed.output[sealed.len - 1 - bit / 8 % sealed.len] ^= (uint8_t)(1 << bit % 8);
        transform("dec", mode, data[1], sealed.output, sealed.len, &opened);
        REQUIRE(opened.status == 1 && opened.len == 0);
    }
    return 0;
}
