/* A toy AEAD as a plug-in. Compiling with -DPLANT=NAME gives it one leak, or one harmless habit. */
#include "aeslab_plugin.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum {
    NONE,
    /* Leaks. */
    SCHEDULE_TABLE,
    SMALL_TABLE,
    GATHER,
    KEY_BRANCH,
    DECRYPT_BRANCH,
    EARLY_EXIT,
    WIDE_TABLE,
    TAIL_TABLE,
    SECOND_TURN,
    LONG_AAD,
    CRASH_ON_ONES,
    RARE_BRANCH,
    RARE_SKIP,
    BRANCH_THEN_TABLE,
    SECRET_COPY,
    /* Harmless. */
    ALLOCATES,
    PUBLIC_BRANCHES,
    CIPHERTEXT_TABLE,
    REFUSES_WEAK_KEYS,
    ATOMIC,
    /* Cannot be judged. */
    THREAD,
    THREAD_POOL,
    COIN,
    UNKNOWN_INSTRUCTION,
    ENDLESS,
    KERNEL,
    SIGNAL
};

#ifndef PLANT
#define PLANT NONE
#endif
#define APART __attribute__((noinline))

enum { KEY_LEN = 16, TAG_LEN = 16, WIDE_LEN = 512 };

static const int plant = PLANT;
static _Alignas(64) volatile uint8_t table[1024];
static volatile unsigned sink;

typedef struct {
    uint64_t words[2];
} schedule;

#ifdef LOG_COSTS
static uint8_t cost;

/* Appends the kind of call, and a made-up cost, to $COST_LOG. */
static void log_cost(char kind) {
    static FILE *log;
    log = log != NULL ? log : fopen(getenv("COST_LOG"), "ab");
    fprintf(log, "%c%c", kind, cost);
    cost = 0;
}
#define SPEND(amount) (cost += (amount))
#else
#define log_cost(kind) (void)(kind)
#define SPEND(amount) (void)(amount)
#endif

APART static void large_lookup(uint8_t secret) {
    SPEND(secret / 64);
    sink = table[secret]; /* LARGE_LOOKUP */
}

APART static void small_lookup(uint8_t secret) {
    sink = table[secret % 16];
}

APART static void much_work(void) {
    SPEND(20);
    for (size_t i = 0; i < 20; i++) {
        sink = table[i * 50];
    }
}

APART static void branch_on(unsigned secret) {
    if (secret != 0) {
        much_work();
    }
}

/* What follows each branch is the same, and must not be taken for further leaks. */
APART static void branch_then_lookup(const uint8_t *key) {
    for (size_t i = 0; i < KEY_LEN; i++) {
        if (key[i] & 1) {
            sink = table[i];
        }
        sink = table[64 * i];
    }
    sink = table[key[0]];
}

APART static int compare_early(const volatile uint8_t *a, const uint8_t *b) {
    for (size_t i = 0; i < TAG_LEN; i++) {
        if (a[i] != b[i]) {
            return 1;
        }
    }
    return 0;
}

#if defined(__x86_64__)
/* Only the last lane is secret, and it lies in the register's upper half. */
APART __attribute__((target("avx2"))) static void gather(uint8_t secret) {
    __m256i indices = _mm256_set_epi32(secret, 6, 5, 4, 3, 2, 1, 0);
    __m256i found = _mm256_i32gather_epi32((const int *)table, indices, 4); /* GATHER_LINE */
    __asm__ volatile("" : : "x"(found));
}

APART static void copy_some(size_t secret) {
    uint8_t to[8];
    void *destination = to;
    const volatile void *source = table;
    __asm__ volatile("rep movsb" : "+D"(destination), "+S"(source), "+c"(secret) : : "memory");
}

static void for_this_cpu(uint8_t secret) {
    if (plant == GATHER) {
        gather(secret);
    } else if (plant == SECRET_COPY) {
        copy_some(secret % 8);
    } else if (plant == UNKNOWN_INSTRUCTION) {
        __asm__ volatile(".byte 0x0f, 0x1d, 0xc0"); /* a NOP that is reserved for future use */
    }
}
#else
static void for_this_cpu(uint8_t secret) {
    (void)secret;
}
#endif

static void *idle(void *for_ever) {
    while (for_ever != NULL) {
        pause();
    }
    return NULL;
}

static void obstruct(size_t len) {
    static pthread_t thread;
    static int has_pool;
    if (plant == THREAD && pthread_create(&thread, NULL, idle, NULL) == 0) {
        pthread_join(thread, NULL);
    } else if (plant == THREAD_POOL && !has_pool) {
        has_pool = pthread_create(&thread, NULL, idle, &thread) == 0;
    } else if (plant == COIN) {
        large_lookup((uint8_t)getpid());
    } else if (plant == SIGNAL) {
        signal(SIGUSR1, SIG_IGN);
        raise(SIGUSR1);
    } else if (plant == KERNEL) {
        int nowhere = open("/dev/null", O_WRONLY);
        sink = (unsigned)write(nowhere, &len, 1);
        close(nowhere);
    }
    for (size_t i = 0; plant == ENDLESS && i < 2000; i++) {
        sink = 0;
    }
}

