/* POLYVAL and GHASH: Karatsuba products with powers of the key, and one reduction for a batch.
 * key->powers ends with H^3, H^2, H; key->folded has the XOR of each power's halves. */
#ifndef AESLAB_KERNEL_HASH_H
#define AESLAB_KERNEL_HASH_H

#include "common.h"

_Static_assert(BATCH <= AESLAB_HASH_POWERS, "a batch needs one power for each block");

/* GCM's last batch has associated data before it and the lengths after it. */
#define GHASH_POWERS (BATCH < AESLAB_HASH_POWERS ? BATCH + 2 : BATCH)

typedef struct {
    vec low, middle, high;
} product;

INLINE product product_zero(void) {
    return (product){vec_zero(), vec_zero(), vec_zero()};
}

INLINE void pin_product(product *p) {
    PIN(p->low);
    PIN(p->middle);
    PIN(p->high);
}

INLINE vec fold(vec v) {
    return vec_xor(v, vec_swap_halves(v));
}

INLINE void multiply_add(product *sum, vec x, vec power, vec folded) {
    sum->low = vec_xor(sum->low, clmul_low(x, power));
    sum->high = vec_xor(sum->high, clmul_high(x, power));
    sum->middle = vec_xor(sum->middle, clmul_low(fold(x), folded));
}

/* Montgomery step: divides by x^64, modulo x^128 + x^127 + x^126 + x^121 + 1. */
INLINE vec divide_by_x64(vec v) {
    static const uint64_t polynomial[2] = {UINT64_C(0xc200000000000000)};
    return vec_xor(vec_swap_halves(v), clmul_low(v, vec_broadcast((const uint8_t *)polynomial)));
}

INLINE vec reduce(product p) {
    vec middle = vec_xor(p.middle, vec_xor(p.low, p.high));
    return vec_xor(p.high, divide_by_x64(vec_xor(middle, divide_by_x64(p.low))));
}

INLINE vec field_multiply(vec a, vec b) {
    product p = product_zero();
    multiply_add(&p, a, b, fold(b));
    return reduce(p);
}

/* Multiplies the first `count` powers by the highest of those `known`. */
INLINE void add_powers(aeslab_hash_key *key, size_t known, size_t count) {
    enum { END = AESLAB_HASH_POWERS };
    size_t lanes = min_size(count, LANES);
    vec highest = vec_broadcast(key->powers[END - known]);
    for (size_t i = END - count; i < END; i += lanes) {
        vec power = field_multiply(vec_load_part(key->powers[i], lanes), highest);
        vec_store_part(key->powers[i - known], power, lanes);
        vec_store_part(key->folded[i - known], fold(power), lanes);
    }
}

static void hash_prepare(aeslab_hash_key *key, const uint8_t *h, size_t max_blocks) {
    vec first = vec_load_part(h, 1);
    vec_store_part(key->powers[AESLAB_HASH_POWERS - 1], first, 1);
    vec_store_part(key->folded[AESLAB_HASH_POWERS - 1], fold(first), 1);
    UNROLL for (size_t doublings = 0; doublings < 5; doublings++) {
        size_t known = (size_t)1 << doublings;
        if (known >= BATCH || known >= max_blocks) {
            break;
        }
        add_powers(key, known, known);
    }
    if (GHASH_POWERS > BATCH && key->kind == AESLAB_GHASH && max_blocks > BATCH) {
        add_powers(key, BATCH, GHASH_POWERS - BATCH);
    }
}

/* Adds `lanes` blocks, XORed with `carried`, that stand `remaining` blocks from their run's end. */
INLINE void absorb(aeslab_hash_kind kind, const aeslab_hash_key *key, product *sum,
                   const uint8_t *data, size_t remaining, size_t lanes, vec carried) {
    size_t power = AESLAB_HASH_POWERS - remaining;
    vec x = vec_load_part(data, lanes);
    x = vec_xor(kind == AESLAB_GHASH ? vec_reverse(x) : x, carried);
    vec h = vec_load_part(key->powers[power], lanes);
    PIN(x); /* or each multiplication loads its operands again */
    PIN(h);
    multiply_add(sum, x, h, vec_load_part(key->folded[power], lanes));
}

/* Turn 0 to VECTORS - 1 of a batch. The first vector waits for the last batch's sum: it goes last.
 */
INLINE void absorb_turn(aeslab_hash_kind kind, const aeslab_hash_key *key, product *sum,
                        const uint8_t *batch, size_t turn, vec carried) {
    size_t i = (turn + 1) % VECTORS;
    absorb(kind, key, sum, batch + i * VEC_BYTES, BATCH - i * LANES, LANES,
           i == 0 ? carried : vec_zero());
    if (turn % 2 == 0) { /* leaves pairs of terms free to become one three-way XOR */
        pin_product(sum);
    }
}

/* Adds `blocks`, which `after` others will follow before the reduction. */
INLINE void absorb_run(aeslab_hash_kind kind, const aeslab_hash_key *key, product *sum,
                       const uint8_t *data, size_t blocks, size_t after, vec carried) {
    for (; blocks >= LANES; blocks -= LANES, data += VEC_BYTES) {
        absorb(kind, key, sum, data, blocks + after, LANES, carried);
        carried = vec_zero();
    }
    for (; blocks > 0; blocks--, data += BLOCK) {
        absorb(kind, key, sum, data, blocks + after, 1, carried);
        carried = vec_zero();
    }
}

INLINE vec hash_batch(aeslab_hash_kind kind, const aeslab_hash_key *key, const uint8_t *data,
                      vec total) {
    product batch = product_zero();
    __asm__("" : "+r"(key)); /* powers hoisted out of a loop would only be spilled */
    EACH(turn, VECTORS) {
        absorb_turn(kind, key, &batch, data, turn, total);
    }
    return vec_sum_lanes(reduce(batch));
}

INLINE void hash_blocks(aeslab_hash_kind kind, const aeslab_hash_key *key, uint8_t *sum,
                        const uint8_t *data, size_t blocks) {
    vec total = vec_load_part(sum, 1);
    for (; blocks >= BATCH; blocks -= BATCH, data += BATCH * BLOCK) {
        total = hash_batch(kind, key, data, total);
    }
    if (blocks > 0) {
        product tail = product_zero();
        absorb_run(kind, key, &tail, data, blocks, 0, total);
        total = vec_sum_lanes(reduce(tail));
    }
    vec_store_part(sum, total, 1);
}

static void hash_update(const aeslab_hash_key *key, uint8_t *sum, const uint8_t *data,
                        size_t blocks) {
    if (key->kind == AESLAB_GHASH) {
        hash_blocks(AESLAB_GHASH, key, sum, data, blocks);
    } else {
        hash_blocks(AESLAB_POLYVAL, key, sum, data, blocks);
    }
}

#endif
