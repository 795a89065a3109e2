/* A mode's known answers are in its row. Each is the FNV-1a digest of the ciphertext and tag that
 * another library, such as libgcrypt, gives for the inputs below. */
#include "cipher_options.h"
#include "fail.h"
#include "modes/modes.h"

#include <stdio.h>

/* 127 blocks reach the main loop and every tail of the widest kernel. */
enum { LEN = 127 * AESLAB_BLOCK, STREAMS = 5 };

static const uint8_t iv[AESLAB_BLOCK] = {0xf0, 0xf1, 0xf2, 0xf3, 0xf4, 0xf5, 0xf6, 0xf7,
                                         0xf8, 0xf9, 0xfa, 0xfb, 0xfc, 0xfd, 0xfe, 0xff};

static uint64_t fnv1a(const uint8_t *bytes, size_t len) {
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < len; i++) {
        digest = (digest ^ bytes[i]) * UINT64_C(0x100000001b3);
    }
    return digest;
}

static bool streams_match(const mode_info *mode, const aeslab_key *key, const message *m) {
    uint8_t ivs[STREAMS][AESLAB_BLOCK];
    uint8_t out[STREAMS][LEN];
    aeslab_cbc_stream streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        memcpy(ivs[i], m->iv, AESLAB_BLOCK);
        streams[i] = (aeslab_cbc_stream){key, ivs[i], m->in, out[i], LEN};
    }
    bool match = mode->encrypt_streams(streams, STREAMS) == AESLAB_OK;
    for (size_t i = 0; i < STREAMS; i++) {
        match = match && memcmp(out[i], m->out, LEN) == 0;
    }
    return match;
}

/* Null, or the name of the path that went wrong. */
static const char *find_miss(const mode_info *mode, key_spec spec, uint64_t digest) {
    uint8_t plaintext[LEN];
    for (size_t i = 0; i < LEN; i++) {
        plaintext[i] = (uint8_t)(i % 251);
    }
    const uint8_t *key = plaintext; /* its first bytes */
    uint8_t sealed[LEN + AESLAB_TAG];
    uint8_t out[LEN];
    mode_state state;
    message m = {iv, mode->iv_len, NULL, 0, plaintext, sealed, LEN, sealed + LEN};
    check(mode->set_key(&state, &spec, key));
    check(mode_message(mode, &state, AESLAB_ENCRYPT, &m));
    if (fnv1a(sealed, LEN + mode->tag_len) != digest) {
        return "encryption";
    }
    if (mode->encrypt_streams != NULL && !streams_match(mode, &state.key, &m)) {
        return "multi-buffer encryption";
    }
    m.out = out;
    if (mode->on_the_fly != NULL) {
        check(encrypt_on_the_fly(mode, spec.backend, key, spec.len, &m));
        if (memcmp(out, sealed, LEN) != 0) {
            return "on-the-fly encryption";
        }
    }
    m.in = sealed;
    spec.direction = AESLAB_DECRYPT;
    check(mode->set_key(&state, &spec, key));
    check(mode_message(mode, &state, AESLAB_DECRYPT, &m));
    return memcmp(out, plaintext, LEN) == 0 ? NULL : "decryption";
}

static void test_backend(const aeslab_backend *backend) {
    size_t answers = 0;
    for (const mode_info *const *mode = aeslab_modes; !(*mode)->hash_only; mode++) {
        for (size_t i = 0; i < key_size_count(*mode); i++, answers++) {
            key_spec spec = {backend, AESLAB_ENCRYPT, (*mode)->keys[i].len, 0};
            const char *miss = find_miss(*mode, spec, (*mode)->keys[i].digest);
            if (miss != NULL) {
                fail(EXIT_CHECK_FAILED, "%s gives a wrong answer in aes-%zu-%s %s", backend->name,
                     8 * spec.len, (*mode)->name, miss);
            }
        }
    }
    printf("%s: ok, %zu known answers\n", backend->name, answers);
}

static int run(const options *given) {
    if (option_given(given, "--backend")) {
        test_backend(option_backend(given));
        return 0;
    }
    for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
        const char *name = aeslab_backend_list(i);
        const aeslab_backend *backend;
        if (aeslab_backend_find(name, &backend) == AESLAB_OK) {
            test_backend(backend);
        } else {
            printf("%s: skipped, %s\n", name, aeslab_backend_obstacle(name));
        }
    }
    return 0;
}

const command selftest_command = {"selftest",
                                  "check every mode against known answers",
                                  "[--backend NAME]",
                                  "--backend table",
                                  run,
                                  NULL};
