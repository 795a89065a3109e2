/* Bare instructions, whose timing gives this CPU's bounds. */
#ifndef AESLAB_KERNEL_PROBES_H
#define AESLAB_KERNEL_PROBES_H

#include "common.h"

/* More chains than any CPU needs to fill its units, and few enough for 16 registers. */
enum { PROBE_CHAINS = 12 };

INLINE void probe(size_t chains, bool multiply, uint64_t iterations) {
    /* Loaded, as real round keys are. With a key that an XOR made, Ice Lake takes twice as long. */
    static const uint8_t key_bytes[BLOCK] = {1};
    const uint8_t *source = key_bytes;
    __asm__ volatile("" : "+r"(source));
    vec key = vec_broadcast(source);
    vec x[PROBE_CHAINS];
    PIN(key);
    EACH(i, chains) {
        x[i] = key;
        PIN(x[i]);
    }
    for (; iterations > 0; iterations--) {
        EACH(pass, PROBE_LENGTH / PROBE_CHAINS) {
            EACH(i, PROBE_CHAINS) {
                vec *link = &x[i % chains];
                *link = multiply ? clmul_low(*link, key) : aes_round(*link, key, false);
                PIN(*link);
            }
        }
    }
}

static void probe_aes_latency(uint64_t iterations) {
    probe(1, false, iterations);
}

static void probe_aes_throughput(uint64_t iterations) {
    probe(PROBE_CHAINS, false, iterations);
}

static void probe_clmul_throughput(uint64_t iterations) {
    probe(PROBE_CHAINS, true, iterations);
}

#endif
