#include "modes.h"

int aeslab_cbc_encrypt(const aeslab_key *key, uint8_t iv[AESLAB_BLOCK], const uint8_t *in,
                       uint8_t *out, size_t len) {
    int status = check_blocks(key, AESLAB_ENCRYPT, len);
    if (status == AESLAB_OK && len > 0) {
        key->backend->serial->cbc_encrypt(key, iv, in, out, len / BLOCK);
    }
    return status;
}

int aeslab_cbc_decrypt(const aeslab_key *key, uint8_t iv[AESLAB_BLOCK], const uint8_t *in,
                       uint8_t *out, size_t len) {
    int status = check_blocks(key, AESLAB_DECRYPT, len);
    if (status == AESLAB_OK && len > 0) {
        key->backend->parallel->cbc_decrypt(key, iv, in, out, len / BLOCK);
    }
    return status;
}

/* Streams in progress that can share vectors: one back end and one round count. */
typedef struct {
    aeslab_cbc_stream streams[MAX_STREAMS];
    size_t count;
} stream_group;

/* Runs the group for `len` bytes or until a stream ends, and drops those that have. */
static void advance(stream_group *group, size_t len) {
    const aeslab_cbc_stream *first = &group->streams[0];
    const aeslab_backend *backend = first->key->backend;
    for (size_t i = 0; i < group->count; i++) {
        len = min_size(len, group->streams[i].len);
    }
    if (group->count == 1) {
        backend->serial->cbc_encrypt(first->key, first->iv, first->in, first->out, len / BLOCK);
    } else {
        backend->parallel->cbc_encrypt_streams(group->streams, group->count, len / BLOCK);
    }
    size_t kept = 0;
    for (size_t i = 0; i < group->count; i++) {
        aeslab_cbc_stream stream = group->streams[i];
        if (stream.len > len) {
            stream.in += len;
            stream.out += len;
            stream.len -= len;
            group->streams[kept++] = stream;
        }
    }
    group->count = kept;
}

static void drain(stream_group *group) {
    while (group->count > 0) {
        advance(group, SIZE_MAX);
    }
}

enum { CACHE_LINE = 64, CACHE_WAY = 4096, STREAMS_IN_A_SET = 4 };

static bool in_one_cache_set(const uint8_t *a, const uint8_t *b) {
    return ((uintptr_t)a ^ (uintptr_t)b) % CACHE_WAY < CACHE_LINE;
}

/* Page-aligned buffers that advance in step evict each other from the L1 cache, which halves the
 * speed of 16 streams on Zen 5. Moving the earlier streams on by a line spreads them out. */
static void make_room_in_cache(stream_group *group, const aeslab_cbc_stream *joining) {
    size_t rivals = 0;
    for (size_t i = 0; i < group->count; i++) {
        const aeslab_cbc_stream *other = &group->streams[i];
        rivals +=
            in_one_cache_set(other->in, joining->in) || in_one_cache_set(other->out, joining->out);
    }
    if (rivals >= STREAMS_IN_A_SET) {
        advance(group, CACHE_LINE);
    }
}

static void encrypt_with_rounds(const aeslab_cbc_stream *streams, size_t count, unsigned rounds) {
    stream_group group;
    group.count = 0;
    for (size_t i = 0; i < count; i++) {
        const aeslab_key *key = streams[i].key;
        if (key->rounds != rounds || streams[i].len == 0) {
            continue;
        }
        if (group.count > 0 && group.streams[0].key->backend != key->backend) {
            drain(&group);
        }
        if (streams[i].len >= CACHE_WAY) {
            make_room_in_cache(&group, &streams[i]);
        }
        group.streams[group.count++] = streams[i];
        if (group.count == key->backend->parallel->batch) {
            advance(&group, SIZE_MAX);
        }
    }
    drain(&group);
}

int aeslab_cbc_encrypt_streams(const aeslab_cbc_stream *streams, size_t count) {
    unsigned round_counts = 0;
    for (size_t i = 0; i < count; i++) {
        int status = check_blocks(streams[i].key, AESLAB_ENCRYPT, streams[i].len);
        if (status != AESLAB_OK) {
            return status;
        }
        round_counts |= 1U << streams[i].key->rounds;
    }
    for (unsigned rounds = 1; rounds <= AESLAB_MAX_ROUNDS; rounds++) {
        if (round_counts & (1U << rounds)) {
            encrypt_with_rounds(streams, count, rounds);
        }
    }
    return AESLAB_OK;
}

static void on_the_fly(aeslab_key *key, const uint8_t *bytes, const uint8_t *iv, const uint8_t *in,
                       uint8_t *out, size_t len) {
    xor_block(out, iv, in);
    key->backend->serial->expand(key, bytes, out, 1);
    if (len > BLOCK) {
        uint8_t chain[BLOCK];
        memcpy(chain, out, BLOCK);
        aeslab_cbc_encrypt(key, chain, in + BLOCK, out + BLOCK, len - BLOCK);
    }
}

static int encrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_cbc_encrypt(&state->key, state->chain.counter, in, out, len);
}

static int decrypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_cbc_decrypt(&state->key, state->chain.counter, in, out, len);
}

const mode_info aeslab_cbc_mode = {
    .name = "cbc",
    .keys = {{16, 0x9ae4547c301ba2d8}, {24, 0x8c905b606df2bbf8}, {32, 0x45d179f72ff15509}},
    .iv_len = BLOCK,
    .block_len = BLOCK,
    .serial = {[AESLAB_ENCRYPT] = true},
    .set_key = set_directed_key,
    .start = start_chain,
    .crypt = {encrypt_piece, decrypt_piece},
    .encrypt_streams = aeslab_cbc_encrypt_streams,
    .on_the_fly = on_the_fly,
};
