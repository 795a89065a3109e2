/* Whole GCM messages of every short length and alignment, against OpenSSL. Each buffer has a page
 * to itself between two forbidden ones, since sanitizers do not see a masked load. */
#include "harness.h"
#include "peers.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONGEST = 600, ALIGNMENTS = 64, MARGIN = 2 * ALIGNMENTS, FILLER = 0xa5 };
enum { CASES_FOR_EVERY_PAIR = 1500 };
enum { IV, AAD, IN, OUT, TAG, BUFFERS };

typedef struct {
    aeslab_gcm_key key;
    cipher reference;
    session *sealer;
    uint8_t *pages[BUFFERS];
    size_t page_len, len, aad_len, count;
    uint8_t iv[AESLAB_NONCE], aad[LONGEST], plain[LONGEST], sealed[LONGEST], tag[AESLAB_TAG];
} sweep;

/* `gap` bytes from the start of its page, or from the end. */
static uint8_t *place(const sweep *s, size_t buffer, const uint8_t *content, size_t len, size_t gap,
                      bool at_end) {
    uint8_t *page = s->pages[buffer];
    size_t room = len + MARGIN;
    uint8_t *region = at_end ? page + s->page_len - room : page;
    uint8_t *data = at_end ? page + s->page_len - gap - len : page + gap;
    ASAN_UNPOISON_MEMORY_REGION(region, room);
    memset(region, FILLER, room);
    if (content != NULL) {
        memcpy(data, content, len);
    }
    ASAN_POISON_MEMORY_REGION(region, room);
    ASAN_UNPOISON_MEMORY_REGION(data, len);
    return data;
}

static void expect_only(uint8_t *data, const uint8_t *content, size_t len, size_t gap,
                        bool at_end) {
    uint8_t expected[LONGEST + MARGIN];
    size_t before = at_end ? MARGIN - gap : gap;
    memset(expected, FILLER, len + MARGIN);
    memcpy(expected + before, content, len);
    ASAN_UNPOISON_MEMORY_REGION(data - before, len + MARGIN);
    EXPECT_SAME(data - before, expected, len + MARGIN);
}

static void check_placement(sweep *s, size_t gap, bool at_end) {
    static const uint8_t zeros[LONGEST];
    const size_t len = s->len;
    const uint8_t *iv = place(s, IV, s->iv, sizeof s->iv, gap, at_end);
    const uint8_t *aad = place(s, AAD, s->aad, s->aad_len, gap, at_end);
    uint8_t *tag = place(s, TAG, NULL, AESLAB_TAG, gap, at_end);
    uint8_t *in = place(s, IN, s->plain, len, gap, at_end);
    uint8_t *out = place(s, OUT, NULL, len, gap, at_end);
    EXPECT_OK(
        aeslab_gcm_seal(&s->key, iv, sizeof s->iv, aad, s->aad_len, in, out, len, tag, AESLAB_TAG));
    expect_only(out, s->sealed, len, gap, at_end);
    expect_only(tag, s->tag, AESLAB_TAG, gap, at_end);
    for (int forged = 0; forged < 2; forged++) {
        bool in_place = (s->count / 2 + forged) % 2 == 0;
        in = place(s, IN, s->sealed, len, gap, at_end);
        out = in_place ? in : place(s, OUT, NULL, len, gap, at_end);
        tag[s->count % AESLAB_TAG] ^= forged << s->count / AESLAB_TAG % 8;
        EXPECT(aeslab_gcm_open(&s->key, iv, sizeof s->iv, aad, s->aad_len, in, out, len, tag,
                               AESLAB_TAG) == (forged ? AESLAB_BAD_TAG : AESLAB_OK));
        expect_only(out, forged ? zeros : s->plain, len, gap, at_end);
    }
    s->count++;
}

static void check_lengths(sweep *s, size_t len, size_t aad_len, size_t gaps) {
    describe("gcm, key %zu, AAD %zu, text %zu", s->reference.key_len, aad_len, len);
    s->len = len;
    s->aad_len = aad_len;
    random_fill(s->iv, sizeof s->iv);
    s->reference.seal(s->sealer, &(message){s->iv, sizeof s->iv, s->aad, aad_len, s->plain,
                                            s->sealed, len, s->tag});
    for (size_t i = 0; i < 2 * gaps; i++) {
        check_placement(s, i / 2, i % 2);
    }
    uint8_t reused[LONGEST]; /* the associated data, and then the output */
    uint8_t tag[AESLAB_TAG];
    memcpy(reused, s->aad, aad_len);
    EXPECT_OK(aeslab_gcm_seal(&s->key, s->iv, sizeof s->iv, reused, aad_len, s->plain, reused, len,
                              tag, AESLAB_TAG));
    EXPECT_SAME(tag, s->tag, AESLAB_TAG);
    memcpy(reused, s->aad, aad_len);
    EXPECT_OK(aeslab_gcm_open(&s->key, s->iv, sizeof s->iv, reused, aad_len, s->sealed, reused, len,
                              tag, AESLAB_TAG));
}

/* A cross build has no OpenSSL. `table` stands in, which the native run checks. */
static void set_key(sweep *s, const aeslab_backend *backend, size_t key_len) {
    const aeslab_backend *table;
    const mode_info *gcm = aeslab_mode_named("gcm");
    uint8_t bytes[AESLAB_MAX_KEY];
    aeslab_key key;
    random_fill(bytes, key_len);
    EXPECT_OK(aeslab_backend_find("table", &table));
    EXPECT(load_aes(&peers[OPENSSL], gcm, key_len, NULL, &s->reference) ||
           load_aes(&peers[OURS], gcm, key_len, table, &s->reference));
    s->sealer = s->reference.create(&s->reference, AESLAB_ENCRYPT);
    s->reference.set_key(s->sealer, bytes);
    EXPECT_OK(aeslab_key_init(&key, backend, AESLAB_ENCRYPT, bytes, key_len));
    EXPECT_OK(aeslab_gcm_key_init(&s->key, &key));
}

void test_gcm_lengths(const aeslab_backend *backend, size_t cases) {
    sweep s = {.page_len = (size_t)sysconf(_SC_PAGESIZE)};
    size_t mapped = (2 * BUFFERS + 1) * s.page_len;
    uint8_t *memory = mmap(NULL, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(memory != MAP_FAILED);
    for (size_t i = 0; i < BUFFERS; i++) {
        s.pages[i] = memory + (2 * i + 1) * s.page_len;
        EXPECT(mprotect(s.pages[i], s.page_len, PROT_READ | PROT_WRITE) == 0);
    }
    random_fill(s.aad, LONGEST);
    random_fill(s.plain, LONGEST);
    /* The stand-in is slow, and copies bytes whatever their alignment. */
    size_t gaps = backend == &standin_backend ? 1 : ALIGNMENTS;
    bool every_pair = cases >= CASES_FOR_EVERY_PAIR && gaps > 1 &&
                      aeslab_backend_hash(backend)->gcm[AESLAB_ENCRYPT] != NULL;
    for (size_t len = 0; len <= LONGEST; len++) {
        set_key(&s, backend, 16 + len % 3 * 8);
        check_lengths(&s, len, LONGEST - len, gaps);
        check_lengths(&s, len, len % (3 * BLOCK + 1), 1);
        for (size_t aad_len = 0; every_pair && aad_len <= LONGEST; aad_len++) {
            check_lengths(&s, len, aad_len, 1);
        }
        s.reference.destroy(s.sealer);
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, mapped);
    munmap(memory, mapped);
    printf(" %zu GCM messages between guard pages,", s.count);
}
