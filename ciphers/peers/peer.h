/* aeslab and other AES libraries behind one interface, to compare their output and their speed. */
#ifndef PEERS_PEER_H
#define PEERS_PEER_H

#include "aeslab.h"

#include <stdbool.h>

enum { PEER_MAX_STREAMS = 16 };

/* Encryption or decryption in place, without padding. GCM and GCM-SIV are only encrypted. */
typedef struct {
    const aeslab_backend *backend; /* ours */
    aeslab_mode mode;
    aeslab_direction direction;
    size_t key_len, iv_len, aad_len, len, streams;
    const uint8_t *iv;
    const uint8_t *aad;
    uint8_t keys[PEER_MAX_STREAMS][AESLAB_MAX_KEY];
    uint8_t *data[PEER_MAX_STREAMS];
    uint8_t tag[AESLAB_TAG];
} peer_task;

typedef struct {
    const char *name;
    const char *package; /* Debian's */
    /* Null if the library was not found. Gives null if it cannot do the task. */
    void *(*open)(peer_task *task);
    /* Does the task `calls` times. Only the first result is defined. */
    void (*run)(void *state, uint64_t calls);
    void (*close)(void *state);
    const char *(*version)(void);
} peer;

extern const peer aeslab_peer, openssl_peer, openssl_table_peer, gcrypt_peer, ipsec_mb_peer;

/* Keep a library from using wider vectors than ours. Call them before any open(). */
void gcrypt_limit_lanes(unsigned lanes);
void ipsec_mb_limit_lanes(unsigned lanes);

#endif
