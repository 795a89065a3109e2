/* Reads records of key, IV and message from stdin, and writes each ciphertext. */
#include "cipher_options.h"
#include "fail.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_LEN = 256, GUARD_BYTE = 0xa5, BUFFER_LEN = 1 << 18 };

/* The buffer lasts until the program ends. */
static void use_large_buffer(FILE *file) {
    setvbuf(file, allocate(BUFFER_LEN), _IOFBF, BUFFER_LEN);
    fcntl(fileno(file), F_SETPIPE_SZ, BUFFER_LEN);
}

static void check_guard(const uint8_t *guard) {
    if (guard[0] != GUARD_BYTE || memcmp(guard, guard + 1, GUARD_LEN - 1) != 0) {
        fail(EXIT_CHECK_FAILED, "wrong length: the cipher wrote past the end of its output");
    }
}

static int run(const options *given) {
    cipher chosen = option_cipher(given, NULL);
    size_t size = option_size(given, &chosen, DEFAULT_SIZE, MAX_SIZE);
    size_t record_len = chosen.key_len + chosen.iv_len + size;
    uint8_t tag[ENGINE_MAX_TAG];
    uint8_t *key = allocate(record_len);
    uint8_t *iv = key + chosen.key_len;
    uint8_t *out = memset(allocate(size + GUARD_LEN), GUARD_BYTE, size + GUARD_LEN);
    const message forward = {iv, chosen.iv_len, NULL, 0, iv + chosen.iv_len, out, size, tag};
    const message back = {iv, chosen.iv_len, NULL, 0, out, allocate(size + GUARD_LEN), size, tag};
    session *encryptor = chosen.create(&chosen, AESLAB_ENCRYPT);
    bool checks = option_given(given, "--round-trip");
    bool shows = option_given(given, "--decrypted");
    session *decryptor = checks || shows ? chosen.create(&chosen, AESLAB_DECRYPT) : NULL;
    use_large_buffer(stdin);
    use_large_buffer(stdout);
    size_t len;
    while ((len = fread_unlocked(key, 1, record_len, stdin)) == record_len) {
        chosen.set_key(encryptor, key);
        crypt_message(&chosen, encryptor, AESLAB_ENCRYPT, &forward);
        check_guard(out + size);
        if (decryptor != NULL) {
            chosen.set_key(decryptor, key);
            if (!crypt_message(&chosen, decryptor, AESLAB_DECRYPT, &back) ||
                (checks && memcmp(back.out, forward.in, size) != 0)) {
                fail(EXIT_CHECK_FAILED, "decryption does not give the plaintext back");
            }
        }
        fwrite_unlocked(shows ? back.out : out, 1, size, stdout);
    }
    if (len > 0) {
        refuse("the last record has %zu of its %zu bytes", len, record_len);
    }
    free(back.out);
    free(out);
    free(key);
    return 0;
}

const command batch_command = {"batch",
                               "encrypt records of key, IV and message",
                               "--size BYTES [--round-trip] [--decrypted]\n    " BUILTIN_USAGE,
                               "--mode cbc --size 64 < records > ciphertexts",
                               run,
                               ENGINE_USAGE};
