#include "peer.h"

#ifdef HAVE_GCRYPT
#include "fail.h"

#include <gcrypt.h>

typedef struct {
    peer_task *task;
    gcry_cipher_hd_t handles[PEER_MAX_STREAMS];
} session;

void gcrypt_limit_lanes(unsigned lanes) {
    if (lanes < 2) {
        gcry_control(GCRYCTL_DISABLE_HWF, "intel-vaes-vpclmul", NULL);
    }
    if (lanes < 4) {
        gcry_control(GCRYCTL_DISABLE_HWF, "intel-avx512", NULL);
    }
}

/* This call also starts the library. */
static const char *version(void) {
    return gcry_check_version(NULL);
}

static void *open_session(peer_task *task) {
    static const int modes[] = {GCRY_CIPHER_MODE_ECB, GCRY_CIPHER_MODE_CBC, GCRY_CIPHER_MODE_CTR,
                                GCRY_CIPHER_MODE_GCM, GCRY_CIPHER_MODE_GCM_SIV};
    static const int ciphers[] = {GCRY_CIPHER_AES128, GCRY_CIPHER_AES192, GCRY_CIPHER_AES256};
    version();
    session *self = allocate(sizeof *self);
    self->task = task;
    for (size_t i = 0; i < task->streams; i++) {
        gcry_cipher_open(&self->handles[i], ciphers[task->key_len / 8 - 2], modes[task->mode], 0);
        gcry_cipher_setkey(self->handles[i], task->keys[i], task->key_len);
        if (task->mode == AESLAB_CBC) {
            gcry_cipher_setiv(self->handles[i], task->iv, task->iv_len);
        } else if (task->mode == AESLAB_CTR) {
            gcry_cipher_setctr(self->handles[i], task->iv, task->iv_len);
        }
    }
    return self;
}

static void seal(gcry_cipher_hd_t handle, peer_task *task) {
    gcry_cipher_reset(handle);
    gcry_cipher_setiv(handle, task->iv, task->iv_len);
    if (task->aad_len > 0) {
        gcry_cipher_authenticate(handle, task->aad, task->aad_len);
    }
    gcry_cipher_encrypt(handle, task->data[0], task->len, NULL, 0);
    gcry_cipher_gettag(handle, task->tag, AESLAB_TAG);
}

static void run(void *state, uint64_t calls) {
    session *self = state;
    peer_task *task = self->task;
    for (; calls > 0; calls--) {
        for (size_t i = 0; i < task->streams; i++) {
            if (task->mode == AESLAB_GCM || task->mode == AESLAB_GCM_SIV) {
                seal(self->handles[i], task);
            } else if (task->direction == AESLAB_ENCRYPT) {
                gcry_cipher_encrypt(self->handles[i], task->data[i], task->len, NULL, 0);
            } else {
                gcry_cipher_decrypt(self->handles[i], task->data[i], task->len, NULL, 0);
            }
        }
    }
}

static void close_session(void *state) {
    session *self = state;
    for (size_t i = 0; i < PEER_MAX_STREAMS; i++) {
        gcry_cipher_close(self->handles[i]);
    }
    free(self);
}

const peer gcrypt_peer = {"libgcrypt", "libgcrypt20-dev", open_session,
                          run,         close_session,     version};

#else

void gcrypt_limit_lanes(unsigned lanes) {
    (void)lanes;
}

const peer gcrypt_peer = {.name = "libgcrypt", .package = "libgcrypt20-dev"};

#endif