static void behave_harmlessly(const aeslab_plugin_message *m, int opens) {
    static unsigned messages;
    if (plant == ALLOCATES) {
        volatile uint8_t *small = calloc(1, m->len);
        volatile uint8_t *large = malloc(1 << 20);
        small[0] = large[0] = m->key[0];
        free((void *)small);
        free((void *)large);
    } else if (plant == PUBLIC_BRANCHES) {
        branch_on(m->len % 16);
        branch_on(m->nonce[0] & 1U);
        branch_on(messages++ == 0);
        large_lookup((uint8_t)m->len);
    } else if (plant == CIPHERTEXT_TABLE && opens) {
        large_lookup(m->in[0]);
    } else if (plant == ATOMIC) {
        sink = table[__atomic_add_fetch(&messages, 1, __ATOMIC_SEQ_CST) % 64];
    }
}

static void leak(const aeslab_plugin_message *m, int opens) {
    if (plant == SMALL_TABLE) {
        small_lookup(opens ? m->out[0] : m->in[0]);
    } else if (plant == KEY_BRANCH) {
        branch_on(m->key[3] & 4U);
    } else if (plant == DECRYPT_BRANCH && opens) {
        branch_on(m->out[0] & 1U);
    } else if ((plant == WIDE_TABLE && m->len >= WIDE_LEN) ||
               (plant == LONG_AAD && m->aad_len >= 128) ||
               (plant == TAIL_TABLE && m->len % 16 != 0)) {
        large_lookup(m->key[0]);
    } else if (plant == RARE_BRANCH) {
        branch_on(m->key[5] == 0x5a);
    } else if (plant == RARE_SKIP) {
        branch_on(m->key[5] != 0x5a);
    } else if (plant == SECOND_TURN) {
        for (size_t i = 0; i < m->len; i += 64) {
            large_lookup(m->key[0] * (i / 64));
        }
    } else if (plant == BRANCH_THEN_TABLE) {
        branch_then_lookup(m->key);
    }
    for_this_cpu(m->key[0]);
}

void *aeslab_plugin_prepare(const uint8_t *key, size_t key_len, int decrypts) {
    (void)decrypts;
    schedule *self = key_len == KEY_LEN ? malloc(sizeof *self) : NULL;
    if (self == NULL) {
        return NULL;
    }
    memcpy(self->words, key, KEY_LEN);
    if (plant == REFUSES_WEAK_KEYS && (self->words[0] | self->words[1]) == 0) {
        free(self);
        return NULL;
    }
    if (plant == CRASH_ON_ONES && (self->words[0] & self->words[1]) == UINT64_MAX) {
        abort();
    }
    if (plant == SCHEDULE_TABLE || plant == CRASH_ON_ONES) {
        large_lookup(key[0]);
    }
    log_cost('k');
    return self;
}

static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 6364136223846793005U + 1;
    return state ^ state >> 32;
}

static uint64_t absorb(uint64_t state, const uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        state = mix(state, bytes[i]);
    }
    return state;
}

static void crypt_to_tag(const schedule *key, const aeslab_plugin_message *m, int opens,
                         uint8_t *tag) {
    uint64_t stream = absorb(mix(key->words[0], key->words[1]), m->nonce, m->nonce_len);
    uint64_t sum = absorb(mix(stream, m->len), m->aad, m->aad_len);
    size_t i = 0;
    for (uint64_t word; i + 8 <= m->len; i += 8) {
        memcpy(&word, m->in + i, 8);
        stream = mix(stream, 0);
        sum = mix(sum, opens ? word : word ^ stream);
        word ^= stream;
        memcpy(m->out + i, &word, 8);
    }
    for (; i < m->len; i++) {
        stream = mix(stream, 0);
        m->out[i] = m->in[i] ^ (uint8_t)stream;
        sum = mix(sum, opens ? m->in[i] : m->out[i]);
    }
    uint64_t words[] = {mix(sum, key->words[0]), mix(sum, ~key->words[1])};
    memcpy(tag, words, TAG_LEN);
    leak(m, opens);
    behave_harmlessly(m, opens);
    obstruct(m->len);
    log_cost(opens ? 'd' : 'e');
}

int aeslab_plugin_seal(void *state, const aeslab_plugin_message *message) {
    crypt_to_tag(state, message, 0, message->tag);
    return 0;
}

int aeslab_plugin_open(void *state, const aeslab_plugin_message *message) {
    uint8_t tag[TAG_LEN];
    crypt_to_tag(state, message, 1, tag);
    if (plant == EARLY_EXIT) {
        return compare_early(tag, message->tag);
    }
    int difference = 0;
    for (size_t i = 0; i < TAG_LEN; i++) {
        difference |= tag[i] ^ message->tag[i];
    }
    return difference;
}

void aeslab_plugin_stop(void *state) {
    free(state);
}
