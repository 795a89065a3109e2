#include "workload.h"

#include "bytes.h"
#include "fail.h"
#include "machine.h"

/* A stream begins anew after this much, since GCM and others limit its length. */
#define LONGEST_STREAM (UINT64_C(1) << 32)

struct stream {
    session *session;
    uint8_t key[ENGINE_MAX_KEY];
    uint8_t nonces[2][ENGINE_MAX_IV]; /* of packets */
};

static const uint8_t first_iv[ENGINE_MAX_IV] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

typedef enum { CONTINUE, SEAL, MESSAGE, WITH_KEY } call_kind;

/* Inlined with a constant `kind`, so that the loop adds as little as it can to what is timed. */
INLINE void run_each(workload *self, uint64_t calls, call_kind kind) {
    const cipher *chosen = self->spec.cipher;
    const message *end = self->messages + self->spec.streams;
    for (; calls > 0; calls--) {
        const struct stream *one = self->streams;
        const message *m = self->messages;
        do {
            if (kind != WITH_KEY && self->spec.schedule == SCHEDULE_INSIDE) {
                chosen->set_key(one->session, one->key);
            }
            if (kind == CONTINUE) {
                chosen->crypt(one->session, m->in, m->out, m->len);
            } else if (kind == SEAL) {
                chosen->seal(one->session, m);
            } else if (kind == WITH_KEY) {
                self->with_key(one->session, one->key, m);
            } else if (!crypt_message(chosen, one->session, self->spec.direction, m)) {
                fail_with_status(AESLAB_BAD_TAG);
            }
            one++;
        } while (++m < end);
    }
}

static void run_streams(workload *self, uint64_t calls) {
    if (self->stream_len > LONGEST_STREAM) {
        workload_rewind(self);
    }
    self->stream_len += calls * self->spec.size;
    run_each(self, calls, CONTINUE);
}

static void run_seals(workload *self, uint64_t calls) {
    run_each(self, calls, SEAL);
}

static void run_messages(workload *self, uint64_t calls) {
    run_each(self, calls, MESSAGE);
}

static void run_with_keys(workload *self, uint64_t calls) {
    run_each(self, calls, WITH_KEY);
}

static void run_group(workload *self, uint64_t calls) {
    for (; calls > 0; calls--) {
        for (size_t i = 0; self->spec.schedule == SCHEDULE_INSIDE && i < self->spec.streams; i++) {
            self->spec.cipher->set_key(self->streams[i].session, self->streams[i].key);
        }
        self->spec.cipher->crypt_group(self->group);
    }
}

static void seal_packets(workload *self, uint64_t calls) {
    void (*seal)(session *, const message *) = self->spec.cipher->seal;
    struct stream *one = self->streams;
    for (; calls > 0; calls--) {
        store64_le(one->nonces[0], ++self->count);
        seal(one->session, self->messages);
    }
}

/* Only a sealed message opens, so two take turns. More would not fit the same cache. */
static void open_packets(workload *self, uint64_t calls) {
    bool (*open)(session *, const message *) = self->spec.cipher->open;
    for (; calls > 0; calls--) {
        if (!open(self->streams->session, &self->messages[++self->count % 2])) {
            fail_with_status(AESLAB_BAD_TAG);
        }
    }
}

static void set_keys(workload *self, uint64_t calls) {
    struct stream *one = self->streams;
    for (; calls > 0; calls--) {
        store64_le(one->key, ++self->count);
        self->spec.cipher->set_key(one->session, one->key);
    }
}

static void choose_loop(workload *self) {
    work_spec *spec = &self->spec;
    const cipher *chosen = spec->cipher;
    spec->whole_messages |= spec->size % chosen->block_len != 0;
    if (spec->job == KEY_SET_UP) {
        self->run = set_keys;
    } else if (spec->job == PACKETS) {
        if (chosen->seal == NULL) {
            refuse("this cipher does not take whole messages");
        }
        self->run = spec->direction == AESLAB_ENCRYPT ? seal_packets : open_packets;
    } else if (spec->schedule == SCHEDULE_ON_THE_FLY) {
        self->with_key = chosen->on_the_fly[spec->direction];
        self->run = run_with_keys;
    } else if (spec->restart || (spec->schedule == SCHEDULE_INSIDE && !chosen->rekeys_in_stream)) {
        spec->schedule = SCHEDULE_INSIDE;
        self->with_key = chosen->restart;
        self->run = chosen->restart != NULL ? run_with_keys : run_messages;
    } else if (chosen->group[spec->direction] != NULL && spec->streams > 1) {
        self->run = run_group;
    } else if (chosen->crypt == NULL || (spec->whole_messages && chosen->seal != NULL)) {
        self->run = spec->direction == AESLAB_ENCRYPT ? run_seals : run_messages;
    } else {
        self->run = run_streams;
    }
}

/* Varied data matters: table code would otherwise touch few cache lines. */
static void fill(uint8_t *bytes, size_t len, uint64_t seed) {
    for (size_t i = 0; i < len; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        bytes[i] = (uint8_t)(seed >> 56);
    }
}

