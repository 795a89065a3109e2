/* Every bad length gives an error and touches nothing. Secrets are wiped. */
#include "harness.h"

static const uint8_t zeros[sizeof(aeslab_gcm_siv)];

static void check_keys(const aeslab_backend *backend) {
    aeslab_key key;
    for (size_t len = 0; len <= 64; len++) {
        int expected = len == 16 || len == 24 || len == 32 ? AESLAB_OK : AESLAB_BAD_KEY_LENGTH;
        EXPECT(aeslab_key_init(&key, backend, AESLAB_DECRYPT, zeros, len) == expected);
        EXPECT(aeslab_encrypt_on_the_fly(backend, AESLAB_CTR, zeros, len, zeros, NULL, NULL, 0) ==
               expected);
    }
    EXPECT(aeslab_key_init_reduced(&key, backend, AESLAB_ENCRYPT, zeros, 16, 11) ==
           AESLAB_BAD_ROUNDS);
    EXPECT(aeslab_key_init_reduced(&key, backend, AESLAB_ENCRYPT, zeros, 32, 15) ==
           AESLAB_BAD_ROUNDS);
    aeslab_wipe(&key, sizeof key);
    EXPECT_SAME((const uint8_t *)&key, zeros, sizeof key);
}

static void check_block_modes(const aeslab_key *forward, const aeslab_key *inverse) {
    uint8_t iv[BLOCK] = {0};
    uint8_t out[4 * BLOCK] = {0};
    for (size_t len = 1; len < sizeof out; len += len % BLOCK == BLOCK - 1 ? 2 : 1) {
        const aeslab_cbc_stream streams[] = {{forward, iv, zeros, out, BLOCK},
                                             {forward, iv, zeros, out, len}};
        EXPECT(aeslab_ecb_encrypt(forward, zeros, out, len) == AESLAB_PARTIAL_BLOCK);
        EXPECT(aeslab_ecb_decrypt(inverse, zeros, out, len) == AESLAB_PARTIAL_BLOCK);
        EXPECT(aeslab_cbc_encrypt(forward, iv, zeros, out, len) == AESLAB_PARTIAL_BLOCK);
        EXPECT(aeslab_cbc_decrypt(inverse, iv, zeros, out, len) == AESLAB_PARTIAL_BLOCK);
        EXPECT(aeslab_cbc_encrypt_streams(streams, 2) == AESLAB_PARTIAL_BLOCK);
        EXPECT(aeslab_encrypt_on_the_fly(forward->backend, AESLAB_CBC, zeros, 16, iv, zeros, out,
                                         len) == AESLAB_PARTIAL_BLOCK);
    }
    aeslab_ctr ctr;
    aeslab_gcm_key gcm_key;
    aeslab_ctr_start(&ctr, zeros);
    EXPECT(aeslab_ecb_encrypt(inverse, zeros, out, BLOCK) == AESLAB_WRONG_DIRECTION);
    EXPECT(aeslab_cbc_decrypt(forward, iv, zeros, out, BLOCK) == AESLAB_WRONG_DIRECTION);
    EXPECT(aeslab_ctr_crypt(inverse, &ctr, zeros, out, 1) == AESLAB_WRONG_DIRECTION);
    EXPECT(aeslab_gcm_key_init(&gcm_key, inverse) == AESLAB_WRONG_DIRECTION);
    EXPECT(aeslab_gcm_siv_seal(inverse, zeros, 12, NULL, 0, zeros, out, 1, iv) ==
           AESLAB_WRONG_DIRECTION);
    EXPECT(aeslab_encrypt_on_the_fly(forward->backend, AESLAB_GCM, zeros, 16, iv, zeros, out, 1) ==
           AESLAB_BAD_MODE);
    EXPECT_OK(aeslab_cbc_encrypt(forward, iv, NULL, NULL, 0));
    EXPECT_OK(aeslab_cbc_decrypt(inverse, iv, NULL, NULL, 0));
    EXPECT_OK(aeslab_cbc_encrypt_streams(NULL, 0));
    EXPECT_OK(aeslab_ctr_crypt(forward, &ctr, NULL, NULL, 0));
    EXPECT_SAME(out, zeros, sizeof out);
    EXPECT_SAME(iv, zeros, BLOCK);
}

