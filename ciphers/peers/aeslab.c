#include "cipher.h"
#include "fail.h"
#include "peer.h"

#include <stdlib.h>

typedef struct {
    peer_task *task;
    cipher ciphers[PEER_MAX_STREAMS];
    aeslab_cbc_stream streams[PEER_MAX_STREAMS];
} session;

static void *open_session(peer_task *task) {
    session *self = allocate(sizeof *self);
    self->task = task;
    for (size_t i = 0; i < task->streams; i++) {
        cipher *one = &self->ciphers[i];
        one->mode = task->mode;
        one->direction = task->direction;
        cipher_set_key(one, task->backend, task->keys[i], task->key_len, 0);
        if (task->iv_len == AESLAB_BLOCK) {
            aeslab_ctr_start(&one->chain, task->iv);
        }
        self->streams[i] = (aeslab_cbc_stream){&one->key, one->chain.counter, task->data[i],
                                               task->data[i], task->len};
    }
    return self;
}

static void run(void *state, uint64_t calls) {
    session *self = state;
    peer_task *task = self->task;
    for (; calls > 0; calls--) {
        if (task->streams > 1) {
            check(aeslab_cbc_encrypt_streams(self->streams, task->streams));
        } else if (has_tag(task->mode)) {
            cipher_message(self->ciphers, task->iv, task->data[0], task->data[0], task->len,
                           task->tag);
        } else {
            cipher_update(self->ciphers, task->data[0], task->data[0], task->len);
        }
    }
}

static const char *version(void) {
    return AESLAB_VERSION;
}

const peer aeslab_peer = {"aeslab", NULL, open_session, run, free, version};
