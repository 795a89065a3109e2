/* Times single encryptions of a fixed input and of random ones, under one key. Writes a 32-bit word
 * for each call, twice its ticks plus its class (0 fixed, 1 random), and at the end the timer's
 * ticks per second as a double. */
#include "cipher_options.h"
#include "fail.h"
#include "machine.h"

#include <stdio.h>
#include <string.h>

enum { BATCH = 256, MAX_TICKS = 0x7fffffff, UNIFORM_BYTE = 0x3c };
enum { MAX_MESSAGE = 4096, MAX_SAMPLES = 100000000 };

/* An input is an IV followed by a message. */
typedef struct {
    const cipher *cipher;
    size_t size;
    bool cold;
    bool both_fixed;        /* a control that must not leak */
    unsigned planted_steps; /* a control that must: a delay that depends on the ciphertext */
    bool uniform;           /* the key and the fixed input repeat one byte */
    session *session;
    size_t input_len;
    aeslab_key random_key;
    aeslab_ctr random_state;
    uint8_t tag[ENGINE_MAX_TAG];
    uint8_t *fixed, *inputs, *current, *out;
    uint8_t classes[BATCH];
    uint32_t results[BATCH];
} experiment;

static void fill_random(experiment *self, void *bytes, size_t len) {
    memset(bytes, 0, len);
    check(aeslab_ctr_crypt(&self->random_key, &self->random_state, bytes, bytes, len));
}

/* Half of each batch is of each class, so that drift falls on both alike. */
static void shuffle_classes(experiment *self) {
    uint32_t draws[BATCH];
    fill_random(self, draws, sizeof draws);
    for (size_t i = 0; i < BATCH; i++) {
        size_t other = draws[i] % (i + 1);
        self->classes[i] = self->classes[other];
        self->classes[other] = i % 2;
    }
}

/* Both classes get the same loads, stores and branches, so they leave the same state behind. */
static void prepare_batch(experiment *self) {
    shuffle_classes(self);
    fill_random(self, self->inputs, BATCH * self->input_len);
    for (size_t i = 0; i < BATCH; i++) {
        uint8_t keep = (uint8_t) - (self->classes[i] & !self->both_fixed);
        __asm__("" : "+r"(keep)); /* or the compiler may turn the mask into a branch */
        uint8_t *input = self->inputs + i * self->input_len;
        for (size_t j = 0; j < self->input_len; j++) {
            input[j] = (input[j] & keep) | (self->fixed[j] & ~keep);
        }
    }
}

static uint64_t time_call(const experiment *self, const message *m) {
    const cipher *chosen = self->cipher;
    uint64_t before = timer_ticks();
    if (chosen->seal != NULL) {
        chosen->seal(self->session, m);
    } else {
        chosen->crypt(self->session, m->in, m->out, m->len);
    }
    if (self->planted_steps > 0) { /* A step takes about a cycle. */
        for (unsigned steps = (m->out[0] & 1U) * self->planted_steps; steps > 0; steps--) {
            __asm__ volatile("" : "+r"(steps));
        }
    }
    return timer_ticks() - before;
}

/* Never looks at a class. Every call reads and writes the same addresses. */
static void time_batch(experiment *self) {
    const cipher *chosen = self->cipher;
    const message m = {.iv = self->current,
                       .iv_len = chosen->iv_len,
                       .in = self->current + chosen->iv_len,
                       .out = self->out,
                       .len = self->size,
                       .tag = self->tag};
    for (size_t i = 0; i < BATCH; i++) {
        memcpy(self->current, self->inputs + i * self->input_len, self->input_len);
        /* Some CPUs are quicker to store a value over itself, as a repeated input would. */
        memset(m.out, 0x5a, m.len);
        if (chosen->seal == NULL) {
            chosen->start(self->session, m.iv);
        }
        if (self->cold) {
            evict();
        }
        settle_memory();
        uint64_t ticks = time_call(self, &m);
        self->results[i] = (uint32_t)(ticks < MAX_TICKS ? ticks : MAX_TICKS);
    }
}

static void write_batch(experiment *self) {
    for (size_t i = 0; i < BATCH; i++) {
        self->results[i] = self->results[i] << 1 | self->classes[i];
    }
    fwrite(self->results, sizeof self->results, 1, stdout);
}

static void set_up(experiment *self, const uint8_t seed[AESLAB_MAX_KEY]) {
    self->input_len = self->cipher->iv_len + self->size;
    self->fixed = allocate(self->input_len);
    self->inputs = allocate(BATCH * self->input_len);
    self->current = allocate(self->input_len);
    self->out = allocate(self->size);

    uint8_t key[ENGINE_MAX_KEY];
    const aeslab_backend *backend;
    check(aeslab_backend_find(NULL, &backend));
    check(aeslab_key_init(&self->random_key, backend, AESLAB_ENCRYPT, seed, AESLAB_MAX_KEY));
    aeslab_ctr_start(&self->random_state, seed);
    fill_random(self, key, sizeof key);
    fill_random(self, self->fixed, self->input_len);
    if (self->uniform) {
        /* AES's columns then stay equal for some rounds, and touch few lines of a table. Zeros
         * would do too, but some CPUs treat them specially. */
        memset(key, UNIFORM_BYTE, sizeof key);
        memset(self->fixed, UNIFORM_BYTE, self->input_len);
    }
    self->session = self->cipher->create(self->cipher, AESLAB_ENCRYPT);
    self->cipher->set_key(self->session, key);
}

static int run(const options *given) {
    static const char *const caches[] = {"warm", "cold", NULL};
    size_t objects_before = loaded_objects();
    cipher chosen = option_cipher(given, NULL);
    /* Not static: a cold cache may evict this program's static data. */
    experiment self = {
        .cipher = &chosen,
        .size = option_size(given, &chosen, AESLAB_BLOCK, MAX_MESSAGE),
        .cold = option_choice(given, "--cache", caches) == 1,
        .both_fixed = option_given(given, "--both-fixed"),
        .planted_steps = (unsigned)option_number(given, "--planted-leak", 0, 1, 1000000),
        .uniform = option_given(given, "--uniform"),
    };
    uint64_t samples = option_number(given, "--samples", 100000, 1, MAX_SAMPLES);
    double seconds = (double)option_number(given, "--milliseconds", 1000, 1, 3600000) / 1000;
    uint8_t seed[AESLAB_MAX_KEY] = {0};
    decode_hex("the seed", option_required(given, "--seed"), seed, sizeof seed);
    if (self.cold) {
        eviction_choose(objects_before);
    }
    set_up(&self, seed);
    pin_to_current_cpu();

    double start = monotonic_seconds();
    uint64_t start_ticks = timer_ticks();
    prepare_batch(&self);
    time_batch(&self); /* Dropped: it pays for page faults and untrained predictors. */
    uint64_t taken = 0;
    do {
        prepare_batch(&self);
        time_batch(&self);
        write_batch(&self);
        taken += BATCH;
    } while (taken < samples && monotonic_seconds() - start < seconds);
    double rate = (double)(timer_ticks() - start_ticks) / (monotonic_seconds() - start);
    fwrite(&rate, sizeof rate, 1, stdout);
    return 0;
}

const command leakage_command = {
    "leakage",
    "time single calls on a fixed input and on random ones",
    "--size BYTES --seed HEX [--cache warm|cold] [--both-fixed] [--uniform]\n"
    "    [--planted-leak STEPS] [--samples N] [--milliseconds N]\n    " BUILTIN_USAGE,
    "--mode cbc --backend table --size 16 --seed 01 --cache cold > timings",
    run,
    ENGINE_USAGE};
