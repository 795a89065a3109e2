/* The row that describes a mode. Generic code knows a mode only through it. */
#ifndef AESLAB_DESCRIPTOR_H
#define AESLAB_DESCRIPTOR_H

#include "aeslab.h"

#include <stdbool.h>

/* One message, as the modes and the engines take it. */
typedef struct {
    const uint8_t *iv; /* or nonce */
    size_t iv_len;
    const uint8_t *aad; /* associated data */
    size_t aad_len;
    const uint8_t *in;
    uint8_t *out;
    size_t len;
    uint8_t *tag; /* written by encryption, and checked by decryption */
} message;

typedef struct {
    const aeslab_backend *backend;
    aeslab_direction direction;
    size_t len;
    unsigned rounds; /* 0 for all */
} key_spec;

/* A key, and the message in progress. */
typedef struct {
    union {
        struct {
            aeslab_gcm_key gcm_key;
            aeslab_gcm gcm;
        };
        aeslab_gcm_siv siv;
        aeslab_hash_key hash_key;
    };
    aeslab_key key;
    aeslab_ctr chain; /* the counter or feedback block, and any unused keystream */
} mode_state;

/* Each gives an aeslab_status. */
typedef int message_function(mode_state *state, const message *m);
typedef int piece_function(mode_state *state, const uint8_t *in, uint8_t *out, size_t len);

enum { KEY_SIZES = 3 };

/* An array of two is indexed by aeslab_direction. */
typedef struct {
    const char *name;
    /* The key sizes, shortest first; any spare entries are zero. `digest` is the known answer of
     * cli/commands/selftest.c. */
    struct {
        size_t len;
        uint64_t digest;
    } keys[KEY_SIZES];
    size_t iv_len, block_len, tag_len; /* block_len is 1 where any length goes */
    uint64_t max_len;                  /* of a message with a tag */
    bool any_iv_len;                   /* iv_len is only the usual length */
    bool serial[2];                    /* each block waits for the one before */
    bool hashes;                       /* GHASH or POLYVAL reads every block */
    bool hash_only;                    /* not a cipher: it makes a tag, and is only timed */

    int (*set_key)(mode_state *state, const key_spec *spec, const uint8_t *key);
    message_function *start; /* takes the IV, the associated data and any tag; not the text */
    piece_function *crypt[2];

    /* Only with a tag. A mode that has `absorb` needs the tag at the start of encryption too. */
    message_function *whole[2];
    int (*absorb)(mode_state *state, const uint8_t *plaintext, size_t len);
    int (*make_tag)(mode_state *state, uint8_t *tag); /* of the pieces, in either direction */

    /* Optional. `on_the_fly` encrypts while it fills in the round keys of `key` from `bytes`. */
    int (*encrypt_streams)(const aeslab_cbc_stream *streams, size_t count);
    void (*on_the_fly)(aeslab_key *key, const uint8_t *bytes, const uint8_t *iv, const uint8_t *in,
                       uint8_t *out, size_t len);
} mode_info;

/* Every mode and then the bare hashes, ending with null. */
extern const mode_info *const aeslab_modes[];

/* Null if there is none. Finds no bare hash. */
const mode_info *aeslab_mode_named(const char *name);

static inline size_t key_size_count(const mode_info *mode) {
    size_t count = 0;
    while (count < KEY_SIZES && mode->keys[count].len != 0) {
        count++;
    }
    return count;
}

static inline bool takes_key(const mode_info *mode, size_t len) {
    for (size_t i = 0; i < key_size_count(mode); i++) {
        if (mode->keys[i].len == len) {
            return true;
        }
    }
    return false;
}

/* One whole message under the state's key. */
static inline int mode_message(const mode_info *mode, mode_state *state, aeslab_direction direction,
                               const message *m) {
    if (mode->tag_len > 0) {
        return mode->whole[direction](state, m);
    }
    int status = mode->start(state, m);
    return status == AESLAB_OK ? mode->crypt[direction](state, m->in, m->out, m->len) : status;
}

#endif
