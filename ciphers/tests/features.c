/* What no other library offers in the same form: reduced rounds, multi-buffer CBC, the bare hashes
 * and the batched call. */
#include "cipher_options.h"
#include "harness.h"
#include "textbook.h"

#include <stdlib.h>

static size_t random_key_len(void) {
    return 16 + 8 * random_below(3);
}

static void textbook_mode(aeslab_mode mode, const uint8_t *key, size_t key_len, unsigned rounds,
                          const uint8_t *iv, const uint8_t *in, uint8_t *out, size_t len) {
    uint8_t chain[BLOCK];
    memcpy(chain, iv, BLOCK);
    for (size_t i = 0; i < len; i += BLOCK) {
        uint8_t *block = out + i;
        memcpy(block, mode == AESLAB_ECB ? in + i : chain, BLOCK);
        if (mode == AESLAB_CBC) {
            xor_block(block, block, in + i);
        }
        textbook_encrypt(key, key_len, rounds, block);
        if (mode == AESLAB_CBC) {
            memcpy(chain, block, BLOCK);
        } else if (mode == AESLAB_CTR) {
            xor_block(block, block, in + i);
            increment_be(chain, BLOCK);
        }
    }
}

static void check_rounds(const aeslab_backend *backend, const mode_info *row, size_t key_len,
                         unsigned rounds) {
    enum { LEN = 111 * AESLAB_BLOCK };
    aeslab_mode mode;
    EXPECT_OK(aeslab_mode_find(row->name, &mode));
    uint8_t key[AESLAB_MAX_KEY];
    uint8_t iv[BLOCK];
    uint8_t tag[AESLAB_TAG];
    uint8_t plain[LEN];
    uint8_t out[LEN];
    uint8_t expected[LEN];
    describe("mode %d with a key of %zu and %u rounds", mode, key_len, rounds);
    random_fill(key, key_len);
    random_fill(iv, BLOCK);
    random_fill(plain, LEN);
    if (mode == AESLAB_GCM) { /* its ciphertext is that of CTR from counter 2 */
        store32_be(iv + 12, 2);
    }
    textbook_mode(mode == AESLAB_GCM ? AESLAB_CTR : mode, key, key_len, rounds, iv, plain, expected,
                  LEN);
    const uint8_t *in = plain;
    for (aeslab_direction way = AESLAB_ENCRYPT; way <= AESLAB_DECRYPT; way++) {
        message m = {iv, row->iv_len, NULL, 0, in, out, LEN, tag};
        EXPECT_OK(run_mode(row, backend, way, key, key_len, rounds, &m));
        EXPECT_SAME(out, way == AESLAB_ENCRYPT ? expected : plain, LEN);
        in = expected;
    }
}

typedef struct {
    aeslab_key key;
    guarded in, out, iv;
    uint8_t *expected;
    uint8_t expected_iv[BLOCK];
} stream_case;

static aeslab_cbc_stream make_stream(stream_case *c, const aeslab_backend *backend, size_t key_len,
                                     unsigned rounds, size_t len) {
    uint8_t key[AESLAB_MAX_KEY];
    random_fill(key, key_len);
    EXPECT_OK(aeslab_key_init_reduced(&c->key, backend, AESLAB_ENCRYPT, key, key_len, rounds));
    c->in = guarded_new(NULL, len);
    c->out = guarded_new(NULL, len);
    c->iv = guarded_new(NULL, BLOCK);
    c->expected = malloc(len + 1);
    memcpy(c->expected_iv, c->iv.data, BLOCK);
    EXPECT_OK(aeslab_cbc_encrypt(&c->key, c->expected_iv, c->in.data, c->expected, len));
    uint8_t *out = random_below(2) ? c->in.data : c->out.data;
    return (aeslab_cbc_stream){&c->key, c->iv.data, c->in.data, out, len};
}

static void check_streams(const aeslab_backend *backend, size_t count) {
    enum { MOST = 2 * MAX_STREAMS + 6 };
    static stream_case cases[MOST];
    aeslab_cbc_stream streams[MOST];
    const aeslab_backend *table;
    EXPECT_OK(aeslab_backend_find("table", &table));
    count %= MOST + 1;
    bool mixed = random_below(2);
    size_t key_len = random_key_len();
    unsigned rounds = random_below(3) == 0 ? 1 + (unsigned)random_below(10) : 0;
    size_t len = BLOCK * random_below(20);
    describe("%zu %s CBC streams", count, mixed ? "mixed" : "equal");
    for (size_t i = 0; i < count; i++) {
        streams[i] = mixed ? make_stream(&cases[i], random_below(20) ? backend : table,
                                         random_key_len(), rounds, BLOCK * random_below(20))
                           : make_stream(&cases[i], backend, key_len, rounds, len);
    }
    EXPECT_OK(aeslab_cbc_encrypt_streams(streams, count));
    for (size_t i = 0; i < count; i++) {
        EXPECT_SAME(streams[i].out, cases[i].expected, streams[i].len);
        EXPECT_SAME(streams[i].iv, cases[i].expected_iv, BLOCK);
        guarded_free(cases[i].in);
        guarded_free(cases[i].out);
        guarded_free(cases[i].iv);
        free(cases[i].expected);
    }
}

