/* The key schedule and CBC encryption, for one-lane adapters. Beyond kernel.h they define:
 *
 *   vec_low_halves(a, b)      the low half of a, then the low half of b
 *   vec_prefix_xor(v)         each 32-bit word XORed with all below it
 *   aes_substitute(v, rcon)   SubBytes of four equal words, each XORed with rcon
 *   aes_unmix(v)              InvMixColumns
 *   aes_last_round(x, key)    if KEY_LAG: the last round, short of its final XOR
 */
#include "common.h"

/* Word `index` of v in all four places, after RotWord if `rotation` is 1. */
INLINE vec spread_word(vec v, unsigned index, unsigned rotation) {
    uint32_t order = (rotation ? 0x00030201 : 0x03020100) + index * 0x04040404;
    const uint32_t orders[4] = {order, order, order, order};
    return vec_shuffle(v, vec_load((const uint8_t *)orders));
}

/* The last key_len bytes of the schedule: four words, then the other two or four. */
typedef struct {
    vec head, tail;
} window;

INLINE vec next_head(vec head, vec source, unsigned last_word, unsigned step) {
    vec word = aes_substitute(spread_word(source, last_word, 1), round_constant(step));
    vec sums = vec_prefix_xor(head);
    PIN(sums);
    return vec_xor(sums, word);
}

/* Six words a step, so three round keys come from two steps. */
INLINE vec next_key_192(window *w, unsigned round) {
    if (round % 3 == 2) {
        return vec_low_halves(vec_swap_halves(w->head), w->tail);
    }
    vec old_tail = w->tail;
    w->head = next_head(w->head, w->tail, 1, (2 * round + 1) / 3);
    w->tail = vec_xor(vec_prefix_xor(w->tail), spread_word(w->head, 3, 0));
    return round % 3 == 0 ? w->head : vec_low_halves(old_tail, w->head);
}

INLINE vec next_key_256(window *w, unsigned round) {
    if (round % 2 == 0) {
        w->head = next_head(w->head, w->tail, 3, round / 2);
        return w->head;
    }
    if (round > 1) {
        vec sums = vec_prefix_xor(w->tail);
        PIN(sums);
        w->tail = vec_xor(sums, aes_substitute(spread_word(w->head, 3, 0), 0));
    }
    return w->tail;
}

INLINE vec next_key(window *w, unsigned round, size_t key_len) {
    if (key_len == 16) {
        w->head = next_head(w->head, w->head, 3, round);
        return w->head;
    }
    return key_len == 24 ? next_key_192(w, round) : next_key_256(w, round);
}

INLINE void expand_sized(aeslab_key *key, const uint8_t *bytes, size_t key_len, uint8_t *data,
                         size_t blocks) {
    vec end = vec_load(bytes + key_len - BLOCK);
    window w = {vec_load(bytes), key_len == 24 ? vec_swap_halves(end) : end};
    vec previous = w.head;
    vec x[FIRST_BLOCKS];
    vec_store(key->round_keys[0], previous);
    EACH(i, blocks) {
        x[i] = aes_enter(vec_load(data + i * BLOCK), previous);
    }
    UNROLL for (unsigned round = 1; round <= full_rounds(key_len); round++) {
        vec current = next_key(&w, round, key_len);
        vec_store(key->round_keys[round], current);
        EACH(i, blocks) {
            if (round < full_rounds(key_len)) {
                x[i] = aes_round(x[i], KEY_LAG ? previous : current, false);
            } else {
                vec_store(data + i * BLOCK, aes_leave(x[i], previous, current, false));
            }
        }
        previous = current;
    }
}

INLINE void expand_beside(aeslab_key *key, const uint8_t *bytes, uint8_t *data, size_t blocks) {
    if (key->key_len == 16) {
        expand_sized(key, bytes, 16, data, blocks);
    } else if (key->key_len == 24) {
        expand_sized(key, bytes, 24, data, blocks);
    } else {
        expand_sized(key, bytes, 32, data, blocks);
    }
}

