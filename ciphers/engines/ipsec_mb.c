/* intel-ipsec-mb 1.3 to 2. Its calls are members of a structure, which version 3 rearranges. */
#include "library.h"

#include "backend.h"

#include <stddef.h>
#include <stdio.h>

/* Constants of its binary interface. */
enum { ENCRYPT = 1, DECRYPT = 2, CIPHER_FIRST = 1, HASH_FIRST = 2, COMPLETED = 3 };
enum { NO_HASH = 8, CCM_HASH = 11, POLY1305_HASH = 29 };
static const int mode_codes[NO_MODE + 1] = {
    [CBC] = 1, [CTR] = 2, [GCM] = 5, [CCM] = 9, [CHACHA20_POLY1305] = 19};
/* The multi-buffer code counts in 16 bits. */
enum { MAX_JOB_LEN = 65534, PIECE_LEN = 32768, MAX_CCM_AAD = 46 };

/* The start of IMB_JOB, whose length varies. */
typedef struct {
    const void *keys[2]; /* to encrypt, and to decrypt */
    uint64_t key_len;
    const uint8_t *in;
    uint8_t *out;
    uint64_t cipher_offset, cipher_len, hash_offset, hash_len;
    const uint8_t *iv;
    uint64_t iv_len;
    uint8_t *tag;
    uint64_t tag_len;
    const uint8_t *aad;
    uint64_t aad_len;
    void *context;
    int status, mode, direction, hash, order;
} job;

typedef void gcm_function(const void *key, void *context, uint8_t *out, const uint8_t *in,
                          uint64_t len, const uint8_t *iv, const uint8_t *aad, uint64_t aad_len,
                          uint8_t *tag, uint64_t tag_len);

/* The start of IMB_MGR. Arrays of three are by key size. */
typedef struct manager {
    uint64_t state[8];
    job *(*next_job)(struct manager *), *(*submit)(struct manager *);
    job *(*submit_unchecked)(struct manager *), *(*completed_job)(struct manager *);
    job *(*flush)(struct manager *);
    void *queue_size;
    void (*expand[3])(const uint8_t *key, void *to_encrypt, void *to_decrypt);
    void *hashes[15];
    gcm_function *gcm_seal[3], *gcm_open[3];
    void *gcm_in_pieces[18];
    void (*gcm_expand[3])(const uint8_t *key, void *expanded);
    void *other_ciphers[65];
    uint32_t (*cipher_burst_unchecked)(struct manager *, job *jobs, uint32_t count, int mode,
                                       int direction, int key_len);
} manager;

_Static_assert(sizeof(void *) != 8 ||
                   (offsetof(manager, gcm_seal) == 256 && offsetof(manager, gcm_expand) == 448 &&
                    offsetof(manager, cipher_burst_unchecked) == 992 &&
                    offsetof(job, status) == 128),
               "as in intel-ipsec-mb.h");

typedef struct {
    standard_mode mode;
    bool avoids_avx512;
    manager *(*allocate)(uint64_t flags);
    void (*init)(manager *, int *architecture), (*init_avx2)(manager *), (*free)(manager *);
} calls;

struct session {
    _Alignas(64) uint8_t keys[2][CONTEXT_LEN / 8], context[CONTEXT_LEN / 8];
    union {
        job pattern; /* what all of the session's jobs share */
        uint8_t room[512];
    };
    calls call;
    manager *manager;
    size_t key_index;
    gcm_function *gcm;
    uint8_t iv[AESLAB_BLOCK], tag[AESLAB_TAG];
};

