/* Multi-buffer CBC encryption: one stream in each lane, each with its own round keys. */
#ifndef AESLAB_KERNEL_STREAMS_H
#define AESLAB_KERNEL_STREAMS_H

#include "common.h"

_Static_assert(BATCH <= MAX_STREAMS, "the mode must be able to fill every lane");

typedef struct {
    const uint8_t *key[BATCH];
    const uint8_t *in[BATCH];
    uint8_t *out[BATCH];
    uint8_t *iv[BATCH];
} lane_buffers;

/* Gives the next round's keys. */
INLINE const vec *round_of_lanes(const vec *keys, vec *x, size_t count) {
    EACH(i, count) {
        x[i] = aes_round(x[i], (keys - KEY_LAG * count)[i], false);
        PIN(x[i]);
    }
    return keys + count;
}

INLINE void middle_rounds_of_lanes(const vec *schedule, size_t rounds, vec *x, size_t count) {
    const vec *keys = schedule + count;
    bool is_bound_by_latency = count < VECTORS && count * LANES < 16;
    if (!is_bound_by_latency && rounds >= MIN_FULL_ROUNDS) {
        EACH(round, MIN_FULL_ROUNDS - 1) {
            keys = round_of_lanes(keys, x, count);
        }
    }
    while (keys != schedule + rounds * count) {
        keys = round_of_lanes(keys, x, count);
    }
}

/* Loading each output pointer between two stores chains the stores one to another. Loading them in
 * groups makes 16 streams 9% faster on Zen 3. */
#define POINTERS_AHEAD ((size_t)8)

INLINE void fetch_ahead(uint8_t **held, uint8_t *const *pointers, size_t lane, size_t group) {
    if (lane % group != 0) {
        return;
    }
    EACH(i, group) {
        held[lane + i] = pointers[lane + i];
        __asm__ volatile("" : "+r"(held[lane + i]));
    }
}

#ifdef HAS_TRANSPOSE
/* Takes a whole vector from each stream at a time, in a quarter of the loads and stores that
 * gathering four lanes needs. Gives the number of blocks done. */
INLINE size_t encrypt_tiles(const lane_buffers *lane, const vec *schedule, size_t count,
                            size_t rounds, size_t blocks) {
    const vec *last = schedule + rounds * count;
    vec x[VECTORS];
    EACH(i, count) {
        x[i] = vec_gather((const uint8_t *const *)lane->iv + i * LANES, 0);
    }
    for (size_t offset = 0; offset + VEC_BYTES <= blocks * BLOCK; offset += VEC_BYTES) {
        __asm__ volatile("" : "+r"(lane), "+r"(schedule));
        vec tile[VECTORS][LANES];
        EACH(i, count) {
            EACH(j, LANES) {
                tile[i][j] = vec_load(lane->in[i * LANES + j] + offset);
            }
            vec_transpose(tile[i]);
        }
        EACH(j, LANES) {
            EACH(i, count) {
                x[i] = aes_enter(vec_xor(x[i], tile[i][j]), schedule[i]);
            }
            middle_rounds_of_lanes(schedule, rounds, x, count);
            EACH(i, count) {
                x[i] = aes_leave(x[i], (last - count)[i], last[i], false);
                tile[i][j] = x[i];
            }
        }
        EACH(i, count) {
            vec_transpose(tile[i]);
            EACH(j, LANES) {
                vec_store(lane->out[i * LANES + j] + offset, tile[i][j]);
            }
        }
    }
    EACH(i, count) {
        vec_scatter(lane->iv + i * LANES, 0, x[i]);
    }
    return blocks - blocks % LANES;
}
#endif

INLINE void encrypt_block_by_block(const lane_buffers *lane, const vec *schedule, size_t count,
                                   size_t rounds, size_t offset, size_t blocks) {
    const vec *last = schedule + rounds * count;
    const vec *before_last = last - count;
    vec x[VECTORS];
    EACH(i, count) {
        vec iv = vec_gather((const uint8_t *const *)lane->iv + i * LANES, 0);
        x[i] = aes_enter(vec_xor(iv, vec_gather(lane->in + i * LANES, offset)), schedule[i]);
    }
    for (; --blocks > 0; offset += BLOCK) {
        /* Pointers hoisted out of the loop end up in vector registers, and fetching them from there
         * takes turns from the AES units. */
        __asm__ volatile("" : "+r"(lane));
        middle_rounds_of_lanes(schedule, rounds, x, count);
        uint8_t *out[BATCH];
        EACH(i, count) {
            fetch_ahead(out, lane->out, i * LANES, count == VECTORS ? POINTERS_AHEAD : LANES);
            vec next = aes_enter(vec_gather(lane->in + i * LANES, offset + BLOCK), schedule[i]);
            PIN(next);
            if (count == VECTORS) {
                x[i] = aes_leave(x[i], before_last[i], last[i], false);
                vec_scatter(out + i * LANES, offset, x[i]);
                x[i] = vec_xor(x[i], next);
            } else {
                /* Bound by latency: the next block's XOR goes into the last round key, and a third
                 * takes it off the output again. */
                x[i] = aes_leave(x[i], before_last[i], vec_xor(last[i], next), false);
                vec_scatter(out + i * LANES, offset, vec_xor(x[i], next));
            }
        }
    }
    middle_rounds_of_lanes(schedule, rounds, x, count);
    EACH(i, count) {
        x[i] = aes_leave(x[i], before_last[i], last[i], false);
        vec_scatter(lane->out + i * LANES, offset, x[i]);
        vec_scatter(lane->iv + i * LANES, 0, x[i]);
    }
}

INLINE void encrypt_lanes(const lane_buffers *lane, size_t count, size_t rounds, size_t blocks) {
    vec schedule[(AESLAB_MAX_ROUNDS + 1) * VECTORS];
    for (size_t round = 0; round <= rounds; round++) {
        EACH(i, count) {
            schedule[round * count + i] = vec_gather(lane->key + i * LANES, round * BLOCK);
        }
    }
    size_t done = 0;
#ifdef HAS_TRANSPOSE
    if (count >= 4) {
        done = encrypt_tiles(lane, schedule, count, rounds, blocks);
    }
#endif
    if (done < blocks) {
        encrypt_block_by_block(lane, schedule, count, rounds, done * BLOCK, blocks - done);
    }
    wipe(schedule, (rounds + 1) * count * sizeof(vec));
}

static void cbc_encrypt_streams(const aeslab_cbc_stream *streams, size_t count, size_t blocks) {
    /* Spare lanes repeat the first stream: they store the same bytes in the same place. */
    lane_buffers lane;
    for (size_t i = 0; i < BATCH; i++) {
        const aeslab_cbc_stream *stream = &streams[i < count ? i : 0];
        lane.key[i] = (const uint8_t *)stream->key->round_keys;
        lane.in[i] = stream->in;
        lane.out[i] = stream->out;
        lane.iv[i] = stream->iv;
    }
    size_t rounds = streams[0].key->rounds;
    if (count <= 2 * LANES) {
        encrypt_lanes(&lane, 2, rounds, blocks);
    } else if (count <= 4 * LANES) {
        encrypt_lanes(&lane, 4, rounds, blocks);
    } else {
        encrypt_lanes(&lane, VECTORS, rounds, blocks);
    }
}

#endif