static void check_padding(void) {
    uint8_t data[3 * BLOCK];
    for (size_t original = 0; original < sizeof data; original++) {
        size_t len = original;
        size_t padded = original / BLOCK * BLOCK + BLOCK;
        EXPECT(aeslab_pad(data, &len, padded - 1) == AESLAB_TOO_LONG && len == original);
        memset(data, 0xee, sizeof data);
        EXPECT(aeslab_pad(data, &len, padded) == AESLAB_OK && len == padded);
        for (size_t i = original; i + 1 < padded; i++) {
            data[i] ^= 0x80;
            EXPECT(aeslab_unpad(data, &len) == AESLAB_BAD_PADDING && len == padded);
            data[i] ^= 0x80;
        }
        EXPECT(aeslab_unpad(data, &len) == AESLAB_OK && len == original);
    }
    for (unsigned value = 0; value < 256; value++) {
        size_t len = sizeof data;
        memset(data, (int)value, sizeof data);
        EXPECT((aeslab_unpad(data, &len) == AESLAB_OK) == (value >= 1 && value <= BLOCK));
    }
    for (size_t len = 0; len < BLOCK; len++) {
        EXPECT(aeslab_unpad(data, &len) == AESLAB_PARTIAL_BLOCK);
    }
}

/* The lengths past the limits come with tiny buffers, which must not be read. */
static void check_gcm(const aeslab_key *cipher) {
    aeslab_gcm_key key;
    aeslab_gcm gcm;
    uint8_t out[2 * BLOCK];
    uint8_t tag[2 * BLOCK];
    EXPECT_OK(aeslab_gcm_key_init(&key, cipher));
    for (size_t len = 0; len <= sizeof tag; len++) {
        bool allowed = len == 4 || len == 8 || (len >= 12 && len <= 16);
        int expected = allowed ? AESLAB_OK : AESLAB_BAD_TAG_LENGTH;
        EXPECT(aeslab_gcm_seal(&key, zeros, 12, NULL, 0, NULL, NULL, 0, tag, len) == expected);
        EXPECT(aeslab_gcm_open(&key, zeros, 12, NULL, 0, NULL, NULL, 0, tag, len) == expected);
    }
    EXPECT(aeslab_gcm_start(&gcm, &key, NULL, 0, NULL, 0) == AESLAB_BAD_IV_LENGTH);
#if SIZE_MAX > UINT32_MAX
    const size_t past = AESLAB_GCM_MAX_TEXT + 1;
    EXPECT(aeslab_gcm_start(&gcm, &key, zeros, SIZE_MAX, NULL, 0) == AESLAB_BAD_IV_LENGTH);
    EXPECT(aeslab_gcm_start(&gcm, &key, zeros, 12, zeros, SIZE_MAX) == AESLAB_TOO_LONG);
    EXPECT(aeslab_gcm_seal(&key, zeros, 12, NULL, 0, out, out, past, tag, 16) == AESLAB_TOO_LONG);
    EXPECT(aeslab_gcm_open(&key, zeros, 12, NULL, 0, out, out, past, tag, 16) == AESLAB_TOO_LONG);
#endif
    EXPECT_OK(aeslab_gcm_start(&gcm, &key, zeros, 12, NULL, 0));
    gcm.text_len = AESLAB_GCM_MAX_TEXT - BLOCK;
    EXPECT(aeslab_gcm_encrypt(&gcm, zeros, out, SIZE_MAX) == AESLAB_TOO_LONG);
    EXPECT_OK(aeslab_gcm_encrypt(&gcm, zeros, out, BLOCK));
    EXPECT(aeslab_gcm_encrypt(&gcm, zeros, out, 1) == AESLAB_TOO_LONG);
    EXPECT_OK(aeslab_gcm_tag(&gcm, tag, AESLAB_TAG));
    EXPECT_SAME((const uint8_t *)&gcm, zeros, sizeof gcm);
}

