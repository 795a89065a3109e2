/* The subcommands that write ciphertext. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cli/fail.h"
#include "cli/files.h"
#include "cli/hex.h"
#include "cli/patterns.h"
#include "commands.h"
#include "src/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { GUARD_LEN = 256, GUARD_BYTE = 0xa5 };

static void check_guard(const uint8_t *guard) {
    for (size_t i = 0; i < GUARD_LEN; i++) {
        if (guard[i] != GUARD_BYTE) {
            fail(EXIT_CHECK_FAILED, "wrong length: the cipher wrote past the end of its output");
        }
    }
}

void run_batch(const engine *cipher, const options *given) {
    size_t size = option_size(cipher, given);
    bool round_trip = option_given(given, "--round-trip");
    size_t record_len = cipher->key_len + cipher->iv_len + size;
    uint8_t *key = allocate(record_len);
    uint8_t *iv = key + cipher->key_len;
    uint8_t *message = iv + cipher->iv_len;
    uint8_t *out = memset(allocate(size + GUARD_LEN), GUARD_BYTE, size + GUARD_LEN);
    uint8_t *back = allocate(size + GUARD_LEN);
    void *session = cipher->open();
    while (fread(key, record_len, 1, stdin) == 1) {
        engine_message(cipher, session, key, iv, AESLAB_ENCRYPT, message, out, size);
        check_guard(out + size);
        if (round_trip) {
            engine_message(cipher, session, key, iv, AESLAB_DECRYPT, out, back, size);
            if (memcmp(back, message, size) != 0) {
                fail(EXIT_CHECK_FAILED, "decryption does not give the plaintext back");
            }
        }
        fwrite(out, size, 1, stdout);
    }
    free(back);
    free(out);
    free(key);
}

static pattern plaintext;
static uint64_t remaining;

static const uint8_t *next_plaintext(size_t *len) {
    *len = remaining < PATTERN_CHUNK ? (size_t)remaining : PATTERN_CHUNK;
    remaining -= *len;
    return *len > 0 ? pattern_next(&plaintext) : NULL;
}

static void write_stream(const engine *cipher, void *session, const uint8_t *key, uint8_t *iv) {
    static _Alignas(64) uint8_t chunk[PATTERN_CHUNK + GUARD_LEN];
    size_t len;
    for (const uint8_t *in = next_plaintext(&len); in != NULL; in = next_plaintext(&len)) {
        if (cipher->whole_messages) {
            engine_message(cipher, session, key, iv, AESLAB_ENCRYPT, in, chunk, PATTERN_CHUNK);
            increment_be(iv, cipher->iv_len);
        } else {
            cipher->crypt(session, in, chunk, PATTERN_CHUNK);
        }
        if (!write_all(STDOUT_FILENO, chunk, len)) {
            if (errno == EPIPE) {
                return;
            }
            refuse("cannot write standard output: %s", strerror(errno));
        }
    }
}

void run_stream(const engine *cipher, const options *given) {
    static uint8_t key[ENGINE_MAX_KEY];
    static uint8_t iv[ENGINE_MAX_IV];
    if (decode_hex("the key", option_required(given, "--key"), key, sizeof key) !=
        cipher->key_len) {
        refuse("the key must be %zu bytes for this cipher", cipher->key_len);
    }
    if (option_given(given, "--iv")) {
        option_iv(given, iv, cipher->iv_len);
    }
    remaining = option_number(given, "--bytes", UINT64_MAX, 0, UINT64_MAX);
    pattern_kind kind = (pattern_kind)option_choice(given, "--input", pattern_names);
    const char *failure = pattern_start(&plaintext, kind, NULL, key, cipher->key_len);
    if (failure != NULL) {
        refuse("%s", failure);
    }
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
    void *session = cipher->open();
    cipher->start(session, key, iv, AESLAB_ENCRYPT);
    if (cipher->stream != NULL) {
        uint64_t limit = remaining;
        if (limit <= UINT64_MAX - cipher->block_len) { /* It may only take whole blocks. */
            remaining += -limit % cipher->block_len;
        }
        cipher->stream(session, next_plaintext, limit);
    } else {
        write_stream(cipher, session, key, iv);
    }
}
