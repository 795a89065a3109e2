/* What `stream` would encrypt, for a cipher that runs outside the probe. */
#include "cipher_options.h"
#include "fail.h"
#include "files.h"
#include "patterns.h"

#include <unistd.h>

static int run(const options *given) {
    uint8_t key[ENGINE_MAX_KEY];
    size_t key_len = option_key(given, NULL, key);
    size_t block_len = option_number(given, "--block-bytes", 1, 1, PATTERN_MAX_BLOCK);
    pattern *plaintext = option_pattern(given, block_len, key, key_len);
    survive_broken_pipes();
    while (write_all(STDOUT_FILENO, pattern_next(plaintext), pattern_len(plaintext))) {
    }
    free(plaintext);
    return 0;
}

const command plaintext_command = {
    "plaintext",
    "write the endless input of `stream`",
    "(--key HEX | --key-file FILE) [--input {patterns}] [--text STRING] [--block-bytes N]",
    "--key 00 --input counter --block-bytes 8 | head -c 64",
    run,
    NULL};
