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

/* Runs the group until its shortest stream ends, and drops those that have. */
static void advance(stream_group *group) {
    const aeslab_cbc_stream *first = &group->streams[0];
    const aeslab_backend *backend = first->key->backend;
    size_t len = first->len;
    for (size_t i = 1; i < group->count; i++) {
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
        advance(group);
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
        group.streams[group.count++] = streams[i];
        if (group.count == key->backend->parallel->batch) {
            advance(&group);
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
