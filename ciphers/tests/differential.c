/* Seeded random messages, compared with OpenSSL and libgcrypt: any length, alignment and split,
 * in place or not, and counters about to carry. */
#include "cipher.h"
#include "harness.h"
#include "modes/modes.h"
#include "peer.h"
#include "textbook.h"

#include <stdio.h>

enum { MAX_LEN = 6000, MAX_AAD = 1200, MAX_IV = 80 };

typedef struct {
    peer_task task;
    guarded plain, aad, iv;
    uint8_t encrypted[MAX_LEN];
} example;

/* Sets the low 32, 64 or 128 bits of a counter a little short of carrying. */
static void approach_carry(uint8_t *counter, size_t len) {
    size_t width = (size_t)4 << random_below(3);
    size_t distance = random_below(len / BLOCK + 2);
    memset(counter + BLOCK - width, 0xff, width);
    store32_be(counter + 12, UINT32_MAX - (uint32_t)distance);
}

static size_t random_iv_len(aeslab_mode mode) {
    if (mode == AESLAB_GCM && random_below(3) == 0) {
        return 1 + random_below(MAX_IV);
    }
    return has_tag(mode) ? AESLAB_NONCE : BLOCK;
}

static void make_example(example *e, const aeslab_backend *backend, aeslab_mode mode) {
    peer_task *task = &e->task;
    *task = (peer_task){.backend = backend, .mode = mode, .streams = 1, .data = {e->encrypted}};
    task->key_len = mode == AESLAB_GCM_SIV ? 16 + 16 * random_below(2) : 16 + 8 * random_below(3);
    task->len = random_length(MAX_LEN);
    task->len -= needs_whole_blocks(mode) ? task->len % BLOCK : 0;
    task->aad_len = has_tag(mode) && random_below(2) ? random_length(MAX_AAD) : 0;
    task->iv_len = random_iv_len(mode);
    random_fill(task->keys[0], task->key_len);
    e->plain = guarded_new(NULL, task->len);
    e->aad = guarded_new(NULL, task->aad_len);
    e->iv = guarded_new(NULL, task->iv_len);
    task->aad = e->aad.data;
    task->iv = e->iv.data;
    if (mode == AESLAB_CTR && random_below(2)) {
        approach_carry(e->iv.data, task->len);
    }
}

static size_t random_piece(const peer_task *task, size_t left) {
    size_t piece = random_below(3) == 0 ? left : random_length(left);
    return needs_whole_blocks(task->mode) ? piece - piece % BLOCK : piece;
}

static void untagged_in_pieces(const peer_task *task, cipher *state, const uint8_t *in,
                               uint8_t *out) {
    aeslab_ctr_start(&state->chain, task->iv);
    for (size_t done = 0, piece; done < task->len; done += piece) {
        piece = random_piece(task, task->len - done);
        cipher_update(state, in + done, out + done, piece);
    }
}

static void gcm_in_pieces(const peer_task *task, const cipher *state, const uint8_t *in,
                          uint8_t *out, uint8_t *tag) {
    bool encrypt = state->direction == AESLAB_ENCRYPT;
    aeslab_gcm gcm;
    EXPECT_OK(
        aeslab_gcm_start(&gcm, &state->gcm_key, task->iv, task->iv_len, task->aad, task->aad_len));
    for (size_t done = 0, piece; done < task->len; done += piece) {
        piece = random_piece(task, task->len - done);
        EXPECT_OK((encrypt ? aeslab_gcm_encrypt : aeslab_gcm_decrypt)(&gcm, in + done, out + done,
                                                                      piece));
    }
    EXPECT_OK(encrypt ? aeslab_gcm_tag(&gcm, tag, AESLAB_TAG)
                      : aeslab_gcm_verify(&gcm, tag, AESLAB_TAG));
}

static void start_siv(aeslab_gcm_siv *siv, const peer_task *task, const cipher *state) {
    EXPECT_OK(
        aeslab_gcm_siv_start(siv, &state->key, task->iv, task->iv_len, task->aad, task->aad_len));
}