static manager *new_manager(const calls *call) {
    int architecture = 0;
    manager *made = call->allocate(0);
    if (made != NULL && call->avoids_avx512) {
        call->init_avx2(made);
        return made;
    }
    if (made != NULL) {
        call->init(made, &architecture);
    }
    if (architecture == 0) {
        refuse("the library has no code for this CPU");
    }
    return made;
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    static const int hashes[] = {
        [CBC] = NO_HASH, [CTR] = NO_HASH, [CCM] = CCM_HASH, [CHACHA20_POLY1305] = POLY1305_HASH};
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    self->manager = new_manager(&self->call);
    self->key_index = chosen->key_len / 8 - 2;
    self->gcm = (direction == AESLAB_ENCRYPT ? self->manager->gcm_seal
                                             : self->manager->gcm_open)[self->key_index];
    standard_mode mode = self->call.mode;
    bool hashes_first = (direction == AESLAB_DECRYPT) != (mode == CCM); /* CCM signs plaintext */
    self->pattern = (job){
        .keys = {self->keys[0], self->keys[mode == CBC]},
        .key_len = chosen->key_len,
        .iv_len = chosen->iv_len,
        .tag_len = chosen->tag_len,
        .mode = mode_codes[mode],
        .direction = direction == AESLAB_ENCRYPT ? ENCRYPT : DECRYPT,
        .hash = hashes[mode],
        .order = hashes_first ? HASH_FIRST : CIPHER_FIRST,
    };
    return self;
}

static void destroy(session *self) {
    self->call.free(self->manager);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    if (self->call.mode == GCM) {
        self->manager->gcm_expand[self->key_index](key, self->keys[0]);
    } else if (self->call.mode == CHACHA20_POLY1305) {
        memcpy(self->keys[0], key, AESLAB_MAX_KEY);
    } else {
        self->manager->expand[self->key_index](key, self->keys[0], self->keys[1]);
    }
}

static inline void fill_in(job *one, const message *m, uint8_t *tag) {
    one->in = m->in;
    one->out = m->out;
    one->cipher_len = one->hash_len = m->len;
    one->iv = m->iv;
    one->aad = m->aad;
    one->aad_len = m->aad_len;
    one->tag = tag;
}

/* Gives a job that is done, or null while the library waits for more of them. */
static inline job *submit(manager *queue, const session *self, const message *m, uint8_t *tag) {
    job *one = queue->next_job(queue);
    *one = self->pattern;
    fill_in(one, m, tag);
    return queue->submit_unchecked(queue);
}

static inline void run_gcm(session *self, const message *m, uint8_t *tag) {
    self->gcm(self->keys[0], self->context, m->out, m->in, m->len, m->iv, m->aad, m->aad_len, tag,
              AESLAB_TAG);
}

static inline void run_job(session *self, const message *m, uint8_t *tag) {
    if (self->call.mode == CCM && (m->len > MAX_JOB_LEN || m->aad_len > MAX_CCM_AAD)) {
        refuse("this library's CCM takes %d bytes, and %d of associated data", MAX_JOB_LEN,
               MAX_CCM_AAD);
    }
    const job *done = submit(self->manager, self, m, tag);
    done = done != NULL ? done : self->manager->flush(self->manager);
    if (done == NULL || done->status != COMPLETED) {
        fail(EXIT_CHECK_FAILED, "the library refused the message");
    }
}

static void seal_gcm(session *self, const message *m) {
    run_gcm(self, m, m->tag);
}

static void seal_job(session *self, const message *m) {
    run_job(self, m, m->tag);
}

/* The library leaves the comparison to its caller. */
static bool open_gcm(session *self, const message *m) {
    run_gcm(self, m, self->tag);
    return equal_in_constant_time(self->tag, m->tag, AESLAB_TAG);
}

static bool open_job(session *self, const message *m) {
    run_job(self, m, self->tag);
    return equal_in_constant_time(self->tag, m->tag, AESLAB_TAG);
}

static void start(session *self, const uint8_t *iv) {
    memcpy(self->iv, iv, AESLAB_BLOCK);
}

