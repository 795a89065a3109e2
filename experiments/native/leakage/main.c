/* Times single encryptions of a fixed input and of random ones, under one key.
 *
 * Writes a 32-bit word for each, twice its ticks plus its class (0 fixed, 1 random), and at the
 * end the timer's ticks per second as a double. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cli/fail.h"
#include "cli/hex.h"
#include "eviction.h"
#include "own_cipher.h"
#include "stopwatch.h"
#include "timing/cpus.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { BATCH = 256, MAX_MESSAGE = 4096, MAX_SAMPLES = 100000000, MAX_TICKS = 0x7fffffff };

enum { UNIFORM_BYTE = 0x3c };

static const char usage[] =
    "(--backend NAME --mode MODE [--rounds N] [--planted-leak STEPS] | --plugin FILE)\n"
    "    --key-bytes N --iv-bytes N --block-bytes N --size BYTES --seed HEX\n"
    "    [--cache warm|cold] [--both-fixed] [--uniform] [--samples N] [--milliseconds N]";

/* An input is an IV followed by a message. */
typedef struct {
    engine cipher;
    void *session;
    bool cold, both_fixed;
    size_t size, input_len;
    aeslab_key random_key;
    aeslab_ctr random_state;
    uint8_t key[ENGINE_MAX_KEY];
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

/* Never looks at a class. Every call reads and writes the same addresses. */
static void time_batch(experiment *self) {
    const engine *cipher = &self->cipher;
    for (size_t i = 0; i < BATCH; i++) {
        memcpy(self->current, self->inputs + i * self->input_len, self->input_len);
        /* Some CPUs are quicker to store a value over itself, as a repeated input would. */
        memset(self->out, 0x5a, self->size);
        cipher->start(self->session, self->key, self->current, AESLAB_ENCRYPT);
        if (self->cold) {
            evict();
        }
        settle_memory();
        uint64_t before = fenced_ticks();
        cipher->crypt(self->session, self->current + cipher->iv_len, self->out, self->size);
        uint64_t ticks = fenced_ticks() - before;
        self->results[i] = (uint32_t)(ticks < MAX_TICKS ? ticks : MAX_TICKS);
    }
}

static void write_batch(experiment *self) {
    for (size_t i = 0; i < BATCH; i++) {
        self->results[i] = self->results[i] << 1 | self->classes[i];
    }
    fwrite(self->results, sizeof self->results, 1, stdout);
}

static void load_cipher(experiment *self, const options *given) {
    static const char *const caches[] = {"warm", "cold", NULL};
    bool is_plugin = option_given(given, "--plugin");
    size_t objects_before = loaded_objects();
    self->cipher = is_plugin ? plugin_engine(given) : own_engine(given);
    self->session = self->cipher.open();
    self->cold = option_choice(given, "--cache", caches) == 1;
    if (self->cold) {
        eviction_choose(is_plugin ? objects_before : 0, is_plugin ? loaded_objects() : 1);
    }
}

static void set_up(experiment *self, const options *given) {
    load_cipher(self, given);
    self->both_fixed = option_given(given, "--both-fixed");
    self->size = option_number(given, "--size", AESLAB_BLOCK, 1, MAX_MESSAGE);
    self->input_len = self->cipher.iv_len + self->size;
    self->fixed = allocate(self->input_len);
    self->inputs = allocate(BATCH * self->input_len);
    self->current = allocate(self->input_len);
    self->out = allocate(self->size);

    uint8_t seed[AESLAB_MAX_KEY] = {0};
    const aeslab_backend *backend;
    decode_hex("the seed", option_required(given, "--seed"), seed, sizeof seed);
    check(aeslab_backend_find(NULL, &backend));
    check(aeslab_key_init(&self->random_key, backend, AESLAB_ENCRYPT, seed, sizeof seed));
    aeslab_ctr_start(&self->random_state, seed);
    fill_random(self, self->key, sizeof self->key);
    fill_random(self, self->fixed, self->input_len);
    if (option_given(given, "--uniform")) {
        /* AES's columns then stay equal for some rounds, and touch few lines of a table. Zeros
         * would do too, but some CPUs treat them specially. */
        memset(self->key, UNIFORM_BYTE, sizeof self->key);
        memset(self->fixed, UNIFORM_BYTE, self->input_len);
    }
}

int main(int argc, char **argv) {
    /* Not static: this program's static data is what a cold cache evicts. */
    experiment self = {0};
    options given = parse_options("", usage, NULL, argc - 1, argv + 1);
    uint64_t samples = option_number(&given, "--samples", 100000, 1, MAX_SAMPLES);
    double seconds = (double)option_number(&given, "--milliseconds", 1000, 1, 3600000) / 1000;
    set_up(&self, &given);
    pin_this_thread(sched_getcpu());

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
    return fflush(stdout) == 0 ? 0 : EXIT_BAD_INPUT;
}