static void siv_in_pieces(const peer_task *task, const cipher *state, const uint8_t *in,
                          uint8_t *out, uint8_t *tag) {
    bool encrypt = state->direction == AESLAB_ENCRYPT;
    aeslab_gcm_siv siv;
    if (encrypt) {
        start_siv(&siv, task, state);
        for (size_t done = 0, piece; done < task->len; done += piece) {
            piece = random_piece(task, task->len - done);
            EXPECT_OK(aeslab_gcm_siv_absorb(&siv, in + done, piece));
        }
        aeslab_gcm_siv_tag(&siv, tag);
    }
    start_siv(&siv, task, state);
    aeslab_gcm_siv_set_tag(&siv, tag);
    for (size_t done = 0, piece; done < task->len; done += piece) {
        piece = random_piece(task, task->len - done);
        EXPECT_OK((encrypt ? aeslab_gcm_siv_encrypt : aeslab_gcm_siv_decrypt)(&siv, in + done,
                                                                              out + done, piece));
    }
    EXPECT_OK(aeslab_gcm_siv_verify(&siv));
}

static int tagged_at_once(const peer_task *t, const cipher *state, const uint8_t *in, uint8_t *out,
                          uint8_t *tag) {
    const aeslab_gcm_key *gcm_key = &state->gcm_key;
    const aeslab_key *key = &state->key;
    bool encrypt = state->direction == AESLAB_ENCRYPT;
    if (t->mode == AESLAB_GCM && encrypt) {
        return aeslab_gcm_seal(gcm_key, t->iv, t->iv_len, t->aad, t->aad_len, in, out, t->len, tag,
                               AESLAB_TAG);
    }
    if (t->mode == AESLAB_GCM) {
        return aeslab_gcm_open(gcm_key, t->iv, t->iv_len, t->aad, t->aad_len, in, out, t->len, tag,
                               AESLAB_TAG);
    }
    if (encrypt) {
        return aeslab_gcm_siv_seal(key, t->iv, t->iv_len, t->aad, t->aad_len, in, out, t->len, tag);
    }
    return aeslab_gcm_siv_open(key, t->iv, t->iv_len, t->aad, t->aad_len, in, out, t->len, tag);
}

static cipher keyed_cipher(const peer_task *task, const aeslab_backend *backend,
                           aeslab_direction direction) {
    cipher state = {.mode = task->mode, .direction = direction};
    guarded key = guarded_new(task->keys[0], task->key_len);
    cipher_set_key(&state, backend, key.data, key.len, 0);
    guarded_free(key);
    return state;
}

/* Takes one of the routes that the library offers, at random. */
static void transform(const peer_task *task, const aeslab_backend *backend,
                      aeslab_direction direction, const uint8_t *source, uint8_t *result,
                      uint8_t *tag) {
    cipher state = keyed_cipher(task, backend, direction);
    guarded in = guarded_new(source, task->len);
    guarded apart = guarded_new(NULL, task->len);
    uint8_t *out = random_below(2) ? in.data : apart.data;
    if (has_tag(task->mode) && random_below(2)) {
        EXPECT_OK(tagged_at_once(task, &state, in.data, out, tag));
    } else if (has_tag(task->mode)) {
        (task->mode == AESLAB_GCM ? gcm_in_pieces : siv_in_pieces)(task, &state, in.data, out, tag);
    } else if (direction == AESLAB_ENCRYPT && random_below(3) == 0) {
        EXPECT_OK(aeslab_encrypt_on_the_fly(backend, task->mode, task->keys[0], task->key_len,
                                            task->iv, in.data, out, task->len));
    } else {
        untagged_in_pieces(task, &state, in.data, out);
    }
    memcpy(result, out, task->len);
    if (out != in.data) {
        EXPECT_SAME(in.data, source, task->len);
    }
    guarded_free(in);
    guarded_free(apart);
}

/* Gives the number of libraries that could be asked. */
static size_t compare_with_peers(example *e, const uint8_t *ours, const uint8_t *tag) {
    const peer *const peers[] = {&openssl_peer, &gcrypt_peer};
    size_t compared = 0;
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        void *state = peers[i]->open != NULL ? peers[i]->open(&e->task) : NULL;
        if (state != NULL) {
            memcpy(e->encrypted, e->plain.data, e->task.len);
            memset(e->task.tag, 0, AESLAB_TAG);
            peers[i]->run(state, 1);
            peers[i]->close(state);
            EXPECT_SAME(ours, e->encrypted, e->task.len);
            EXPECT_SAME(tag, e->task.tag, AESLAB_TAG);
            compared++;
        }
    }
    return compared;
}

