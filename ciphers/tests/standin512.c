/* The shared kernel with four lanes, over portable stand-ins for the 512-bit instructions, so that
 * vaes512's control flow is tested on every machine. */
#include "harness.h"
#include "textbook.h"

#define LANES ((size_t)4)
#define KEY_LAG 0
#define PIN(value) ((void)(value))
#define OPERATION static __attribute__((noinline))

typedef union {
    uint8_t bytes[LANES][BLOCK];
    uint32_t words[LANES * 4];
    uint64_t halves[LANES][2];
} vec;

OPERATION vec vec_zero(void) {
    return (vec){0};
}

OPERATION vec vec_load_bytes(const uint8_t *from, size_t len) {
    vec v = {0};
    memcpy(&v, from, len);
    return v;
}

OPERATION void vec_store_bytes(uint8_t *to, vec v, size_t len) {
    memcpy(to, &v, len);
}

OPERATION vec vec_load_part(const uint8_t *from, size_t lanes) {
    return vec_load_bytes(from, lanes * BLOCK);
}

OPERATION void vec_store_part(uint8_t *to, vec v, size_t lanes) {
    vec_store_bytes(to, v, lanes * BLOCK);
}

OPERATION vec vec_load(const uint8_t *from) {
    return vec_load_part(from, LANES);
}

OPERATION void vec_store(uint8_t *to, vec v) {
    vec_store_part(to, v, LANES);
}

OPERATION vec vec_gather(const uint8_t *const *from, size_t offset) {
    vec v;
    for (size_t lane = 0; lane < LANES; lane++) {
        memcpy(v.bytes[lane], from[lane] + offset, BLOCK);
    }
    return v;
}

OPERATION void vec_scatter(uint8_t *const *to, size_t offset, vec v) {
    for (size_t lane = 0; lane < LANES; lane++) {
        memcpy(to[lane] + offset, v.bytes[lane], BLOCK);
    }
}

#define HAS_TRANSPOSE
OPERATION void vec_transpose(vec *v) {
    const vec rows[LANES] = {v[0], v[1], v[2], v[3]};
    for (size_t i = 0; i < LANES * LANES; i++) {
        memcpy(v[i / LANES].bytes[i % LANES], rows[i % LANES].bytes[i / LANES], BLOCK);
    }
}

OPERATION vec vec_broadcast(const uint8_t *from) {
    const uint8_t *const sources[LANES] = {from, from, from, from};
    return vec_gather(sources, 0);
}

OPERATION vec vec_prepend(vec before, vec v) {
    const uint8_t *const sources[LANES] = {before.bytes[3], v.bytes[0], v.bytes[1], v.bytes[2]};
    return vec_gather(sources, 0);
}

OPERATION vec vec_sum_lanes(vec v) {
    vec sum = {0};
    for (size_t i = 0; i < COUNT_OF(v.words); i++) {
        sum.words[i % 4] ^= v.words[i];
    }
    return sum;
}

OPERATION vec vec_xor(vec a, vec b) {
    for (size_t i = 0; i < COUNT_OF(a.words); i++) {
        a.words[i] ^= b.words[i];
    }
    return a;
}

OPERATION vec vec_and(vec a, vec b) {
    for (size_t i = 0; i < COUNT_OF(a.words); i++) {
        a.words[i] &= b.words[i];
    }
    return a;
}

OPERATION vec vec_add32(vec a, vec b) {
    for (size_t i = 0; i < COUNT_OF(a.words); i++) {
        a.words[i] += b.words[i];
    }
    return a;
}

OPERATION vec vec_shuffle(vec v, vec order) {
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t i = 0; i < BLOCK; i++) {
            order.bytes[lane][i] = v.bytes[lane][order.bytes[lane][i]];
        }
    }
    return order;
}

OPERATION vec vec_swap_halves(vec v) {
    vec swapped;
    for (size_t lane = 0; lane < LANES; lane++) {
        swapped.halves[lane][0] = v.halves[lane][1];
        swapped.halves[lane][1] = v.halves[lane][0];
    }
    return swapped;
}

OPERATION vec clmul_low(vec a, vec b) {
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t factor = b.halves[lane][0];
        uint64_t low = 0;
        uint64_t high = 0;
        for (uint64_t bits = a.halves[lane][0]; bits != 0; bits &= bits - 1) {
            int shift = __builtin_ctzll(bits);
            low ^= factor << shift;
            high ^= factor >> 1 >> (63 - shift);
        }
        a.halves[lane][0] = low;
        a.halves[lane][1] = high;
    }
    return a;
}

OPERATION vec clmul_high(vec a, vec b) {
    return clmul_low(vec_swap_halves(a), vec_swap_halves(b));
}

OPERATION vec aes_enter(vec x, vec key) {
    return vec_xor(x, key);
}

OPERATION vec aes_round(vec x, vec key, bool decrypt) {
    for (size_t lane = 0; lane < LANES; lane++) {
        textbook_round(x.bytes[lane], key.bytes[lane], decrypt, true);
    }
    return x;
}

OPERATION vec aes_leave(vec x, vec previous_key, vec key, bool decrypt) {
    (void)previous_key;
    for (size_t lane = 0; lane < LANES; lane++) {
        textbook_round(x.bytes[lane], key.bytes[lane], decrypt, false);
    }
    return x;
}

/* Inlining and unrolling would only slow the build. */
#undef INLINE
#define INLINE static inline
#undef UNROLL
#define UNROLL

#define EXPORT(name) standin_##name
#include "backends/kernel/kernel.h"

const aeslab_backend standin_backend = {
    .name = "vaes512-standin",
    .lanes = LANES,
    .serial = &aeslab_table_serial,
    .parallel = &standin_parallel,
    .hash = &standin_hash,
};
