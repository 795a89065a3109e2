/* The timed loop. For OpenSSL it makes the calls that `openssl speed -evp` makes. */
#include "cli/fail.h"
#include "commands.h"
#include "timing/sampler.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_TOTAL_BYTES (UINT64_C(1) << 30)
/* A message begins anew after this much, since GCM and others limit its length. */
#define LONGEST_MESSAGE (UINT64_C(1) << 32)

typedef struct {
    const engine *cipher;
    void *session;
    aeslab_direction direction;
    uint8_t *in, *out;
    size_t size;
    uint64_t message_len;
    uint8_t key[ENGINE_MAX_KEY], iv[ENGINE_MAX_IV];
} workload;

static void continue_message(void *state, uint64_t calls) {
    workload *self = state;
    if (self->message_len > LONGEST_MESSAGE) {
        self->cipher->start(self->session, self->key, self->iv, self->direction);
        self->message_len = 0;
    }
    self->message_len += calls * self->size;
    for (; calls > 0; calls--) {
        self->cipher->crypt(self->session, self->in, self->out, self->size);
    }
}

static void separate_messages(void *state, uint64_t calls) {
    workload *self = state;
    for (; calls > 0; calls--) {
        engine_message(self->cipher, self->session, self->key, self->iv, self->direction, self->in,
                       self->out, self->size);
    }
}

static workload *create_workload(const engine *cipher, aeslab_direction direction, size_t size,
                                 size_t misalign, bool restart) {
    workload *self = allocate(sizeof *self);
    *self = (workload){cipher, cipher->open(), direction, .size = size};
    for (size_t i = 0; i < ENGINE_MAX_KEY; i++) {
        self->key[i] = (uint8_t)(37 * i + 11); /* XTS and triple DES refuse equal parts. */
    }
    self->in = (uint8_t *)allocate(size + misalign) + misalign;
    self->out = (uint8_t *)allocate(size + misalign) + misalign;
    bool needs_valid_tag = direction == AESLAB_DECRYPT && cipher->finish != NULL;
    if (needs_valid_tag) {
        engine_message(cipher, self->session, self->key, self->iv, AESLAB_ENCRYPT, self->out,
                       self->in, size);
    }
    if (cipher->in_place && !(needs_valid_tag && restart)) {
        self->out = self->in;
    }
    cipher->start(self->session, self->key, self->iv, direction);
    return self;
}

void run_bench(const engine *cipher, const options *given) {
    static const char *const schedules[] = {"outside", "inside", NULL};
    static void *states[SAMPLER_MAX_THREADS];
    size_t size = option_size(cipher, given);
    size_t threads = option_number(given, "--threads", 1, 1, SAMPLER_MAX_THREADS);
    size_t streams = option_number(given, "--streams", 1, 1, 1);
    size_t misalign = option_number(given, "--misalign", 0, 0, 63);
    size_t schedule = option_choice(given, "--key-schedule", schedules);
    bool restart = schedule != 0 || option_given(given, "--restart");
    bool decrypt = option_given(given, "--decrypt");
    const char *seconds = option_text(given, "--seconds");
    if ((uint64_t)size * threads > MAX_TOTAL_BYTES) {
        refuse("--size times --threads is past the limit of 1 GiB");
    }
    for (size_t i = 0; i < threads; i++) {
        states[i] = create_workload(cipher, decrypt ? AESLAB_DECRYPT : AESLAB_ENCRYPT, size,
                                    misalign, restart);
    }
    char values[128];
    snprintf(values, sizeof values, "%s,%zu,%zu,%zu,%zu,%s,%zu", decrypt ? "decrypt" : "encrypt",
             8 * cipher->key_len, size, streams, threads, schedules[schedule], misalign);
    sampler_plan plan = {
        .work = restart ? separate_messages : continue_message,
        .states = states,
        .threads = threads,
        .bytes_per_call = size,
        .cpus = option_text(given, "--cpus"),
        .columns = "direction,key_bits,size_bytes,streams,threads,key_schedule,misalign",
        .values = values,
        .seconds = seconds != NULL ? strtod(seconds, NULL) : 1,
        .no_cycles = option_given(given, "--no-cycles"),
        .handshake = option_given(given, "--handshake"),
    };
    const char *failure = sampler_run(&plan);
    if (failure != NULL) {
        refuse("%s", failure);
    }
}