/* Damages one bit of the ciphertext, the AAD, the IV or the tag. */
static void check_forgery(example *e, uint8_t *encrypted, uint8_t *tag) {
    static const uint8_t zeros[MAX_LEN];
    const peer_task *task = &e->task;
    uint8_t *const parts[] = {encrypted, e->aad.data, e->iv.data, tag};
    const size_t lens[] = {task->len, task->aad_len, task->iv_len, AESLAB_TAG};
    size_t part = random_below(COUNT_OF(parts));
    part = lens[part] > 0 ? part : COUNT_OF(parts) - 1;
    parts[part][random_below(lens[part])] ^= 1 << random_below(8);
    cipher state = keyed_cipher(task, task->backend, AESLAB_DECRYPT);
    EXPECT(tagged_at_once(task, &state, encrypted, e->encrypted, tag) == AESLAB_BAD_TAG);
    EXPECT_SAME(e->encrypted, zeros, task->len);
}

static size_t check_example(example *e) {
    const peer_task *task = &e->task;
    const aeslab_backend *table;
    uint8_t ours[MAX_LEN];
    uint8_t other[MAX_LEN];
    uint8_t tag[AESLAB_TAG] = {0};
    uint8_t other_tag[AESLAB_TAG] = {0};
    transform(task, task->backend, AESLAB_ENCRYPT, e->plain.data, ours, tag);
    size_t compared = compare_with_peers(e, ours, tag);
    EXPECT_OK(aeslab_backend_find("table", &table));
    transform(task, table, AESLAB_ENCRYPT, e->plain.data, other, other_tag);
    EXPECT_SAME(ours, other, task->len);
    EXPECT_SAME(tag, other_tag, AESLAB_TAG);
    transform(task, task->backend, AESLAB_DECRYPT, ours, other, tag);
    EXPECT_SAME(other, e->plain.data, task->len);
    if (has_tag(task->mode)) {
        check_forgery(e, ours, tag);
    }
    return compared;
}

/* GCM and GCM-SIV count in 32 bits and wrap without carrying. Random IVs and tags never get there,
 * so the counter is planted and the keystream compared with the definition. */
static void check_counter_wrap(const aeslab_backend *backend, aeslab_hash_kind kind) {
    enum { BLOCKS = 200 };
    uint8_t key_bytes[BLOCK];
    uint8_t counter[BLOCK];
    uint8_t stream[BLOCKS][BLOCK] = {0};
    bool gcm = kind == AESLAB_GHASH;
    uint32_t count = UINT32_MAX - (uint32_t)random_below(BLOCKS);
    describe("a 32-bit counter from %u, %s", count, gcm ? "gcm" : "gcm-siv");
    random_fill(key_bytes, BLOCK);
    random_fill(counter, BLOCK);
    store32_le(counter + (gcm ? 12 : 0), gcm ? __builtin_bswap32(count) : count);

    aeslab_key key;
    aeslab_hash_key hash_key;
    aeslab_hash hash;
    aeslab_ctr ctr;
    EXPECT_OK(aeslab_key_init(&key, backend, AESLAB_ENCRYPT, key_bytes, BLOCK));
    aeslab_hash_key_init(&hash_key, backend, kind, key_bytes);
    aeslab_hash_start(&hash);
    aeslab_ctr_start(&ctr, counter);
    aeslab_crypt_and_hash(&key, &ctr, &hash_key, &hash, HASH_OUTPUT, (uint8_t *)stream,
                          (uint8_t *)stream, sizeof stream);
    for (size_t i = 0; i < BLOCKS; i++, count++) {
        uint8_t expected[BLOCK];
        memcpy(expected, counter, BLOCK);
        if (gcm) {
            store32_be(expected + 12, count);
        } else {
            store32_le(expected, count);
        }
        textbook_encrypt(key_bytes, BLOCK, 10, expected);
        EXPECT_SAME(stream[i], expected, BLOCK);
    }
}

void test_against_peers(const aeslab_backend *backend, size_t cases) {
    static example e;
    size_t compared = 0;
    for (size_t i = 0; i < cases; i++) {
        make_example(&e, backend, (aeslab_mode)(i % (AESLAB_GCM_SIV + 1)));
        describe("random message %zu: mode %d, key %zu, IV %zu, AAD %zu, text %zu", i, e.task.mode,
                 e.task.key_len, e.task.iv_len, e.task.aad_len, e.task.len);
        compared += check_example(&e);
        guarded_free(e.plain);
        guarded_free(e.aad);
        guarded_free(e.iv);
    }
    for (size_t i = 0; i < cases / 50; i++) {
        check_counter_wrap(backend, i % 2 == 0 ? AESLAB_GHASH : AESLAB_POLYVAL);
    }
    printf(" %zu random messages (%zu comparisons with other libraries),", cases, compared);
}
