/* Counter mode and the hash in one loop, so that the AES and multiplier units work at once. */
#ifndef AESLAB_KERNEL_STITCHED_H
#define AESLAB_KERNEL_STITCHED_H

#include "blocks.h"
#include "hash.h"

_Static_assert(VECTORS + 1 < MIN_FULL_ROUNDS, "each turn of the hash needs a round beside it");

/* One batch of counter mode. Gives `total` with the batch at `hashed` added. */
INLINE vec stitched_batch(job kind, cursor *at, const aeslab_hash_key *hash_key,
                          const uint8_t *hashed, vec total) {
    aeslab_hash_kind hash_kind = kind == CTR32_BE ? AESLAB_GHASH : AESLAB_POLYVAL;
    vec x[VECTORS];
    product batch = product_zero();
    begin_step(kind, at, x, VECTORS, LANES);
    EACH(turn, VECTORS) {
        one_round(kind, at->first_key + (turn + 1) * BLOCK, x, VECTORS);
        absorb_turn(hash_kind, hash_key, &batch, hashed, turn, total);
    }
    one_round(kind, at->first_key + (VECTORS + 1) * BLOCK, x, VECTORS);
    total = vec_sum_lanes(reduce(batch));
    PIN(total);
    middle_rounds(kind, at, VECTORS + 2, x, VECTORS);
    end_step(kind, at, x, VECTORS, LANES);
    return total;
}

INLINE void stitch(job kind, const aeslab_key *key, uint8_t *counter,
                   const aeslab_hash_key *hash_key, uint8_t *sum, const uint8_t *in, uint8_t *out,
                   const uint8_t *hashed, size_t batches) {
    cursor at = cursor_start(kind, key, counter, in, out);
    vec total = vec_load_part(sum, 1);
    for (; batches > 0; batches--, hashed += BATCH * BLOCK) {
        total = stitched_batch(kind, &at, hash_key, hashed, total);
    }
    cursor_save(kind, &at, counter);
    vec_store_part(sum, total, 1);
}

static void ctr32_be_ghash(const aeslab_key *key, uint8_t *counter, const aeslab_hash_key *hash_key,
                           uint8_t *sum, const uint8_t *in, uint8_t *out, const uint8_t *hashed,
                           size_t batches) {
    stitch(CTR32_BE, key, counter, hash_key, sum, in, out, hashed, batches);
}

static void ctr32_le_polyval(const aeslab_key *key, uint8_t *counter,
                             const aeslab_hash_key *hash_key, uint8_t *sum, const uint8_t *in,
                             uint8_t *out, const uint8_t *hashed, size_t batches) {
    stitch(CTR32_LE, key, counter, hash_key, sum, in, out, hashed, batches);
}

#endif
