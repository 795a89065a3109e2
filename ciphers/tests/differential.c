/* Seeded random messages in every mode, compared with other libraries through their engines: any
 * length, alignment and split, in place or not, and counters about to carry. */
#include "harness.h"
#include "modes/modes.h"
#include "peers.h"
#include "textbook.h"

#include <stdio.h>

enum { MAX_LEN = 6000, MAX_AAD = 1200, MAX_IV = 80, MAX_MODES = 32 };

typedef struct {
    const aeslab_backend *backend;
    const mode_info *mode;
    size_t mode_index, key_index, key_len, len;
    uint8_t key[AESLAB_MAX_KEY];
    guarded plain, aad, iv;
    bool carries;
    uint8_t sealed[MAX_LEN], tag[AESLAB_TAG]; /* by `backend` */
} example;

/* Sets the low 32, 64 or 128 bits of a counter a little short of carrying. */
static void approach_carry(uint8_t *counter, size_t len) {
    size_t width = (size_t)4 << random_below(3);
    size_t distance = random_below(len / BLOCK + 2);
    memset(counter + BLOCK - width, 0xff, width);
    store32_be(counter + 12, UINT32_MAX - (uint32_t)distance);
}

static void make_example(example *e, const aeslab_backend *backend, size_t mode_index) {
    const mode_info *mode = aeslab_modes[mode_index];
    *e = (example){.backend = backend, .mode = mode, .mode_index = mode_index};
    e->key_index = random_below(key_size_count(mode));
    e->key_len = mode->keys[e->key_index].len;
    e->len = random_length(MAX_LEN);
    e->len -= e->len % mode->block_len;
    random_fill(e->key, e->key_len);
    e->plain = guarded_new(NULL, e->len);
    e->aad = guarded_new(NULL, mode->tag_len > 0 && random_below(2) ? random_length(MAX_AAD) : 0);
    bool unusual_iv = mode->any_iv_len && random_below(3) == 0;
    e->iv = guarded_new(NULL, unusual_iv ? 1 + random_below(MAX_IV) : mode->iv_len);
    e->carries = mode->iv_len == BLOCK && random_below(2);
    if (e->carries) {
        approach_carry(e->iv.data, e->len);
    }
}

static message message_of(const example *e, const uint8_t *in, uint8_t *out, uint8_t *tag) {
    return (message){e->iv.data, e->iv.len, e->aad.data, e->aad.len, in, out, e->len, tag};
}

static size_t random_piece(const mode_info *mode, size_t left) {
    size_t piece = random_below(3) == 0 ? left : random_length(left);
    return piece - piece % mode->block_len;
}

static void in_pieces(const mode_info *mode, mode_state *state, aeslab_direction direction,
                      const message *m) {
    bool absorbs = direction == AESLAB_ENCRYPT && mode->absorb != NULL;
    if (absorbs) {
        EXPECT_OK(mode->start(state, m));
        for (size_t done = 0, piece; done < m->len; done += piece) {
            piece = random_piece(mode, m->len - done);
            EXPECT_OK(mode->absorb(state, m->in + done, piece));
        }
        EXPECT_OK(mode->make_tag(state, m->tag));
    }
    EXPECT_OK(mode->start(state, m));
    for (size_t done = 0, piece; done < m->len; done += piece) {
        piece = random_piece(mode, m->len - done);
        EXPECT_OK(mode->crypt[direction](state, m->in + done, m->out + done, piece));
    }
    if (mode->tag_len > 0) {
        bool verifies = absorbs || direction == AESLAB_DECRYPT;
        uint8_t again[AESLAB_TAG];
        EXPECT_OK(mode->make_tag(state, verifies ? again : m->tag));
        EXPECT(!verifies || memcmp(again, m->tag, mode->tag_len) == 0);
    }
}

/* Takes one of the routes that the library offers, at random. */
static void transform(const example *e, const aeslab_backend *backend, aeslab_direction direction,
                      const uint8_t *source, uint8_t *result, uint8_t *tag) {
    const mode_info *mode = e->mode;
    mode_state state;
    guarded key = guarded_new(e->key, e->key_len);
    guarded in = guarded_new(source, e->len);
    guarded apart = guarded_new(NULL, e->len);
    message m = message_of(e, in.data, random_below(2) ? in.data : apart.data, tag);
    EXPECT_OK(mode->set_key(&state, &(key_spec){backend, direction, key.len, 0}, key.data));
    if (mode->tag_len > 0 && random_below(2)) {
        EXPECT_OK(mode->whole[direction](&state, &m));
    } else if (mode->on_the_fly != NULL && direction == AESLAB_ENCRYPT && random_below(3) == 0) {
        aeslab_mode number;
        EXPECT_OK(aeslab_mode_find(mode->name, &number));
        EXPECT_OK(aeslab_encrypt_on_the_fly(backend, number, key.data, key.len, m.iv, m.in, m.out,
                                            m.len));
    } else {
        in_pieces(mode, &state, direction, &m);
    }
    memcpy(result, m.out, e->len);
    if (m.out != in.data) {
        EXPECT_SAME(in.data, source, e->len);
    }
    guarded_free(key);
    guarded_free(in);
    guarded_free(apart);
}

