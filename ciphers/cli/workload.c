#include "workload.h"

#include "cipher.h"
#include "fail.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIZE = 1 << 28, MAX_WORK_STREAMS = 1024, CACHE_LINE = 64 };

static const char *const schedule_names[] = {"outside", "inside", "on-the-fly", NULL};

static bool is_hash(const work_spec *spec) {
    return strcmp(spec->mode, "ghash") == 0 || strcmp(spec->mode, "polyval") == 0;
}

static void check_work(const work_spec *spec) {
    aeslab_mode mode = AESLAB_GCM; /* which the hashes resemble in what they accept */
    aeslab_mode_find(spec->mode, &mode);
    if (needs_whole_blocks(mode) && spec->size % AESLAB_BLOCK != 0) {
        refuse("--size must be a multiple of 16 for %s, not %zu", spec->mode, spec->size);
    }
    if (mode == AESLAB_GCM_SIV && spec->key_len == 24) {
        refuse("gcm-siv has no 192-bit keys");
    }
    if (is_hash(spec) && spec->direction == AESLAB_DECRYPT) {
        refuse("%s is a hash and cannot decrypt", spec->mode);
    }
    if (spec->schedule != SCHEDULE_ON_THE_FLY) {
        return;
    }
    if (has_tag(mode) || spec->streams > 1) {
        refuse("on-the-fly key expansion is for one stream of cbc, ctr or ecb");
    }
    if (spec->direction == AESLAB_DECRYPT && mode != AESLAB_CTR) {
        refuse("on-the-fly key expansion cannot decrypt, which needs the last round key first");
    }
}

work_spec option_work(const options *given) {
    static const char *const modes[] = {"cbc",     "ctr",     "ecb",   "gcm",
                                        "gcm-siv", "polyval", "ghash", NULL};
    static const char *const key_bits[] = {"256", "192", "128", NULL};
    option_required(given, "--mode");
    work_spec spec = {
        .mode = modes[option_choice(given, "--mode", modes)],
        .backend = option_backend(given),
        .direction = option_given(given, "--decrypt") ? AESLAB_DECRYPT : AESLAB_ENCRYPT,
        .key_len = 32 - 8 * option_choice(given, "--key-bits", key_bits),
        .size = option_number(given, "--size", 16384, 1, MAX_SIZE),
        .streams = option_number(given, "--streams", 1, 1, MAX_WORK_STREAMS),
        .schedule = (key_schedule)option_choice(given, "--key-schedule", schedule_names),
        .misalign = option_number(given, "--misalign", 0, 0, CACHE_LINE - 1),
    };
    check_work(&spec);
    return spec;
}

const char *work_values(const work_spec *spec, size_t threads) {
    static char values[160];
    snprintf(values, sizeof values, "%s,%s,%s,%zu,%zu,%zu,%zu,%s,%zu",
             aeslab_backend_name(spec->backend), spec->mode,
             spec->direction == AESLAB_ENCRYPT ? "encrypt" : "decrypt", spec->key_len * 8,
             spec->size, spec->streams, threads, schedule_names[spec->schedule], spec->misalign);
    return values;
}

typedef struct {
    cipher cipher;
    uint8_t key[AESLAB_MAX_KEY];
    uint8_t tag[AESLAB_TAG];
    uint8_t *in;
    uint8_t *out;
} stream;

struct workload {
    work_spec spec;
    void (*run)(workload *self, uint64_t calls);
    bool hashes;
    aeslab_hash_kind hash_kind;
    stream *streams;
    aeslab_cbc_stream *cbc_streams;
    uint8_t *memory;
};

static const uint8_t nonce[AESLAB_BLOCK] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

static void set_key(const workload *self, stream *one) {
    if (self->hashes) {
        aeslab_hash_key_init(&one->cipher.gcm_key.hash, self->spec.backend, self->hash_kind,
                             one->key);
    } else {
        cipher_set_key(&one->cipher, self->spec.backend, one->key, self->spec.key_len, 0);
    }
}

static inline void chain_message(const workload *self, stream *one) {
    cipher_update(&one->cipher, one->in, one->out, self->spec.size);
}

static inline void tagged_message(const workload *self, stream *one) {
    cipher_message(&one->cipher, nonce, one->in, one->out, self->spec.size, one->tag);
}

static inline void hash_message(const workload *self, stream *one) {
    aeslab_hash hash;
    aeslab_hash_start(&hash);
    aeslab_hash_update(&one->cipher.gcm_key.hash, &hash, one->in, self->spec.size);
    aeslab_hash_finish(&one->cipher.gcm_key.hash, &hash, one->tag);
}