static void check_gcm_siv(const aeslab_key *key) {
    aeslab_gcm_siv siv;
    aeslab_key key_192;
    uint8_t out[BLOCK];
    uint8_t tag[AESLAB_TAG];
    for (size_t len = 0; len <= 32; len++) {
        int expected = len == AESLAB_NONCE ? AESLAB_OK : AESLAB_BAD_IV_LENGTH;
        EXPECT(aeslab_gcm_siv_seal(key, zeros, len, NULL, 0, NULL, NULL, 0, tag) == expected);
        EXPECT(aeslab_gcm_siv_open(key, zeros, len, NULL, 0, NULL, NULL, 0, tag) == expected);
    }
    EXPECT_OK(aeslab_key_init(&key_192, key->backend, AESLAB_ENCRYPT, zeros, 24));
    EXPECT(aeslab_gcm_siv_start(&siv, &key_192, zeros, 12, NULL, 0) == AESLAB_BAD_KEY_LENGTH);
#if SIZE_MAX > UINT32_MAX
    const size_t past = AESLAB_GCM_SIV_MAX_TEXT + 1;
    EXPECT(aeslab_gcm_siv_start(&siv, key, zeros, 12, zeros, past) == AESLAB_TOO_LONG);
    EXPECT(aeslab_gcm_siv_seal(key, zeros, 12, NULL, 0, out, out, past, tag) == AESLAB_TOO_LONG);
    EXPECT(aeslab_gcm_siv_open(key, zeros, 12, NULL, 0, out, out, past, tag) == AESLAB_TOO_LONG);
#endif
    EXPECT_OK(aeslab_gcm_siv_start(&siv, key, zeros, 12, NULL, 0));
    siv.text_len = AESLAB_GCM_SIV_MAX_TEXT - 1;
    EXPECT_OK(aeslab_gcm_siv_decrypt(&siv, zeros, out, 1));
    EXPECT(aeslab_gcm_siv_decrypt(&siv, zeros, out, 1) == AESLAB_TOO_LONG);
    EXPECT(aeslab_gcm_siv_absorb(&siv, zeros, 1) == AESLAB_TOO_LONG);
    EXPECT(aeslab_gcm_siv_verify(&siv) == AESLAB_BAD_TAG);
    EXPECT_SAME((const uint8_t *)&siv, zeros, sizeof siv);
}

static int batch(const char *backend, const char *mode, size_t key_len, size_t iv_len, size_t len,
                 size_t count) {
    uint8_t out[2 * BLOCK];
    return aeslab_encrypt_batch(backend, mode, 0, zeros, key_len, zeros, iv_len, zeros, out, len,
                                count);
}

static void check_names_and_batches(void) {
    const char *foreign = aeslab_backend_obstacle("armv8") != NULL ? "armv8" : "aesni";
    EXPECT(batch(foreign, "cbc", 16, 16, 16, 1) == AESLAB_UNAVAILABLE_BACKEND);
    EXPECT(batch("fast", "cbc", 16, 16, 16, 1) == AESLAB_UNKNOWN_BACKEND);
    EXPECT(batch("table", "xts", 16, 16, 16, 1) == AESLAB_BAD_MODE);
    EXPECT(batch("table", "cbc", 17, 16, 16, 1) == AESLAB_BAD_KEY_LENGTH);
    EXPECT(batch("table", "ctr", 16, 12, 16, 1) == AESLAB_BAD_IV_LENGTH);
    EXPECT(batch("table", "cbc", 16, 16, 17, 1) == AESLAB_PARTIAL_BLOCK);
    EXPECT(batch("table", "ctr", 16, 16, SIZE_MAX / 2, 4) == AESLAB_TOO_LONG);
    EXPECT_OK(aeslab_encrypt_batch(NULL, "ecb", 0, zeros, 16, NULL, 0, NULL, NULL, 0, 2));
    for (int status = AESLAB_OK; status <= AESLAB_BAD_TAG; status++) {
        EXPECT(strcmp(aeslab_strerror(status), aeslab_strerror(-1)) != 0);
    }
}

void test_errors(const aeslab_backend *backend) {
    aeslab_key forward;
    aeslab_key inverse;
    describe("the error checks");
    EXPECT_OK(aeslab_key_init(&forward, backend, AESLAB_ENCRYPT, zeros, 32));
    EXPECT_OK(aeslab_key_init(&inverse, backend, AESLAB_DECRYPT, zeros, 32));
    check_keys(backend);
    check_block_modes(&forward, &inverse);
    check_padding();
    check_gcm(&forward);
    check_gcm_siv(&forward);
    check_names_and_batches();
}