typedef struct {
    uint8_t *byte;
    uint8_t bit;
} damage;

/* Flips one bit of the ciphertext, the AAD, the IV or the tag. */
static damage forge(example *e) {
    uint8_t *const parts[] = {e->sealed, e->aad.data, e->iv.data, e->tag};
    const size_t lens[] = {e->len, e->aad.len, e->iv.len, e->mode->tag_len};
    size_t part = random_below(COUNT_OF(parts));
    part = lens[part] > 0 ? part : COUNT_OF(parts) - 1;
    damage done = {parts[part] + random_below(lens[part]), 1 << random_below(8)};
    *done.byte ^= done.bit;
    return done;
}

/* Its sessions last for the whole run, so each takes many keys, and messages after a forgery. */
typedef struct {
    bool tried;
    cipher cipher;
    session *sessions[2]; /* by direction; null if the library lacks the cipher */
} contestant;

static const contestant *contestant_for(const example *e, size_t index) {
    static contestant all[PEERS][MAX_MODES][KEY_SIZES];
    contestant *one = &all[index][e->mode_index][e->key_index];
    if (index == OURS && one->tried) { /* the back end may have changed */
        one->cipher.destroy(one->sessions[AESLAB_ENCRYPT]);
        one->cipher.destroy(one->sessions[AESLAB_DECRYPT]);
        one->tried = false;
    }
    const aeslab_backend *backend = index == OURS ? e->backend : NULL;
    if (!one->tried && load_aes(&peers[index], e->mode, e->key_len, backend, &one->cipher)) {
        one->sessions[AESLAB_ENCRYPT] = one->cipher.create(&one->cipher, AESLAB_ENCRYPT);
        one->sessions[AESLAB_DECRYPT] = one->cipher.create(&one->cipher, AESLAB_DECRYPT);
    }
    one->tried = true;
    return one;
}

static void check_engine(example *e, const contestant *one) {
    const cipher *chosen = &one->cipher;
    uint8_t out[MAX_LEN];
    uint8_t tag[AESLAB_TAG] = {0};
    message forward = message_of(e, e->plain.data, out, tag);
    message back = message_of(e, e->sealed, out, e->tag);
    chosen->set_key(one->sessions[AESLAB_ENCRYPT], e->key);
    chosen->set_key(one->sessions[AESLAB_DECRYPT], e->key);
    for (int repeat = 0; repeat < 2; repeat++) {
        crypt_message(chosen, one->sessions[AESLAB_ENCRYPT], AESLAB_ENCRYPT, &forward);
        EXPECT_SAME(out, e->sealed, e->len);
        EXPECT_SAME(tag, e->tag, AESLAB_TAG);
    }
    if (chosen->tag_len > 0) {
        damage done = forge(e);
        EXPECT(!chosen->open(one->sessions[AESLAB_DECRYPT], &back));
        *done.byte ^= done.bit;
    }
    EXPECT(crypt_message(chosen, one->sessions[AESLAB_DECRYPT], AESLAB_DECRYPT, &back));
    EXPECT_SAME(out, e->plain.data, e->len);
}

/* Gives the number of other libraries that could be asked. */
static size_t check_engines(example *e) {
    size_t compared = 0;
    for (size_t i = OURS; i < PEERS; i++) {
        const contestant *one = contestant_for(e, i);
        bool takes_iv = one->cipher.any_iv_len || e->iv.len == one->cipher.iv_len;
        if (one->sessions[AESLAB_ENCRYPT] != NULL && takes_iv) {
            check_engine(e, one);
            compared += i != OURS;
        }
    }
    return compared;
}

static size_t check_example(example *e) {
    static const uint8_t zeros[MAX_LEN];
    const aeslab_backend *table;
    uint8_t other[MAX_LEN];
    uint8_t other_tag[AESLAB_TAG] = {0};
    transform(e, e->backend, AESLAB_ENCRYPT, e->plain.data, e->sealed, e->tag);
    size_t compared = check_engines(e);
    EXPECT_OK(aeslab_backend_find("table", &table));
    transform(e, table, AESLAB_ENCRYPT, e->plain.data, other, other_tag);
    EXPECT_SAME(e->sealed, other, e->len);
    EXPECT_SAME(e->tag, other_tag, AESLAB_TAG);
    transform(e, e->backend, AESLAB_DECRYPT, e->sealed, other, e->tag);
    EXPECT_SAME(other, e->plain.data, e->len);
    if (e->mode->tag_len > 0) {
        forge(e);
        message m = message_of(e, e->sealed, other, e->tag);
        EXPECT(run_mode(e->mode, e->backend, AESLAB_DECRYPT, e->key, e->key_len, 0, &m) ==
               AESLAB_BAD_TAG);
        EXPECT_SAME(other, zeros, e->len);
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
    for (size_t i = 0, mode = 0; i < cases; i++) {
        make_example(&e, backend, mode);
        mode = aeslab_modes[mode + 1]->hash_only ? 0 : mode + 1;
        describe("random message %zu: %s, key %zu, IV %zu, AAD %zu, text %zu", i, e.mode->name,
                 e.key_len, e.iv.len, e.aad.len, e.len);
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
