/* The classic software AES: four 1 KiB tables for each direction. NOT constant-time. */
#include "backend.h"
#include "sbox.h"

/* Multiples in GF(2^8). */
#define TIMES2(s) (((s) << 1) ^ (((s) >> 7) * 0x11b))
#define TIMES4(s) (((s) << 2) ^ (((s) >> 6 & 1) * 0x11b) ^ (((s) >> 7) * 0x236))
#define TIMES8(s) TIMES2(TIMES4(s))
#define TIMES3(s) (TIMES2(s) ^ (s))
#define TIMES9(s) (TIMES8(s) ^ (s))
#define TIMES11(s) (TIMES9(s) ^ TIMES2(s))
#define TIMES13(s) (TIMES9(s) ^ TIMES4(s))
#define TIMES14(s) (TIMES8(s) ^ TIMES4(s) ^ TIMES2(s))

/* What a byte in row 0 to 3 adds to its column, after MixColumns or its inverse. */
#define COLUMN(a, b, c, d)                                                                         \
    (uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24,
#define MIX0(s) COLUMN(TIMES2(s), s, s, TIMES3(s))
#define MIX1(s) COLUMN(TIMES3(s), TIMES2(s), s, s)
#define MIX2(s) COLUMN(s, TIMES3(s), TIMES2(s), s)
#define MIX3(s) COLUMN(s, s, TIMES3(s), TIMES2(s))
#define UNMIX0(s) COLUMN(TIMES14(s), TIMES9(s), TIMES13(s), TIMES11(s))
#define UNMIX1(s) COLUMN(TIMES11(s), TIMES14(s), TIMES9(s), TIMES13(s))
#define UNMIX2(s) COLUMN(TIMES13(s), TIMES11(s), TIMES14(s), TIMES9(s))
#define UNMIX3(s) COLUMN(TIMES9(s), TIMES13(s), TIMES11(s), TIMES14(s))
#define BYTE(s) s,

/* Both are indexed by aeslab_direction. */
static const _Alignas(64) uint32_t tables[2][4][256] = {
    {{SBOX(MIX0)}, {SBOX(MIX1)}, {SBOX(MIX2)}, {SBOX(MIX3)}},
    {{INVERSE_SBOX(UNMIX0)},
     {INVERSE_SBOX(UNMIX1)},
     {INVERSE_SBOX(UNMIX2)},
     {INVERSE_SBOX(UNMIX3)}},
};
static const _Alignas(64) uint8_t sboxes[2][256] = {{SBOX(BYTE)}, {INVERSE_SBOX(BYTE)}};

typedef struct {
    uint32_t column[4];
} state;

INLINE state load_state(const uint8_t *bytes) {
    return (state){
        {load32_le(bytes), load32_le(bytes + 4), load32_le(bytes + 8), load32_le(bytes + 12)}};
}

INLINE void store_state(uint8_t *bytes, state s) {
    UNROLL for (size_t c = 0; c < 4; c++) {
        store32_le(bytes + 4 * c, s.column[c]);
    }
}

INLINE state xor_state(state a, state b) {
    UNROLL for (size_t c = 0; c < 4; c++) {
        a.column[c] ^= b.column[c];
    }
    return a;
}

/* x86 reads either byte of the low half of a "Q" register in one instruction. Left alone, the
 * compiler shifts for each byte and reorders the sums, which costs up to a tenth. */
#ifdef __x86_64__
#define HOLD(registers, value) __asm__("" : "+" #registers(value))
#else
#define HOLD(registers, value) ((void)0)
#endif

INLINE state one_round(state s, const uint8_t *round_key, aeslab_direction direction, bool last) {
    state next = load_state(round_key);
    UNROLL for (unsigned step = 0; step < 4; step++) {
        /* Decryption mirrors the order, so that its columns are ready as they are needed. */
        unsigned c = (direction == AESLAB_ENCRYPT ? step : 4 - step) % 4;
        size_t half = s.column[c];
        UNROLL for (unsigned row = 0; row < 4; row++) {
            unsigned shifted = (direction == AESLAB_ENCRYPT ? c - row : c + row) % 4;
            half >>= row == 2 ? 16 : 0;
            HOLD(Q, half);
            size_t byte = (row % 2 ? half >> 8 : half) & 0xff;
            next.column[shifted] ^=
                last ? (uint32_t)sboxes[direction][byte] << 8 * row : tables[direction][row][byte];
            HOLD(r, next.column[shifted]);
        }
    }
    return next;
}

INLINE state cipher(const aeslab_key *key, state s, aeslab_direction direction) {
    const uint8_t *round_key = key->round_keys[0];
    const uint8_t *last_key = key->round_keys[key->rounds];
    s = xor_state(s, load_state(round_key));
    for (round_key += BLOCK; round_key != last_key; round_key += BLOCK) {
        s = one_round(s, round_key, direction, false);
    }
    return one_round(s, last_key, direction, true);
}

INLINE uint32_t substitute_word(uint32_t word) {
    uint32_t result = 0;
    UNROLL for (unsigned shift = 0; shift < 32; shift += 8) {
        result |= (uint32_t)sboxes[AESLAB_ENCRYPT][(uint8_t)(word >> shift)] << shift;
    }
    return result;
}

/* Word i of the key schedule, from the words before it. */
INLINE uint32_t schedule_word(const uint8_t *words, size_t i, size_t key_words) {
    uint32_t word = load32_le(words + 4 * (i - 1));
    if (i % key_words == 0) {
        word = substitute_word(word >> 8 | word << 24) ^ round_constant((unsigned)(i / key_words));
    } else if (key_words == 8 && i % key_words == 4) {
        word = substitute_word(word);
    }
    return word ^ load32_le(words + 4 * (i - key_words));
}

static void advance_blocks(uint8_t *data, size_t blocks, const uint8_t *round_key, size_t round,
                           size_t rounds) {
    for (size_t i = 0; i < blocks; i++, data += BLOCK) {
        state s = load_state(data);
        if (round == 0) {
            s = xor_state(s, load_state(round_key));
        } else if (round < rounds) {
            s = one_round(s, round_key, AESLAB_ENCRYPT, false);
        } else {
            s = one_round(s, round_key, AESLAB_ENCRYPT, true);
        }
        store_state(data, s);
    }
}

INLINE void expand_sized(aeslab_key *key, const uint8_t *bytes, size_t key_len, uint8_t *data,
                         size_t blocks) {
    uint8_t *words = (uint8_t *)key->round_keys;
    size_t rounds = full_rounds(key_len);
    memcpy(words, bytes, key_len);
    UNROLL for (size_t round = 0; round <= rounds; round++) {
        UNROLL for (size_t column = 0; column < 4; column++) {
            size_t i = 4 * round + column;
            if (i >= key_len / 4) {
                store32_le(words + 4 * i, schedule_word(words, i, key_len / 4));
            }
        }
        if (blocks > 0) {
            advance_blocks(data, blocks, key->round_keys[round], round, rounds);
        }
    }
}

static void expand(aeslab_key *key, const uint8_t *bytes, uint8_t *data, size_t blocks) {
    if (key->key_len == 16) {
        expand_sized(key, bytes, 16, data, blocks);
    } else if (key->key_len == 24) {
        expand_sized(key, bytes, 24, data, blocks);
    } else {
        expand_sized(key, bytes, 32, data, blocks);
    }
}

/* The tables begin with the inverse S-box, which the S-box cancels. */
static uint32_t unmix_column(uint32_t column) {
    uint32_t result = 0;
    UNROLL for (unsigned row = 0; row < 4; row++) {
        uint8_t byte = (uint8_t)(column >> 8 * row);
        result ^= tables[AESLAB_DECRYPT][row][sboxes[AESLAB_ENCRYPT][byte]];
    }
    return result;
}

static void invert(aeslab_key *key) {
    for (unsigned low = 0, high = key->rounds; low < high; low++, high--) {
        state swapped = load_state(key->round_keys[low]);
        memcpy(key->round_keys[low], key->round_keys[high], BLOCK);
        store_state(key->round_keys[high], swapped);
    }
    for (unsigned round = 1; round < key->rounds; round++) {
        for (size_t offset = 0; offset < BLOCK; offset += 4) {
            uint8_t *column = key->round_keys[round] + offset;
            store32_le(column, unmix_column(load32_le(column)));
        }
    }
}

static void ecb_encrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t blocks) {
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        store_state(out, cipher(key, load_state(in), AESLAB_ENCRYPT));
    }
}

