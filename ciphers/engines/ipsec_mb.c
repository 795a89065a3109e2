/* AES-256 by intel-ipsec-mb, which takes only whole messages. It needs the library's headers, so
 * only the tests and the benchmark have it. */
#include "engine.h"

#if HAVE_IPSEC_MB
#include "backend.h"
#include "fail.h"

#include <intel-ipsec-mb.h>

struct session {
    struct gcm_key_data gcm_key;
    struct gcm_context_data gcm_context;
    _Alignas(16) uint8_t schedules[2][(AESLAB_MAX_ROUNDS + 1) * AESLAB_BLOCK]; /* by direction */
    IMB_JOB job;
    IMB_MGR *manager;
};

static IMB_MGR *new_manager(const aeslab_backend *widest) {
    IMB_ARCH best;
    IMB_MGR *manager = alloc_mb_mgr(0);
    init_mb_mgr_auto(manager, &best);
    if (best == IMB_ARCH_AVX512 && widest != NULL && widest->lanes < 4) {
        free_mb_mgr(manager);
        manager = alloc_mb_mgr(0);
        init_mb_mgr_avx2(manager);
    }
    return manager;
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    bool encrypt = direction == AESLAB_ENCRYPT;
    session *self = allocate(sizeof *self);
    self->manager = new_manager(chosen->request.backend);
    self->job = (IMB_JOB){
        .cipher_mode = *(const IMB_CIPHER_MODE *)chosen->handle,
        .cipher_direction = encrypt ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT,
        .chain_order = encrypt ? IMB_ORDER_CIPHER_HASH : IMB_ORDER_HASH_CIPHER,
        .hash_alg = IMB_AUTH_NULL,
        .enc_keys = self->schedules[AESLAB_ENCRYPT],
        .dec_keys = self->schedules[AESLAB_DECRYPT],
        .key_len_in_bytes = chosen->key_len,
        .iv_len_in_bytes = chosen->iv_len,
    };
    return self;
}

static void destroy(session *self) {
    free_mb_mgr(self->manager);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    if (self->job.cipher_mode == IMB_CIPHER_GCM) {
        IMB_AES256_GCM_PRE(self->manager, key, &self->gcm_key);
    } else {
        IMB_AES_KEYEXP_256(self->manager, key, self->schedules[AESLAB_ENCRYPT],
                           self->schedules[AESLAB_DECRYPT]);
    }
}

static void seal_gcm(session *self, const message *m) {
    IMB_AES256_GCM_ENC(self->manager, &self->gcm_key, &self->gcm_context, m->out, m->in, m->len,
                       m->iv, m->aad, m->aad_len, m->tag, AESLAB_TAG);
}

static bool open_gcm(session *self, const message *m) {
    uint8_t tag[AESLAB_TAG];
    IMB_AES256_GCM_DEC(self->manager, &self->gcm_key, &self->gcm_context, m->out, m->in, m->len,
                       m->iv, m->aad, m->aad_len, tag, AESLAB_TAG);
    return equal_in_constant_time(tag, m->tag, AESLAB_TAG);
}

static IMB_JOB *job_for(session *self, const message *m) {
    self->job.src = m->in;
    self->job.dst = m->out;
    self->job.msg_len_to_cipher_in_bytes = m->len;
    self->job.iv = m->iv;
    return &self->job;
}

/* The unchecked burst call is the library's fastest way in. */
static void submit(IMB_MGR *manager, IMB_JOB *jobs, size_t count) {
    IMB_SUBMIT_CIPHER_BURST_NOCHECK(manager, jobs, count, jobs->cipher_mode, jobs->cipher_direction,
                                    IMB_KEY_256_BYTES);
}

static void seal_untagged(session *self, const message *m) {
    submit(self->manager, job_for(self, m), 1);
}

static bool open_untagged(session *self, const message *m) {
    seal_untagged(self, m);
    return true;
}

typedef struct {
    IMB_MGR *manager;
    size_t count;
    IMB_JOB jobs[];
} burst;

static void *make_group(session *const *sessions, const message *messages, size_t count) {
    burst *group = allocate(sizeof *group + count * sizeof *group->jobs);
    group->manager = sessions[0]->manager;
    group->count = count;
    for (size_t i = 0; i < count; i++) {
        group->jobs[i] = *job_for(sessions[i], &messages[i]);
    }
    return group;
}

static void crypt_group(void *opaque) {
    burst *group = opaque;
    submit(group->manager, group->jobs, group->count);
}

static bool load(cipher *chosen) {
    static const struct {
        const char *name;
        IMB_CIPHER_MODE code;
    } ciphers[] = {{"aes-256-cbc", IMB_CIPHER_CBC},
                   {"aes-256-ctr", IMB_CIPHER_CNTR},
                   {"aes-256-gcm", IMB_CIPHER_GCM}};
    for (size_t i = 0; i < COUNT_OF(ciphers); i++) {
        if (strcmp(chosen->request.name, ciphers[i].name) == 0) {
            chosen->handle = &ciphers[i].code;
        }
    }
    if (chosen->handle == NULL || !describe_aes(chosen)) {
        return false;
    }
    bool has_tag = chosen->tag_len > 0;
    chosen->facts[0] = (fact){"version", imb_get_version_str()};
    chosen->any_iv_len = false;
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    chosen->seal = has_tag ? seal_gcm : seal_untagged;
    chosen->open = has_tag ? open_gcm : open_untagged;
    chosen->group[AESLAB_ENCRYPT] = chosen->group[AESLAB_DECRYPT] = has_tag ? NULL : make_group;
    chosen->crypt_group = crypt_group;
    return true;
}

const engine ipsec_mb_engine = {"ipsec-mb", "--cipher NAME", load};
#endif
