/* The main and the timing loop of the plain programs: PROGRAM CIPHER SIZE...
 *
 * Prints "encrypt SIZE NS" and "decrypt SIZE NS" for each size, in nanoseconds per message.
 * Exits 1 if a call fails, 2 on bad usage and 3 if the library lacks the cipher.
 * A program includes this file first, and defines set_key, seal and unseal. */
#ifndef PLAIN_LOOP_H
#define PLAIN_LOOP_H

#define _GNU_SOURCE
#include <endian.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NONCE = 12, TWEAK = 16, AAD = 13, TAG = 16 };
enum { FAILED = 1, USAGE = 2, LACKING = 3 };
enum { PAGE = 4096, MAX_SIZE = 1 << 30, SAMPLES = 9, WARM_UP_NS = 1000000, SAMPLE_NS = 300000 };

static struct cipher {
    const char *name;
    enum { GCM, CCM, GCM_SIV, XTS, CHACHA } mode;
    unsigned bits;
    unsigned key_size;
} cipher;

static _Alignas(64) uint8_t key[64];
static _Alignas(64) uint8_t aad[AAD];

/* Called once. Returns false if the library lacks the cipher. */
static bool set_key(void);
/* Each handles one message and returns whether it succeeded. The tag follows the size bytes of
 * ciphertext. In XTS the nonce is the tweak. */
static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size);
static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size);

static void require(bool ok, const char *what) {
    if (!ok) {
        fprintf(stderr, "%s failed\n", what);
        exit(FAILED);
    }
}

/* For libraries that leave the comparison to the caller. Takes constant time. */
static inline bool same_tag(const uint8_t *a, const uint8_t *b) {
    uint64_t x[2];
    uint64_t y[2];
    memcpy(x, a, TAG);
    memcpy(y, b, TAG);
    return ((x[0] ^ y[0]) | (x[1] ^ y[1])) == 0;
}

static struct {
    _Alignas(64) uint8_t nonce[2][64];
    uint8_t *plain, *sealed[2], *out;
    size_t size;
    uint64_t counter;
} work;

static void seal_next(uint8_t *nonce, uint8_t *out) {
    const uint64_t counter = htole64(++work.counter);
    memcpy(nonce, &counter, sizeof counter);
    require(seal(nonce, work.plain, out, work.size), "encryption");
}

static void run_encrypt(size_t count) {
    for (size_t i = 0; i < count; i++) {
        seal_next(work.nonce[0], work.out);
    }
}

static void run_decrypt(size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t turn = ++work.counter & 1;
        require(unseal(work.nonce[turn], work.sealed[turn], work.out, work.size), "decryption");
    }
}

static double elapsed_ns(void (*run)(size_t), size_t count) {
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    run(count);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median_ns(void (*run)(size_t)) {
    /* The warm-up's best pace sizes the samples, so that one interruption cannot shrink them. */
    double spent = elapsed_ns(run, 1);
    double pace = spent > 1 ? spent : WARM_UP_NS;
    for (size_t batch = 1; spent < WARM_UP_NS; batch += batch / 4 + 1) {
        const double ns = elapsed_ns(run, batch);
        spent += ns;
        if (ns > 0 && ns < pace * (double)batch) {
            pace = ns / (double)batch;
        }
    }
    const size_t count = pace < SAMPLE_NS ? (size_t)(SAMPLE_NS / pace) : 1;
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        samples[i] = elapsed_ns(run, count) / (double)count;
    }
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    return samples[SAMPLES / 2];
}

static void fill(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)(i + 1);
    }
}

static void measure(size_t size) {
    const size_t stride = (size + TAG + PAGE - 1) / PAGE * PAGE;
    uint8_t *memory = aligned_alloc(PAGE, 4 * stride + PAGE);
    require(memory != NULL, "allocation");
    fill(memory, 4 * stride + PAGE);
    work.size = size;
    work.plain = memory;
    work.sealed[0] = memory + stride;
    work.sealed[1] = memory + 2 * stride;
    /* Half a page from the inputs, so that loads do not alias recent stores. */
    work.out = memory + 3 * stride + PAGE / 2;

    printf("encrypt %zu %.2f\n", size, median_ns(run_encrypt));
    seal_next(work.nonce[0], work.sealed[0]);
    seal_next(work.nonce[1], work.sealed[1]);
    const double ns = median_ns(run_decrypt);
    require(memcmp(work.out, work.plain, size) == 0, "the round trip");
    printf("decrypt %zu %.2f\n", size, ns);
    free(memory);
}

static void pin_to_lowest_cpu(void) {
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
    int cpu = 0;
    while (!CPU_ISSET(cpu, &cpus)) {
        cpu++;
    }
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

static bool choose_cipher(const char *name) {
    static const struct cipher ciphers[] = {
        {"aes-128-gcm", GCM, 128, 16},          {"aes-256-gcm", GCM, 256, 32},
        {"aes-128-ccm", CCM, 128, 16},          {"aes-256-ccm", CCM, 256, 32},
        {"aes-128-gcm-siv", GCM_SIV, 128, 16},  {"aes-256-gcm-siv", GCM_SIV, 256, 32},
        {"aes-128-xts", XTS, 128, 32},          {"aes-256-xts", XTS, 256, 64},
        {"chacha20-poly1305", CHACHA, 256, 32},
    };
    for (size_t i = 0; i < sizeof ciphers / sizeof *ciphers; i++) {
        if (strcmp(name, ciphers[i].name) == 0) {
            cipher = ciphers[i];
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv) {
    if (argc < 3 || !choose_cipher(argv[1])) {
        fprintf(stderr, "usage: %s aes-{128,256}-{gcm,ccm,gcm-siv,xts}|chacha20-poly1305 SIZE...\n",
                argv[0]);
        return USAGE;
    }
    pin_to_lowest_cpu();
    fill(key, sizeof key);
    fill(aad, sizeof aad);
    if (!set_key()) {
        fprintf(stderr, "the library lacks %s\n", cipher.name);
        return LACKING;
    }
    for (int i = 2; i < argc; i++) {
        char *end = NULL;
        const unsigned long size = strtoul(argv[i], &end, 10);
        if (end == argv[i] || *end != '\0' || size > MAX_SIZE) {
            fprintf(stderr, "a size must be a number from 0 to %d, not '%s'\n", MAX_SIZE, argv[i]);
            return USAGE;
        }
        measure(size);
    }
    return 0;
}

#endif
