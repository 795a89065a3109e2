/* Counter mode with a hash beside it: the body of both GCM and GCM-SIV. */
#include "modes.h"

typedef struct {
    const aeslab_key *key;
    aeslab_ctr *ctr;
    const aeslab_hash_key *hash_key;
    aeslab_hash *hash;
    chained_function *crypt_blocks;
    hashed_side side;
} hashed_run;

INLINE void in_two_passes(const hashed_run *m, const uint8_t *in, uint8_t *out, size_t len) {
    if (len == 0) {
        return;
    }
    if (m->side == HASH_INPUT) {
        aeslab_hash_update(m->hash_key, m->hash, in, len);
    }
    ctr_update(m->crypt_blocks, m->key, m->ctr, in, out, len);
    if (m->side == HASH_OUTPUT) {
        aeslab_hash_update(m->hash_key, m->hash, out, len);
    }
}

INLINE void in_one_pass(const hashed_run *m, stitched_function *stitched, const uint8_t *in,
                        uint8_t *out, size_t batches) {
    uint8_t *counter = m->ctr->counter;
    uint8_t *sum = m->hash->sum;
    if (m->side == HASH_INPUT) {
        stitched(m->key, counter, m->hash_key, sum, in, out, in, batches);
        return;
    }
    /* Output can be hashed only once it exists, so the hash runs one batch behind. */
    size_t batch = m->key->backend->parallel->batch;
    size_t lag = batch * BLOCK;
    m->crypt_blocks(m->key, counter, in, out, batch);
    stitched(m->key, counter, m->hash_key, sum, in + lag, out + lag, out, batches - 1);
    m->hash_key->ops->update(m->hash_key, sum, out + (batches - 1) * lag, batch);
}

void aeslab_crypt_and_hash(const aeslab_key *key, aeslab_ctr *ctr, const aeslab_hash_key *hash_key,
                           aeslab_hash *hash, hashed_side side, const uint8_t *in, uint8_t *out,
                           size_t len) {
    const parallel_ops *ops = key->backend->parallel;
    bool gcm = hash_key->kind == AESLAB_GHASH;
    const hashed_run m = {key, ctr, hash_key, hash, gcm ? ops->ctr32_be : ops->ctr32_le, side};
    stitched_function *stitched =
        gcm ? hash_key->ops->ctr32_be_ghash : hash_key->ops->ctr32_le_polyval;
    size_t batch_len = ops->batch * BLOCK;
    size_t head = ctr->unused;
    if (stitched == NULL || key->rounds < MIN_FULL_ROUNDS || len < head + 2 * batch_len) {
        in_two_passes(&m, in, out, len);
        return;
    }
    size_t batches = (len - head) / batch_len;
    size_t tail = head + batches * batch_len;
    in_two_passes(&m, in, out, head);
    in_one_pass(&m, stitched, in + head, out + head, batches);
    in_two_passes(&m, in + tail, out + tail, len - tail);
}