static void expand(aeslab_key *key, const uint8_t *bytes, uint8_t *data, size_t blocks) {
    if (blocks == 0) {
        expand_beside(key, bytes, data, 0);
    } else if (blocks == 1) {
        expand_beside(key, bytes, data, 1);
    } else {
        expand_beside(key, bytes, data, FIRST_BLOCKS);
    }
}

static void invert(aeslab_key *key) {
    unsigned rounds = key->rounds;
    for (unsigned low = 0; 2 * low <= rounds; low++) {
        vec early = vec_load(key->round_keys[low]);
        vec late = vec_load(key->round_keys[rounds - low]);
        vec_store(key->round_keys[low], low == 0 ? late : aes_unmix(late));
        vec_store(key->round_keys[rounds - low], low == 0 ? early : aes_unmix(early));
    }
}

/* The chain from block to block holds AES instructions only: every XOR is folded into a key. */
INLINE void cbc_chain(const aeslab_key *key, size_t rounds, uint8_t *iv, const uint8_t *in,
                      uint8_t *out, size_t blocks) {
#if KEY_LAG
    vec keys[AESLAB_MAX_ROUNDS + 1]; /* in registers: an in-order core would wait for each load */
    EACH(round, rounds + 1) {
        keys[round] = vec_load(key->round_keys[round]);
    }
    vec both_ends = vec_xor(keys[0], keys[rounds]);
    vec x = vec_xor(vec_load(iv), keys[rounds]);
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        vec round_key = vec_xor(vec_load(in), both_ends);
        EACH(round, rounds - 1) {
            x = aes_round(x, round_key, false);
            round_key = keys[round + 1];
        }
        x = aes_last_round(x, round_key);
        vec_store(out, vec_xor(x, keys[rounds]));
    }
    vec_store(iv, vec_xor(x, keys[rounds]));
#else
    const vec *keys = (const vec *)key->round_keys;
    vec both_ends = vec_xor(keys[0], keys[rounds]);
    vec whitened = aes_enter(vec_load(in), keys[0]);
    PIN(whitened);
    vec x = vec_xor(whitened, vec_load(iv));
    for (;; out += BLOCK) {
        EACH(round, rounds - 1) {
            x = aes_round(x, keys[round + 1], false);
        }
        if (--blocks == 0) {
            break;
        }
        in += BLOCK;
        vec folded = vec_xor(vec_load(in), both_ends);
        x = aes_leave(x, keys[rounds - 1], folded, false);
        vec_store(out, vec_xor(x, vec_xor(folded, keys[rounds])));
    }
    x = aes_leave(x, keys[rounds - 1], keys[rounds], false);
    vec_store(out, x);
    vec_store(iv, x);
#endif
}

INLINE void cbc_reduced(const aeslab_key *key, uint8_t *iv, const uint8_t *in, uint8_t *out,
                        size_t blocks) {
    const vec *keys = (const vec *)key->round_keys;
    size_t rounds = key->rounds;
    vec x = vec_load(iv);
    for (; blocks > 0; blocks--, in += BLOCK, out += BLOCK) {
        x = aes_enter(vec_xor(x, vec_load(in)), keys[0]);
        for (size_t round = 1; round < rounds; round++) {
            x = aes_round(x, keys[round - KEY_LAG], false);
            PIN(x);
        }
        x = aes_leave(x, keys[rounds - 1], keys[rounds], false);
        vec_store(out, x);
    }
    vec_store(iv, x);
}

static void cbc_encrypt(const aeslab_key *key, uint8_t *iv, const uint8_t *in, uint8_t *out,
                        size_t blocks) {
    if (key->rounds == 14) {
        cbc_chain(key, 14, iv, in, out, blocks);
    } else if (key->rounds == 12) {
        cbc_chain(key, 12, iv, in, out, blocks);
    } else if (key->rounds == 10) {
        cbc_chain(key, 10, iv, in, out, blocks);
    } else {
        cbc_reduced(key, iv, in, out, blocks);
    }
}

const serial_ops EXPORT(serial) = {expand, invert, cbc_encrypt};
