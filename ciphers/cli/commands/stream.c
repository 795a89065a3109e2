#include "bytes.h"
#include "cipher.h"
#include "commands.h"
#include "fail.h"
#include "files.h"
#include "hex.h"
#include "patterns.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void write_stream(cipher *state, pattern *plaintext, uint8_t *nonce, uint64_t remaining) {
    static _Alignas(64) uint8_t chunk[PATTERN_CHUNK];
    uint8_t tag[AESLAB_TAG];
    signal(SIGPIPE, SIG_IGN);
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20); /* fewer context switches, if it is a pipe */
    while (remaining > 0) {
        if (has_tag(state->mode)) {
            cipher_message(state, nonce, pattern_next(plaintext), chunk, sizeof chunk, tag);
            increment_be(nonce, AESLAB_NONCE);
        } else {
            cipher_update(state, pattern_next(plaintext), chunk, sizeof chunk);
        }
        size_t len = remaining < sizeof chunk ? (size_t)remaining : sizeof chunk;
        if (!write_all(STDOUT_FILENO, chunk, len)) {
            if (errno == EPIPE) {
                return;
            }
            refuse("cannot write standard output: %s", strerror(errno));
        }
        remaining -= len;
    }
}

static int run(const options *given) {
    static pattern plaintext;
    cipher state = {.mode = option_mode(given), .direction = AESLAB_ENCRYPT};
    uint8_t key[AESLAB_MAX_KEY];
    uint8_t iv[AESLAB_BLOCK] = {0};
    size_t key_len = option_key(given, state.mode, key);
    if (option_given(given, "--iv")) {
        option_iv(given, iv, has_tag(state.mode) ? AESLAB_NONCE : AESLAB_BLOCK);
    }
    unsigned rounds = (unsigned)option_number(given, "--rounds", 0, 1, key_len / 4 + 6);
    uint64_t total = option_number(given, "--bytes", UINT64_MAX, 0, UINT64_MAX);
    const char *text = option_text(given, "--text");
    pattern_kind kind = (pattern_kind)option_choice(given, "--input", pattern_names);
    const char *failure = pattern_start(&plaintext, kind, text, key, key_len);
    if (failure != NULL) {
        refuse("%s", failure);
    }
    cipher_set_key(&state, option_backend(given), key, key_len, rounds);
    aeslab_wipe(key, sizeof key);
    aeslab_ctr_start(&state.chain, iv);
    write_stream(&state, &plaintext, iv, total);
    aeslab_wipe(&state, sizeof state);
    return 0;
}

const command stream_command = {
    "stream", "write an endless ciphertext, for statistical tests",
    "--mode cbc|ctr|ecb|gcm|gcm-siv (--key HEX | --key-file FILE) [--iv HEX]\n"
    "    [--input zeros|counter|text|low-weight|bit-flip] [--text STRING]\n"
    "    [--backend NAME] [--rounds N] [--bytes N]",
    "--mode cbc --key-file key.hex --input text --bytes 1000000 > stream.bin", run};