/* Buffers a page apart take the route that staggers them. */
static void check_aligned_streams(const aeslab_backend *backend) {
    enum { COUNT = 19, LEN = 4096 };
    static uint8_t data[COUNT][LEN];
    static uint8_t expected[COUNT][LEN];
    uint8_t ivs[COUNT][BLOCK];
    aeslab_cbc_stream streams[COUNT];
    aeslab_key key;
    describe("page-aligned CBC streams");
    random_fill((uint8_t *)data, sizeof data);
    random_fill((uint8_t *)ivs, sizeof ivs);
    EXPECT_OK(aeslab_key_init(&key, backend, AESLAB_ENCRYPT, data[0], 32));
    for (size_t i = 0; i < COUNT; i++) {
        textbook_mode(AESLAB_CBC, data[0], 32, 14, ivs[i], data[i], expected[i], LEN);
        streams[i] = (aeslab_cbc_stream){&key, ivs[i], data[i], data[i], LEN};
    }
    EXPECT_OK(aeslab_cbc_encrypt_streams(streams, COUNT));
    EXPECT_SAME(data, expected, sizeof data);
}

static void hash_in_pieces(const aeslab_backend *backend, aeslab_hash_kind kind, const uint8_t *h,
                           const uint8_t *data, size_t len, uint8_t *out) {
    aeslab_hash_key key;
    aeslab_hash hash;
    aeslab_hash_key_init(&key, backend, kind, h);
    aeslab_hash_start(&hash);
    for (size_t done = 0, piece; done < len; done += piece) {
        piece = random_length(len - done);
        aeslab_hash_update(&key, &hash, data + done, piece);
    }
    aeslab_hash_finish(&key, &hash, out);
}

/* RFC 8452, appendix A. */
static void check_published_hashes(const aeslab_backend *backend) {
    static const char *const answers[] = {[AESLAB_GHASH] = "bd9b3997046731fb96251b91f9c99d7a",
                                          [AESLAB_POLYVAL] = "f7a3b47b846119fae5b7866cf5e5b77e"};
    uint8_t h[BLOCK];
    uint8_t data[2 * BLOCK];
    uint8_t out[BLOCK];
    uint8_t expected[BLOCK];
    describe("the hashes of RFC 8452");
    decode_hex("H", "25629347589242761d31f826ba4b757b", h, sizeof h);
    decode_hex("X", "4f4f95668c83dfb6401762bb2d01a262d1a24ddd2721d006bbe45f20d3c9f362", data,
               sizeof data);
    for (aeslab_hash_kind kind = AESLAB_GHASH; kind <= AESLAB_POLYVAL; kind++) {
        decode_hex("the answer", answers[kind], expected, sizeof expected);
        hash_in_pieces(backend, kind, h, data, sizeof data, out);
        EXPECT_SAME(out, expected, BLOCK);
    }
}

/* All ones is the worst case for the portable hash's integer products. */
static void check_polyval(const aeslab_backend *backend, bool all_ones) {
    uint8_t h[BLOCK];
    uint8_t out[BLOCK];
    uint8_t expected[BLOCK] = {0};
    guarded data = guarded_new(NULL, random_length(3000));
    describe("POLYVAL of %zu bytes", data.len);
    random_fill(h, BLOCK);
    if (all_ones) {
        memset(h, 0xff, BLOCK);
        memset(data.data, 0xff, data.len);
    }
    for (size_t i = 0; i < data.len; i += BLOCK) {
        uint8_t block[BLOCK] = {0};
        memcpy(block, data.data + i, min_size(BLOCK, data.len - i));
        textbook_polyval_step(expected, h, block);
    }
    hash_in_pieces(backend, AESLAB_POLYVAL, h, data.data, data.len, out);
    EXPECT_SAME(out, expected, BLOCK);
    guarded_free(data);
}

static void check_batch(const aeslab_backend *backend, const mode_info *mode, unsigned rounds) {
    enum { COUNT = 7, KEY = 32, LEN = 80 };
    size_t iv_len = mode->iv_len;
    guarded keys = guarded_new(NULL, (size_t)COUNT * KEY);
    guarded ivs = guarded_new(NULL, COUNT * iv_len);
    guarded in = guarded_new(NULL, (size_t)COUNT * LEN);
    guarded out = guarded_new(NULL, (size_t)COUNT * LEN);
    describe("a batch of %s with %u rounds", mode->name, rounds);
    EXPECT_OK(aeslab_encrypt_batch(backend->name, mode->name, rounds, keys.data, KEY, ivs.data,
                                   iv_len, in.data, out.data, LEN, COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        uint8_t expected[LEN];
        uint8_t tag[AESLAB_TAG];
        message m = {ivs.data + i * iv_len, iv_len, NULL, 0, in.data + i * LEN, expected, LEN, tag};
        EXPECT_OK(run_mode(mode, backend, AESLAB_ENCRYPT, keys.data + i * KEY, KEY, rounds, &m));
        EXPECT_SAME(out.data + i * LEN, expected, LEN);
    }
    guarded_free(keys);
    guarded_free(ivs);
    guarded_free(in);
    guarded_free(out);
}

void test_features(const aeslab_backend *backend, size_t cases) {
    static const char *const in_textbook[] = {"ecb", "cbc", "ctr", "gcm"};
    for (size_t i = 0; i < COUNT_OF(in_textbook); i++) {
        for (size_t key_len = 16; key_len <= 32; key_len += 8) {
            for (unsigned rounds = 1; rounds <= full_rounds(key_len); rounds++) {
                check_rounds(backend, aeslab_mode_named(in_textbook[i]), key_len, rounds);
            }
        }
    }
    for (size_t i = 0; i < cases / 10; i++) {
        check_streams(backend, i);
        check_polyval(backend, i % 10 == 0);
    }
    check_aligned_streams(backend);
    check_published_hashes(backend);
    bool has_public_name = aeslab_backend_obstacle(backend->name) == NULL;
    for (size_t i = 0; has_public_name && !aeslab_modes[i]->hash_only; i++) {
        check_batch(backend, aeslab_modes[i], 0);
        check_batch(backend, aeslab_modes[i], 3);
    }
}