/* Each job is a message, so the IV of the next is worked out here. A job's counter has 32 bits. */
static size_t next_piece(session *self, size_t len, uint8_t *next_iv) {
    len = len < PIECE_LEN ? len : PIECE_LEN;
    if (self->call.mode == CTR) {
        uint64_t low = load64_be(self->iv + 8);
        uint64_t room = ((UINT64_C(1) << 32) - (uint32_t)low) * AESLAB_BLOCK;
        len = len < room ? len : room;
        uint64_t next = low + len / AESLAB_BLOCK;
        uint64_t high = load64_be(self->iv) + (next < low);
        store_halves(next_iv, __builtin_bswap64(high), __builtin_bswap64(next));
    }
    return len;
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    job *one = &self->pattern;
    bool chains = self->call.mode == CBC;
    for (size_t done = 0, piece; done < len; done += piece) {
        uint8_t next_iv[AESLAB_BLOCK];
        piece = next_piece(self, len - done, next_iv);
        size_t last = done + piece - AESLAB_BLOCK;
        if (chains) { /* before decryption in place overwrites it */
            memcpy(next_iv, in + last, AESLAB_BLOCK);
        }
        fill_in(one, &(message){.iv = self->iv, .in = in + done, .out = out + done, .len = piece},
                NULL);
        self->manager->cipher_burst_unchecked(self->manager, one, 1, one->mode, one->direction,
                                              (int)one->key_len);
        memcpy(self->iv, chains && one->direction == ENCRYPT ? out + last : next_iv, AESLAB_BLOCK);
    }
}

typedef struct {
    size_t count;
    struct {
        const session *owner;
        message m;
    } jobs[];
} job_group;

static void *make_group(session *const *sessions, const message *messages, size_t count) {
    job_group *group = allocate(sizeof *group + count * sizeof *group->jobs);
    group->count = count;
    for (size_t i = 0; i < count; i++) {
        group->jobs[i].owner = sessions[i];
        group->jobs[i].m = messages[i];
    }
    return group;
}

static void crypt_group(void *opaque) {
    const job_group *group = opaque;
    manager *queue = group->jobs[0].owner->manager;
    for (size_t i = 0; i < group->count; i++) {
        const job *done = submit(queue, group->jobs[i].owner, &group->jobs[i].m, NULL);
        while (done != NULL) {
            done = queue->completed_job(queue);
        }
    }
    while (queue->flush(queue) != NULL) {
    }
}

static const char *version(void *library) {
    static char text[48];
    unsigned (*get_number)(void) = symbol(library, "imb_get_version");
    unsigned number = get_number();
    snprintf(text, sizeof text, "ipsec-mb %u.%u.%u", number >> 16, number >> 8 & 0xff,
             number & 0xff);
    if (number < 0x10300 || number >= 0x30000) {
        refuse_version(text, "versions 1.3 to 2");
    }
    return text;
}

/* For the benchmark. */
static bool must_avoid_avx512(const aeslab_backend *widest) {
#ifdef __x86_64__
    return widest != NULL && widest->lanes < 4 && __builtin_cpu_supports("avx512f");
#else
    (void)widest;
    return false;
#endif
}

extern const engine ipsec_mb_engine;

static bool load(cipher *chosen) {
    void *library = library_for(chosen, &ipsec_mb_engine);
    standard_mode mode = describe_standard(chosen);
    calls call = {
        .mode = mode,
        .avoids_avx512 = must_avoid_avx512(chosen->request.backend),
        .allocate = symbol(library, "alloc_mb_mgr"),
        .init = symbol(library, "init_mb_mgr_auto"),
        .init_avx2 = symbol(library, "init_mb_mgr_avx2"),
        .free = symbol(library, "free_mb_mgr"),
    };
    if (mode_codes[mode] == 0 || (mode == CCM && chosen->key_len == 24)) {
        return false;
    }
    if (mode == GCM && chosen->key_len == 16) { /* once is enough, to refuse an unfit CPU early */
        call.free(new_manager(&call));
    }
    chosen->max_len = mode == CCM ? MAX_JOB_LEN : 0;
    chosen->group[AESLAB_ENCRYPT] = mode == CBC ? make_group : NULL;
    chosen->crypt_group = crypt_group;
    return offer(chosen, mode, &call, sizeof call,
                 &(session_calls){create, destroy, set_key, start, crypt_piece,
                                  mode == GCM ? seal_gcm : seal_job,
                                  mode == GCM ? open_gcm : open_job});
}

const engine ipsec_mb_engine = {"ipsec-mb", LIBRARY_USAGE, load, "imb_get_version", version};