static inline void run_each(workload *self, uint64_t calls,
                            void (*message)(const workload *, stream *)) {
    bool fresh_keys = self->spec.schedule == SCHEDULE_INSIDE;
    stream *end = self->streams + self->spec.streams;
    for (; calls > 0; calls--) {
        for (stream *one = self->streams; one < end; one++) {
            if (fresh_keys) {
                set_key(self, one);
            }
            message(self, one);
        }
    }
}

static void run_chained(workload *self, uint64_t calls) {
    run_each(self, calls, chain_message);
}

static void run_tagged(workload *self, uint64_t calls) {
    run_each(self, calls, tagged_message);
}

static void run_hash(workload *self, uint64_t calls) {
    run_each(self, calls, hash_message);
}

static void run_multi_buffer(workload *self, uint64_t calls) {
    for (; calls > 0; calls--) {
        for (size_t i = 0; self->spec.schedule == SCHEDULE_INSIDE && i < self->spec.streams; i++) {
            set_key(self, &self->streams[i]);
        }
        check(aeslab_cbc_encrypt_streams(self->cbc_streams, self->spec.streams));
    }
}

/* CBC chains from message to message as it does with the other schedules. Otherwise the CPU would
 * overlap short messages here alone, and the key schedule would get the credit. */
static void run_on_the_fly(workload *self, uint64_t calls) {
    const work_spec *spec = &self->spec;
    stream *one = self->streams;
    aeslab_mode mode = one->cipher.mode;
    const uint8_t *iv = mode == AESLAB_CBC ? one->out + spec->size - AESLAB_BLOCK : nonce;
    for (; calls > 0; calls--) {
        check(aeslab_encrypt_on_the_fly(spec->backend, mode, one->key, spec->key_len, iv, one->in,
                                        one->out, spec->size));
    }
}

/* Varied data matters: the table back end would otherwise touch few cache lines. */
static void fill(uint8_t *bytes, size_t len, uint64_t seed) {
    for (size_t i = 0; i < len; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        bytes[i] = (uint8_t)(seed >> 56);
    }
}

/* Work is in place, as in `openssl speed`, except where a tag must stay valid for the input. */
static void prepare_streams(workload *self, aeslab_mode mode) {
    const work_spec *spec = &self->spec;
    bool opens = has_tag(mode) && spec->direction == AESLAB_DECRYPT;
    size_t slot = (spec->size + spec->misalign + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    slot += CACHE_LINE; /* as between allocations: streams do not all share one cache set */
    size_t stride = opens ? 2 * slot : slot;
    self->memory = allocate(stride * spec->streams);
    for (size_t i = 0; i < spec->streams; i++) {
        stream *one = &self->streams[i];
        one->in = self->memory + i * stride + spec->misalign;
        one->out = one->in;
        fill(one->key, sizeof one->key, 2 * i + 1);
        fill(one->in, spec->size, 2 * i + 2);
        one->cipher.mode = mode;
        one->cipher.direction = opens ? AESLAB_ENCRYPT : spec->direction;
        aeslab_ctr_start(&one->cipher.chain, nonce);
        set_key(self, one);
        if (opens) {
            tagged_message(self, one);
            one->cipher.direction = AESLAB_DECRYPT;
            one->out += slot;
        }
        self->cbc_streams[i] = (aeslab_cbc_stream){&one->cipher.key, one->cipher.chain.counter,
                                                   one->in, one->out, spec->size};
    }
}

workload *workload_create(const work_spec *spec) {
    workload *self = allocate(sizeof *self);
    aeslab_mode mode = AESLAB_ECB;
    aeslab_mode_find(spec->mode, &mode);
    self->spec = *spec;
    self->hashes = is_hash(spec);
    self->hash_kind = strcmp(spec->mode, "ghash") == 0 ? AESLAB_GHASH : AESLAB_POLYVAL;
    self->streams = allocate(spec->streams * sizeof *self->streams);
    self->cbc_streams = allocate(spec->streams * sizeof *self->cbc_streams);
    prepare_streams(self, mode);
    if (self->hashes) {
        self->run = run_hash;
    } else if (spec->schedule == SCHEDULE_ON_THE_FLY) {
        self->run = run_on_the_fly;
    } else if (mode == AESLAB_CBC && spec->direction == AESLAB_ENCRYPT && spec->streams > 1) {
        self->run = run_multi_buffer;
    } else {
        self->run = has_tag(mode) ? run_tagged : run_chained;
    }
    return self;
}

void workload_destroy(workload *self) {
    free(self->memory);
    free(self->cbc_streams);
    free(self->streams);
    free(self);
}

void workload_run(void *state, uint64_t calls) {
    workload *self = state;
    self->run(self, calls);
}
