/* A whole GCM message in one call. Its last batch, which for a short message is the only one, has
 * the tag's mask beside it in AES, and shares one reduction with the lengths and what came before.
 */
#ifndef AESLAB_KERNEL_GCM_H
#define AESLAB_KERNEL_GCM_H

#include "stitched.h"

_Static_assert(VECTORS == 8, "the last batch has a case for each number of vectors");
_Static_assert(offsetof(aeslab_gcm_key, hash.folded) + (AESLAB_HASH_POWERS + LANES) * BLOCK <=
                   sizeof(aeslab_gcm_key),
               "a part-full vector reads past the last power, and multiplies that by zero");

#define BATCH_BYTES (BATCH * BLOCK)

INLINE size_t blocks_in(size_t len) {
    return (len + BLOCK - 1) / BLOCK;
}

INLINE vec vec_keep_bytes(vec v, size_t len) {
    enum { MOST = 64 };
    static const _Alignas(MOST) int64_t ones_then_zeros[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return vec_and(v, vec_load((const uint8_t *)ones_then_zeros + MOST - len));
}

/* The first lane of `text` stands `remaining` blocks from the end of what is hashed. */
INLINE void absorb_text(const aeslab_hash_key *key, product *sum, vec text, size_t remaining) {
    size_t power = AESLAB_HASH_POWERS - remaining;
    vec x = vec_reverse(text);
    vec h = vec_load(key->powers[power]);
    PIN(x);
    PIN(h);
    multiply_add(sum, x, h, vec_load(key->folded[power]));
}

/* The last `len` bytes, which take `count` vectors. Adds their ciphertext to `sum`, and gives the
 * encryption of `first_counter`. */
INLINE vec last_batch(bool opens, const aeslab_hash_key *key, cursor *at, product *sum,
                      const uint8_t *first_counter, size_t remaining, size_t len, size_t count) {
    const size_t last = count - 1;
    const size_t last_len = len - last * VEC_BYTES;
    vec x[VECTORS + 1];
    vec last_text = vec_load_bytes(at->in + last * VEC_BYTES, last_len);
    begin_step(CTR32_BE, at, x, count, LANES);
    x[count] = aes_enter(vec_broadcast(first_counter), vec_broadcast(at->first_key));
    EACH(i, MIN_FULL_ROUNDS - 1) {
        one_round(CTR32_BE, at->first_key + (i + 1) * BLOCK, x, count + 1);
        if (opens && i < count) {
            vec text = i == last ? last_text : vec_load(at->in + i * VEC_BYTES);
            absorb_text(key, sum, text, remaining - i * LANES);
            pin_product(sum);
        }
    }
    middle_rounds(CTR32_BE, at, MIN_FULL_ROUNDS, x, count + 1);
    vec previous_key = vec_broadcast(at->last_key - BLOCK);
    vec last_key = vec_broadcast(at->last_key);
    EACH(i, count) {
        vec text = i == last ? last_text : vec_load(at->in + i * VEC_BYTES);
        x[i] = aes_leave(x[i], previous_key, vec_xor(last_key, text), false);
        if (i < last) {
            vec_store(at->out + i * VEC_BYTES, x[i]);
        }
    }
    vec mask = aes_leave(x[count], previous_key, last_key, false);
    vec_store_bytes(at->out + last * VEC_BYTES, x[last], last_len);
    if (!opens) {
        x[last] = vec_keep_bytes(x[last], last_len);
        EACH(i, count) {
            absorb_text(key, sum, x[i], remaining - i * LANES);
            pin_product(sum);
        }
    }
    return mask;
}

/* The same for a message without text, whose buffers may be null. */
INLINE vec empty_batch(const cursor *at, const uint8_t *first_counter) {
    vec x = aes_enter(vec_broadcast(first_counter), vec_broadcast(at->first_key));
    middle_rounds(CTR32_BE, at, 1, &x, 1);
    return aes_leave(x, vec_broadcast(at->last_key - BLOCK), vec_broadcast(at->last_key), false);
}

/* Adds the broadcast `lengths` as the last block, and `before` as the one `remaining` from the end.
 */
INLINE void absorb_ends(const aeslab_hash_key *key, product *sum, vec before, size_t remaining,
                        vec lengths) {
    enum { LAST = AESLAB_HASH_POWERS - 1 };
    vec h = vec_broadcast(key->powers[LAST]);
    vec folded = vec_broadcast(key->folded[LAST]);
    vec h_before = vec_load_part(key->powers[AESLAB_HASH_POWERS - remaining], 1);
    vec folded_before = vec_load_part(key->folded[AESLAB_HASH_POWERS - remaining], 1);
    if (LANES == 1) {
        multiply_add(sum, before, h_before, folded_before);
    }
    multiply_add(sum, vec_prepend(lengths, before), vec_prepend(h, h_before),
                 vec_prepend(folded, folded_before));
}

/* Hashes one more block, which is already XORed into the first lane of `total`. */
INLINE vec times_h(const aeslab_hash_key *key, vec total) {
    product p = product_zero();
    multiply_add(&p, total, vec_load_part(key->powers[AESLAB_HASH_POWERS - 1], 1),
                 vec_load_part(key->folded[AESLAB_HASH_POWERS - 1], 1));
    return reduce(p);
}

/* Every batch but the last. Gives the hash so far, which in sealing lacks one of them. */
INLINE vec whole_batches(bool opens, const aeslab_hash_key *key, cursor *at, vec total,
                         size_t batches) {
    if (!opens) { /* output can be hashed only once it exists, so the hash runs one batch behind */
        step(CTR32_BE, at, VECTORS, LANES);
        batches--;
    }
    for (; batches > 0; batches--) {
        __asm__("" : "+r"(key));
        total = stitched_batch(CTR32_BE, at, key, opens ? at->in : at->out - BATCH_BYTES, total);
    }
    return total;
}

INLINE void gcm_message(bool opens, const aeslab_gcm_key *gcm_key, const uint8_t *first_counter,
                        const message *m, uint8_t *tag) {
    const aeslab_hash_key *key = &gcm_key->hash;
    const size_t batches = m->len > BATCH_BYTES ? (m->len - 1) / BATCH_BYTES : 0;
    const size_t len = m->len - batches * BATCH_BYTES;
    /* Four lanes can use up the powers on text, which leaves the lengths a reduction of their own.
     */
    const bool has_room = BATCH < GHASH_POWERS || blocks_in(len) + 2 <= GHASH_POWERS;
    const size_t remaining = blocks_in(len) + has_room;

    /* All but the last block of the associated data, which may be part full. */
    const size_t leading = m->aad_len > BLOCK ? (m->aad_len - 1) / BLOCK : 0;
    const bool in_one_reduction = batches == 0 && leading + remaining < GHASH_POWERS && has_room;
    vec before = vec_zero();
    if (m->aad_len > 0) {
        before =
            vec_reverse(vec_load_bytes(m->aad + leading * BLOCK, m->aad_len - leading * BLOCK));
    }
    if (!in_one_reduction && m->aad_len > 0) {
        if (leading > 0) {
            uint8_t hashed[BLOCK] = {0};
            hash_update(key, hashed, m->aad, leading);
            before = vec_xor(before, vec_load_part(hashed, 1));
            wipe(hashed, sizeof hashed);
        }
        before = times_h(key, before);
    }

    cursor at = cursor_start(CTR32_BE, &gcm_key->cipher, first_counter, m->in, m->out);
    at.chain = vec_add32(at.chain, vec_broadcast((const uint8_t *)small_numbers[1]));
    if (batches > 0) {
        before = whole_batches(opens, key, &at, before, batches);
    }

    product sum = product_zero();
    if (in_one_reduction && leading > 0) { /* before `out`, which may hold it, is written */
        absorb_run(AESLAB_GHASH, key, &sum, m->aad, leading, remaining + 1, vec_zero());
    }
    vec mask;
    switch ((len + VEC_BYTES - 1) / VEC_BYTES) {
#define LAST_BATCH(count) last_batch(opens, key, &at, &sum, first_counter, remaining, len, count)
    /* clang-format off */
    case 0: mask = empty_batch(&at, first_counter); break;
    case 1: mask = LAST_BATCH(1); break;
    case 2: mask = LAST_BATCH(2); break;
    case 3: mask = LAST_BATCH(3); break;
    case 4: mask = LAST_BATCH(4); break;
    case 5: mask = LAST_BATCH(5); break;
    case 6: mask = LAST_BATCH(6); break;
    case 7: mask = LAST_BATCH(7); break;
    default: mask = LAST_BATCH(8); break;
        /* clang-format on */
#undef LAST_BATCH
    }
    if (!opens && batches > 0) {
        before = hash_batch(AESLAB_GHASH, key, at.out - BATCH_BYTES, before);
    }
    uint8_t lengths[BLOCK];
    store_halves(lengths, (uint64_t)m->len * 8, (uint64_t)m->aad_len * 8);
    absorb_ends(key, &sum, before, remaining + in_one_reduction,
                has_room ? vec_broadcast(lengths) : vec_zero());
    vec total = vec_sum_lanes(reduce(sum));
    if (!has_room) {
        total = times_h(key, vec_xor(total, vec_load_part(lengths, 1)));
    }
    vec_store_part(tag, vec_xor(vec_reverse(total), mask), 1);
}

static void gcm_seal(const aeslab_gcm_key *key, const uint8_t *first_counter, const message *m,
                     uint8_t *tag) {
    gcm_message(false, key, first_counter, m, tag);
}

static void gcm_open(const aeslab_gcm_key *key, const uint8_t *first_counter, const message *m,
                     uint8_t *tag) {
    gcm_message(true, key, first_counter, m, tag);
}

#endif
