#include "bytes.h"
#include "cipher_options.h"
#include "fail.h"
#include "files.h"
#include "patterns.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { SPARE = 256 }; /* after the output, for a cipher that overruns it */

static pattern *plaintext;
static uint64_t unread, unwritten;

static const uint8_t *next_plaintext(size_t *len) {
    *len = unread < pattern_len(plaintext) ? (size_t)unread : pattern_len(plaintext);
    unread -= *len;
    return *len > 0 ? pattern_next(plaintext) : NULL;
}

static bool emit(const uint8_t *data, size_t len) {
    len = unwritten < len ? (size_t)unwritten : len;
    unwritten -= len;
    if (write_all(STDOUT_FILENO, data, len)) {
        return true;
    }
    if (errno != EPIPE) {
        refuse("cannot write standard output: %s", strerror(errno));
    }
    return false;
}

/* Where the cipher cannot continue a message, each chunk is one, with the next IV. */
static void write_chunks(const cipher *chosen, session *encryptor, uint8_t *iv) {
    uint8_t tag[ENGINE_MAX_TAG];
    message m = {.iv = iv,
                 .iv_len = chosen->iv_len,
                 .out = allocate(pattern_len(plaintext) + SPARE),
                 .len = pattern_len(plaintext),
                 .tag = tag};
    for (bool is_read = true; is_read && unwritten > 0; is_read = emit(m.out, m.len)) {
        m.in = pattern_next(plaintext);
        if (chosen->seal != NULL) {
            chosen->seal(encryptor, &m);
            increment_be(iv, m.iv_len);
        } else {
            chosen->crypt(encryptor, m.in, m.out, m.len);
        }
    }
    free(m.out);
}

static int run(const options *given) {
    uint8_t key[ENGINE_MAX_KEY];
    uint8_t iv[ENGINE_MAX_IV] = {0};
    cipher chosen = option_cipher(given, key);
    if (option_given(given, "--iv")) {
        /* ECB ignores a block, so that one command line serves every mode without a tag. */
        bool ignores_iv = chosen.iv_len == 0 && option_engine(given) == &builtin_engine;
        option_iv(given, iv, ignores_iv ? AESLAB_BLOCK : chosen.iv_len);
    }
    unread = unwritten = option_number(given, "--bytes", UINT64_MAX, 0, UINT64_MAX);
    plaintext = option_pattern(given, chosen.block_len, key, chosen.key_len);
    session *encryptor = chosen.create(&chosen, AESLAB_ENCRYPT);
    chosen.set_key(encryptor, key);
    aeslab_wipe(key, sizeof key);
    if (chosen.seal == NULL) {
        chosen.start(encryptor, iv);
    }
    survive_broken_pipes();
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20); /* fewer context switches, if it is a pipe */
    if (chosen.pump != NULL) {
        if (unread <= UINT64_MAX - chosen.block_len) { /* it may take only whole blocks */
            unread += (chosen.block_len - unread % chosen.block_len) % chosen.block_len;
        }
        chosen.pump(encryptor, &(stream_ends){next_plaintext, emit, unwritten == UINT64_MAX});
    } else {
        write_chunks(&chosen, encryptor, iv);
    }
    chosen.destroy(encryptor);
    free(plaintext);
    return 0;
}

const command stream_command = {
    "stream",
    "write an endless ciphertext, for statistical tests",
    "--mode {modes} (--key HEX | --key-file FILE) [--iv HEX]\n"
    "    [--input {patterns}] [--text STRING]\n"
    "    [--backend NAME] [--rounds N] [--bytes N]",
    "--mode cbc --key-file key.hex --input text --bytes 1000000 > stream.bin",
    run,
    ENGINE_USAGE};
