#include "peer.h"

static unsigned widest_lanes = 4;

void ipsec_mb_limit_lanes(unsigned lanes) {
    widest_lanes = lanes;
}

#ifdef HAVE_IPSEC_MB
#include "fail.h"

#include <intel-ipsec-mb.h>
#include <stdlib.h>

typedef struct {
    struct gcm_key_data gcm_key;
    struct gcm_context_data gcm_context;
    _Alignas(16) uint8_t schedules[PEER_MAX_STREAMS][2][(AESLAB_MAX_ROUNDS + 1) * AESLAB_BLOCK];
    IMB_JOB jobs[PEER_MAX_STREAMS];
    IMB_MGR *manager;
    peer_task *task;
} session;

static void describe_job(session *self, size_t stream) {
    const peer_task *task = self->task;
    bool encrypt = task->direction == AESLAB_ENCRYPT;
    IMB_JOB *job = &self->jobs[stream];
    uint8_t *forward = self->schedules[stream][AESLAB_ENCRYPT];
    uint8_t *inverse = self->schedules[stream][AESLAB_DECRYPT];
    IMB_AES_KEYEXP_256(self->manager, task->keys[stream], forward, inverse);
    job->cipher_mode = task->mode == AESLAB_CBC ? IMB_CIPHER_CBC : IMB_CIPHER_CNTR;
    job->cipher_direction = encrypt ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT;
    job->chain_order = encrypt ? IMB_ORDER_CIPHER_HASH : IMB_ORDER_HASH_CIPHER;
    job->hash_alg = IMB_AUTH_NULL;
    job->enc_keys = forward;
    job->dec_keys = inverse;
    job->key_len_in_bytes = task->key_len;
    job->src = task->data[stream];
    job->dst = task->data[stream];
    job->msg_len_to_cipher_in_bytes = task->len;
    job->iv = task->iv;
    job->iv_len_in_bytes = task->iv_len;
}

static void *open_session(peer_task *task) {
    if (task->key_len != 32 || task->mode == AESLAB_ECB || task->mode == AESLAB_GCM_SIV) {
        return NULL;
    }
    session *self = allocate(sizeof *self);
    IMB_ARCH best;
    self->task = task;
    self->manager = alloc_mb_mgr(0);
    init_mb_mgr_auto(self->manager, &best);
    if (best == IMB_ARCH_AVX512 && widest_lanes < 4) {
        free_mb_mgr(self->manager);
        self->manager = alloc_mb_mgr(0);
        init_mb_mgr_avx2(self->manager);
    }
    IMB_AES256_GCM_PRE(self->manager, task->keys[0], &self->gcm_key);
    for (size_t i = 0; i < task->streams; i++) {
        describe_job(self, i);
    }
    return self;
}

/* The unchecked burst call is the library's fastest way in. */
static void run(void *state, uint64_t calls) {
    session *self = state;
    peer_task *task = self->task;
    for (; calls > 0; calls--) {
        if (task->mode == AESLAB_GCM) {
            IMB_AES256_GCM_ENC(self->manager, &self->gcm_key, &self->gcm_context, task->data[0],
                               task->data[0], task->len, task->iv, task->aad, task->aad_len,
                               task->tag, AESLAB_TAG);
        } else {
            IMB_SUBMIT_CIPHER_BURST_NOCHECK(self->manager, self->jobs, task->streams,
                                            self->jobs->cipher_mode, self->jobs->cipher_direction,
                                            IMB_KEY_256_BYTES);
        }
    }
}

static void close_session(void *state) {
    session *self = state;
    free_mb_mgr(self->manager);
    free(self);
}

const peer ipsec_mb_peer = {"ipsec-mb", "libipsec-mb-dev", open_session,
                            run,        close_session,     imb_get_version_str};

#else

const peer ipsec_mb_peer = {.name = "ipsec-mb", .package = "libipsec-mb-dev"};

#endif