static void ecb_decrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t blocks) {
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        store_state(out, cipher(key, load_state(in), AESLAB_DECRYPT));
    }
}

static void cbc_encrypt(const aeslab_key *key, uint8_t *iv, const uint8_t *in, uint8_t *out,
                        size_t blocks) {
    state chain = load_state(iv);
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        chain = cipher(key, xor_state(chain, load_state(in)), AESLAB_ENCRYPT);
        store_state(out, chain);
    }
    store_state(iv, chain);
}

static void cbc_decrypt(const aeslab_key *key, uint8_t *iv, const uint8_t *in, uint8_t *out,
                        size_t blocks) {
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        state plain = xor_state(cipher(key, load_state(in), AESLAB_DECRYPT), load_state(iv));
        memcpy(iv, in, BLOCK);
        store_state(out, plain);
    }
}

static void ctr32_be(const aeslab_key *key, uint8_t *counter, const uint8_t *in, uint8_t *out,
                     size_t blocks) {
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        state block = load_state(counter);
        store32_be(counter + 12, load32_be(counter + 12) + 1);
        store_state(out, xor_state(cipher(key, block, AESLAB_ENCRYPT), load_state(in)));
    }
}

static void ctr32_le(const aeslab_key *key, uint8_t *counter, const uint8_t *in, uint8_t *out,
                     size_t blocks) {
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        state block = load_state(counter);
        store32_le(counter, load32_le(counter) + 1);
        store_state(out, xor_state(cipher(key, block, AESLAB_ENCRYPT), load_state(in)));
    }
}

const serial_ops aeslab_table_serial = {expand, invert, cbc_encrypt};

const parallel_ops aeslab_table_parallel = {
    .ecb_encrypt = ecb_encrypt,
    .ecb_decrypt = ecb_decrypt,
    .cbc_decrypt = cbc_decrypt,
    .ctr32_be = ctr32_be,
    .ctr32_le = ctr32_le,
    .lanes = 1,
    .batch = 1,
};
