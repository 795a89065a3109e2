#include "bytes.h"
#include "cipher.h"
#include "commands.h"
#include "fail.h"

#include <stdio.h>

/* 127 blocks reach the main loop and every tail of the widest kernel. */
enum { LEN = 127 * AESLAB_BLOCK, STREAMS = 5 };

typedef struct {
    const char *mode;
    size_t key_len;
    uint64_t digest;
} known_answer;

/* The FNV-1a digest of the ciphertext and tag that libgcrypt 1.10 gives for the inputs below. */
static const known_answer answers[] = {
    {"ecb", 16, UINT64_C(0xca51ffbc085997bc)},     {"ecb", 24, UINT64_C(0x3108679c6915fb48)},
    {"ecb", 32, UINT64_C(0xf8552e1e5efce20a)},     {"cbc", 16, UINT64_C(0x9ae4547c301ba2d8)},
    {"cbc", 24, UINT64_C(0x8c905b606df2bbf8)},     {"cbc", 32, UINT64_C(0x45d179f72ff15509)},
    {"ctr", 16, UINT64_C(0x98dc37ab2e5c16e1)},     {"ctr", 24, UINT64_C(0x373633813dd296f9)},
    {"ctr", 32, UINT64_C(0x34f838977b7cbf0c)},     {"gcm", 16, UINT64_C(0xb51987947de25a63)},
    {"gcm", 24, UINT64_C(0xa18fa9652910ee54)},     {"gcm", 32, UINT64_C(0xe7d78e78646dc0f9)},
    {"gcm-siv", 16, UINT64_C(0x1c40a95df39d082f)}, {"gcm-siv", 32, UINT64_C(0xf3ab30791e9affcd)},
};

typedef struct {
    uint8_t key[AESLAB_MAX_KEY];
    uint8_t iv[AESLAB_BLOCK];
    uint8_t plaintext[LEN];
} inputs;

static void fill_inputs(inputs *in) {
    for (size_t i = 0; i < sizeof in->key; i++) {
        in->key[i] = (uint8_t)i;
    }
    for (size_t i = 0; i < sizeof in->iv; i++) {
        in->iv[i] = (uint8_t)(0xf0 + i);
    }
    for (size_t i = 0; i < sizeof in->plaintext; i++) {
        in->plaintext[i] = (uint8_t)(i % 251);
    }
}

static uint64_t fnv1a(const uint8_t *bytes, size_t len) {
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < len; i++) {
        digest = (digest ^ bytes[i]) * UINT64_C(0x100000001b3);
    }
    return digest;
}

static void transform(cipher *state, const aeslab_backend *backend, const inputs *in,
                      size_t key_len, const uint8_t *from, uint8_t *to, uint8_t *tag) {
    cipher_set_key(state, backend, in->key, key_len, 0);
    aeslab_ctr_start(&state->chain, in->iv);
    if (has_tag(state->mode)) {
        cipher_message(state, in->iv, from, to, LEN, tag);
    } else {
        cipher_update(state, from, to, LEN);
    }
}

static bool streams_match(const aeslab_key *key, const inputs *in, const uint8_t *expected) {
    uint8_t ivs[STREAMS][AESLAB_BLOCK];
    uint8_t out[STREAMS][LEN];
    aeslab_cbc_stream streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        memcpy(ivs[i], in->iv, AESLAB_BLOCK);
        streams[i] = (aeslab_cbc_stream){key, ivs[i], in->plaintext, out[i], LEN};
    }
    bool match = aeslab_cbc_encrypt_streams(streams, STREAMS) == AESLAB_OK;
    for (size_t i = 0; i < STREAMS; i++) {
        match = match && memcmp(out[i], expected, LEN) == 0;
    }
    return match;
}

/* Null, or the name of the path that went wrong. */
static const char *find_miss(const aeslab_backend *backend, const known_answer *answer,
                             const inputs *in) {
    uint8_t ciphertext[LEN + AESLAB_TAG];
    uint8_t out[LEN];
    cipher state = {.direction = AESLAB_ENCRYPT};
    check(aeslab_mode_find(answer->mode, &state.mode));
    transform(&state, backend, in, answer->key_len, in->plaintext, ciphertext, ciphertext + LEN);
    if (fnv1a(ciphertext, has_tag(state.mode) ? sizeof ciphertext : LEN) != answer->digest) {
        return "encryption";
    }
    if (state.mode == AESLAB_CBC && !streams_match(&state.key, in, ciphertext)) {
        return "multi-buffer encryption";
    }
    if (!has_tag(state.mode)) {
        check(aeslab_encrypt_on_the_fly(backend, state.mode, in->key, answer->key_len, in->iv,
                                        in->plaintext, out, LEN));
        if (memcmp(out, ciphertext, LEN) != 0) {
            return "on-the-fly encryption";
        }
    }
    state.direction = AESLAB_DECRYPT;
    transform(&state, backend, in, answer->key_len, ciphertext, out, ciphertext + LEN);
    return memcmp(out, in->plaintext, LEN) == 0 ? NULL : "decryption";
}

static void test_backend(const aeslab_backend *backend) {
    inputs in;
    fill_inputs(&in);
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        const char *miss = find_miss(backend, &answers[i], &in);
        if (miss != NULL) {
            fail(EXIT_CHECK_FAILED, "%s gives a wrong answer in aes-%zu-%s %s",
                 aeslab_backend_name(backend), answers[i].key_len * 8, answers[i].mode, miss);
        }
    }
    printf("%s: ok, %zu known answers\n", aeslab_backend_name(backend), COUNT_OF(answers));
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

const command selftest_command = {"selftest", "check every mode against known answers",
                                  "[--backend NAME]", "--backend table", run};