/* Makes the input of `m` a ciphertext that matches its tag. */
static void seal_input(const cipher *chosen, const uint8_t *key, message m, uint8_t *in) {
    session *sealer = chosen->create(chosen, AESLAB_ENCRYPT);
    fill(m.out, m.len, 0);
    m.in = m.out;
    m.out = in;
    chosen->set_key(sealer, key);
    chosen->seal(sealer, &m);
    chosen->destroy(sealer);
}

/* Work is in place, as in `openssl speed`, except where a tag must stay valid for the input.
 * A tag lies behind its ciphertext, as some libraries need. */
static void prepare_streams(workload *self) {
    const work_spec *spec = &self->spec;
    const cipher *chosen = spec->cipher;
    bool opens =
        chosen->tag_len > 0 && spec->direction == AESLAB_DECRYPT && self->run != run_streams;
    size_t slot = (spec->size + spec->misalign + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    slot += CACHE_LINE; /* as between allocations: streams do not all share one cache set */
    size_t out_offset = opens || !chosen->in_place ? slot : 0;
    self->memory =
        spec->memory != NULL ? spec->memory : allocate((slot + out_offset) * spec->streams);
    for (size_t i = 0; i < spec->streams; i++) {
        struct stream *one = &self->streams[i];
        uint8_t *in = self->memory + i * (slot + out_offset) + spec->misalign;
        uint8_t *tag = in + (opens ? 0 : out_offset) + spec->size;
        self->messages[i] =
            (message){first_iv, chosen->iv_len, NULL, 0, in, in + out_offset, spec->size, tag};
        fill(one->key, chosen->key_len, 2 * i + 1);
        fill(in, spec->size, 2 * i + 2);
        one->session = chosen->create(chosen, spec->direction);
        chosen->set_key(one->session, one->key);
        if (opens) {
            seal_input(chosen, one->key, self->messages[i], in);
        }
    }
}

/* The output is half a page out of step with the inputs, or loads would wait for unrelated stores.
 */
static void prepare_packets(workload *self) {
    enum { PAGE = 4096 };
    static const uint8_t aad[PACKET_AAD] = {0, 0, 0, 0, 0, 0, 0, 1, 23, 3, 3};
    const cipher *chosen = self->spec.cipher;
    size_t size = self->spec.size;
    size_t slot = (size + ENGINE_MAX_TAG + PAGE - 1) / PAGE * PAGE;
    bool opens = self->spec.direction == AESLAB_DECRYPT;
    struct stream *one = self->streams;
    self->memory = self->spec.memory != NULL ? self->spec.memory : allocate(3 * slot + PAGE);
    uint8_t *out = self->memory + 2 * slot + PAGE / 2;
    fill(one->key, chosen->key_len, 1);
    one->session = chosen->create(chosen, self->spec.direction);
    chosen->set_key(one->session, one->key);
    for (size_t i = 0; i < 2; i++) {
        uint8_t *in = self->memory + i * slot;
        fill(in, size, 2);
        fill(one->nonces[i], chosen->iv_len, 3 + i);
        self->messages[i] = (message){one->nonces[i],
                                      chosen->iv_len,
                                      aad,
                                      chosen->tag_len > 0 ? PACKET_AAD : 0,
                                      in,
                                      out,
                                      size,
                                      (opens ? in : out) + size};
        if (opens) {
            seal_input(chosen, one->key, self->messages[i], in);
        }
    }
}

workload *workload_create(const work_spec *spec) {
    workload *self = allocate(sizeof *self);
    self->spec = *spec;
    self->messages = allocate((spec->streams + 1) * sizeof *self->messages);
    self->streams = allocate(spec->streams * sizeof *self->streams);
    choose_loop(self);
    (spec->job == PLAIN_LOOP ? prepare_streams : prepare_packets)(self);
    workload_rewind(self);
    if (self->run == run_group) {
        session *sessions[MAX_WORK_STREAMS];
        for (size_t i = 0; i < spec->streams; i++) {
            sessions[i] = self->streams[i].session;
        }
        self->group = spec->cipher->group[spec->direction](sessions, self->messages, spec->streams);
    }
    /* CBC chains from message to message as it does with the other schedules. Otherwise the CPU
     * would overlap short messages here alone, and the key schedule would get the credit. */
    if (spec->schedule == SCHEDULE_ON_THE_FLY && spec->cipher->chains &&
        spec->size >= spec->cipher->iv_len) {
        self->messages->iv = self->messages->out + spec->size - spec->cipher->iv_len;
    }
    return self;
}

void workload_destroy(workload *self) {
    for (size_t i = 0; i < self->spec.streams; i++) {
        self->spec.cipher->destroy(self->streams[i].session);
    }
    if (self->spec.memory == NULL) {
        free(self->memory);
    }
    free(self->group);
    free(self->streams);
    free(self->messages);
    free(self);
}

void workload_rewind(workload *self) {
    for (size_t i = 0; self->run == run_streams && i < self->spec.streams; i++) {
        self->spec.cipher->start(self->streams[i].session, first_iv);
    }
    self->stream_len = 0;
}

double workload_cpu_seconds(const workload *self) {
    const cipher *chosen = self->spec.cipher;
    double seconds = thread_cpu_seconds();
    for (size_t i = 0; chosen->child_seconds != NULL && i < self->spec.streams; i++) {
        seconds += chosen->child_seconds(self->streams[i].session);
    }
    return seconds;
}
