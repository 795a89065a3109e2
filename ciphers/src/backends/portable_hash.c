/* POLYVAL from integer multiplications: constant-time wherever those are. */
#include "backend.h"

typedef struct {
    uint64_t low, high;
} wide;

/* With only every fourth bit kept, a sum of up to eight products cannot carry into the next kept
 * bit, so an integer product holds the carry-less one. */
INLINE uint64_t multiply32(uint32_t a, uint32_t b) {
    const uint32_t every_fourth = 0x11111111;
    uint64_t product = 0;
    UNROLL for (unsigned phase = 0; phase < 4; phase++) {
        uint64_t sum = 0;
        UNROLL for (unsigned i = 0; i < 4; i++) {
            sum ^= (uint64_t)(a & every_fourth << i) * (b & every_fourth << (phase - i) % 4);
        }
        product |= sum & UINT64_C(0x1111111111111111) << phase;
    }
    return product;
}

static wide multiply64(uint64_t a, uint64_t b) {
    uint64_t low = multiply32((uint32_t)a, (uint32_t)b);
    uint64_t high = multiply32((uint32_t)(a >> 32), (uint32_t)(b >> 32));
    uint64_t middle = multiply32((uint32_t)(a ^ a >> 32), (uint32_t)(b ^ b >> 32)) ^ low ^ high;
    return (wide){low ^ middle << 32, high ^ middle >> 32};
}

/* Montgomery step: divides by x^64, modulo x^128 + x^127 + x^126 + x^121 + 1. */
INLINE wide divide_by_x64(wide value) {
    uint64_t low = value.low;
    return (wide){value.high ^ low << 63 ^ low << 62 ^ low << 57,
                  low ^ low >> 1 ^ low >> 2 ^ low >> 7};
}

INLINE wide add(wide a, wide b) {
    return (wide){a.low ^ b.low, a.high ^ b.high};
}

INLINE wide field_multiply(wide a, wide b) {
    wide low = multiply64(a.low, b.low);
    wide high = multiply64(a.high, b.high);
    wide middle = add(multiply64(a.low ^ a.high, b.low ^ b.high), add(low, high));
    return add(high, divide_by_x64(add(middle, divide_by_x64(low))));
}

INLINE wide load_wide(const uint8_t *bytes) {
    return (wide){load64_le(bytes), load64_le(bytes + 8)};
}

static void prepare(aeslab_hash_key *key, const uint8_t *h, size_t max_blocks) {
    (void)max_blocks;
    memcpy(key->powers[0], h, BLOCK);
}

static void update(const aeslab_hash_key *key, uint8_t *sum, const uint8_t *data, size_t blocks) {
    wide h = load_wide(key->powers[0]);
    wide total = load_wide(sum);
    for (; blocks > 0; blocks--, data += BLOCK) {
        wide block = key->kind == AESLAB_GHASH ? (wide){load64_be(data + 8), load64_be(data)}
                                               : load_wide(data);
        total = field_multiply(add(total, block), h);
    }
    store_halves(sum, total.low, total.high);
}

const hash_ops aeslab_portable_hash = {.prepare = prepare, .update = update};
