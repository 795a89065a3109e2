/* Seals whole messages of any length, and writes each ciphertext with its tag. Each must open
 * again, and must not once any part of it is forged. */
#include "cipher_options.h"
#include "fail.h"

#include "bytes.h"

#include <stdio.h>

enum { GUARD_LEN = 256, GUARD_BYTE = 0xa5, MAX_AAD = 1 << 16 };

typedef struct {
    const cipher *cipher;
    session *sealer, *opener;
} pair;

static void expect_rejected(const pair *self, const message *m, uint8_t *byte, const char *part) {
    uint8_t bit = (uint8_t)(1U << ((uintptr_t)byte % 8));
    *byte ^= bit;
    if (self->cipher->open(self->opener, m)) {
        fail(EXIT_CHECK_FAILED, "it accepted a forged %s", part);
    }
    *byte ^= bit;
}

/* The tag lies behind the ciphertext, as in timed work. */
static void seal_and_check(const pair *self, uint8_t *iv, size_t aad_len, size_t len) {
    const cipher *chosen = self->cipher;
    size_t sealed_len = len + chosen->tag_len;
    uint8_t *aad = iv + chosen->iv_len;
    uint8_t *out = memset(allocate(sealed_len + GUARD_LEN), GUARD_BYTE, sealed_len + GUARD_LEN);
    const message forward = {iv, chosen->iv_len, aad, aad_len, aad + aad_len, out, len, out + len};
    message back = forward;
    back.in = out;
    back.out = allocate(len + GUARD_LEN);
    chosen->seal(self->sealer, &forward);
    if (out[sealed_len] != GUARD_BYTE ||
        memcmp(out + sealed_len, out + sealed_len + 1, GUARD_LEN - 1) != 0) {
        fail(EXIT_CHECK_FAILED, "wrong length: the cipher wrote past the end of its output");
    }
    for (size_t i = 0; i < chosen->tag_len; i++) {
        expect_rejected(self, &back, back.tag + i, "tag");
    }
    if (chosen->tag_len > 0) {
        expect_rejected(self, &back, out + len - 1, "ciphertext");
        if (chosen->iv_len > 0) {
            expect_rejected(self, &back, iv, "nonce");
        }
        if (aad_len > 0) {
            expect_rejected(self, &back, aad + aad_len - 1, "byte of associated data");
        }
    }
    memset(back.out, 0, len);
    if (!chosen->open(self->opener, &back) || memcmp(back.out, forward.in, len) != 0) {
        fail(EXIT_CHECK_FAILED, "decryption does not give the plaintext back");
    }
    fwrite(out, 1, sealed_len, stdout);
    free(back.out);
    free(out);
}

static int run(const options *given) {
    cipher chosen = option_cipher(given, NULL);
    if (chosen.seal == NULL) {
        refuse("this cipher does not take whole messages");
    }
    pair self = {&chosen, chosen.create(&chosen, AESLAB_ENCRYPT),
                 chosen.create(&chosen, AESLAB_DECRYPT)};
    uint8_t lengths[8];
    uint8_t key[ENGINE_MAX_KEY];
    for (bool has_key = false; fread(lengths, sizeof lengths, 1, stdin) == 1; has_key = true) {
        size_t aad_len = load32_le(lengths);
        size_t len = load32_le(lengths + 4);
        if (aad_len > MAX_AAD || len == 0 || len > MAX_SIZE) {
            refuse("a record's lengths are out of range");
        }
        size_t record_len = chosen.key_len + chosen.iv_len + aad_len + len;
        uint8_t *record = allocate(record_len);
        if (fread(record, record_len, 1, stdin) != 1) {
            refuse("the last record is cut short");
        }
        /* A key that stays is not set again, since timed work sets it once. */
        if (!has_key || memcmp(key, record, chosen.key_len) != 0) {
            memcpy(key, record, chosen.key_len);
            chosen.set_key(self.sealer, key);
            chosen.set_key(self.opener, key);
        }
        seal_and_check(&self, record + chosen.key_len, aad_len, len);
        free(record);
    }
    return 0;
}

const command seal_command = {
    "seal",        "seal records with associated data, and check that forgeries fail",
    BUILTIN_USAGE, "--mode gcm < records > sealed",
    run,           ENGINE_USAGE};
