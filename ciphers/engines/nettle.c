/* Nettle 3. Version 4 changes the arguments of the digest and CCM calls. */
#include "library.h"

#include <stdio.h>

typedef void crypt_function(void *context, size_t len, uint8_t *out, const uint8_t *in);
typedef void chain_function(void *context, crypt_function *block, size_t block_len, uint8_t *iv,
                            size_t len, uint8_t *out, const uint8_t *in);
typedef void iv_crypt_function(void *context, const uint8_t *iv, size_t len, uint8_t *out,
                               const uint8_t *in);

/* Arrays are by direction. A mode fills in only what it uses. */
typedef struct {
    standard_mode mode;
    void (*set_key[2])(void *context, const uint8_t *key);
    crypt_function *crypt[2];
    chain_function *chain[2];
    iv_crypt_function *with_iv[2]; /* XTS, and the quicker CBC encryption of 3.8 */
    void (*set_iv)(void *context, size_t len, const uint8_t *iv);
    void (*set_nonce)(void *context, const uint8_t *nonce);
    void (*set_ccm_nonce)(void *context, size_t len, const uint8_t *nonce, size_t aad_len,
                          size_t text_len, size_t tag_len);
    void (*update)(void *context, size_t len, const uint8_t *aad);
    void (*digest)(void *context, size_t len, uint8_t *tag);
    void (*siv_seal)(void *context, size_t nonce_len, const uint8_t *nonce, size_t aad_len,
                     const uint8_t *aad, size_t out_len, uint8_t *out, const uint8_t *in);
    int (*siv_open)(void *context, size_t nonce_len, const uint8_t *nonce, size_t aad_len,
                    const uint8_t *aad, size_t out_len, uint8_t *out, const uint8_t *in);
} calls;

struct session {
    _Alignas(64) uint8_t context[CONTEXT_LEN];
    calls call;
    aeslab_direction direction;
    uint8_t iv[AESLAB_BLOCK];
    uint8_t *spare;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    self->direction = direction;
    return self;
}

static void destroy(session *self) {
    free(self->spare);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    self->call.set_key[self->direction](self->context, key);
}

static void start(session *self, const uint8_t *iv) {
    memcpy(self->iv, iv, AESLAB_BLOCK);
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    aeslab_direction way = self->direction;
    if (self->call.with_iv[way] != NULL) {
        self->call.with_iv[way](self->context, self->iv, len, out, in);
    } else {
        self->call.chain[way](self->context, self->call.crypt[way], AESLAB_BLOCK, self->iv, len,
                              out, in);
    }
}

static inline void crypt_to_tag(session *self, const message *m, uint8_t *tag) {
    const calls *call = &self->call;
    if (call->mode == GCM) {
        call->set_iv(self->context, m->iv_len, m->iv);
    } else if (call->mode == CCM) {
        call->set_ccm_nonce(self->context, m->iv_len, m->iv, m->aad_len, m->len, AESLAB_TAG);
    } else {
        call->set_nonce(self->context, m->iv);
    }
    call->update(self->context, m->aad_len, m->aad);
    call->crypt[self->direction](self->context, m->len, m->out, m->in);
    call->digest(self->context, AESLAB_TAG, tag);
}

static void seal(session *self, const message *m) {
    if (self->call.mode == XTS) {
        self->call.with_iv[self->direction](self->context, m->iv, m->len, m->out, m->in);
    } else if (self->call.mode == GCM_SIV) {
        uint8_t *out = joined_output(&self->spare, m);
        self->call.siv_seal(self->context, m->iv_len, m->iv, m->aad_len, m->aad,
                            m->len + AESLAB_TAG, out, m->in);
        split_output(out, m);
    } else {
        crypt_to_tag(self, m, m->tag);
    }
}

static bool open_message(session *self, const message *m) {
    if (self->call.mode == XTS) {
        seal(self, m);
        return true;
    }
    if (self->call.mode == GCM_SIV) {
        return self->call.siv_open(self->context, m->iv_len, m->iv, m->aad_len, m->aad, m->len,
                                   m->out, joined_input(&self->spare, m));
    }
    uint8_t tag[AESLAB_TAG];
    crypt_to_tag(self, m, tag);
    return equal_in_constant_time(tag, m->tag, AESLAB_TAG);
}

static const char *version(void *library) {
    static char text[48];
    int (*major)(void) = symbol(library, "nettle_version_major");
    int (*minor)(void) = symbol(library, "nettle_version_minor");
    snprintf(text, sizeof text, "Nettle %d.%d", major(), minor());
    if (major() != 3) {
        refuse_version(text, "version 3");
    }
    return text;
}

static void find_aead(void *library, const char *prefix, calls *call) {
    call->set_key[0] = call->set_key[1] = symbol(library, "%s_set_key", prefix);
    call->crypt[AESLAB_ENCRYPT] = symbol(library, "%s_encrypt", prefix);
    call->crypt[AESLAB_DECRYPT] = symbol(library, "%s_decrypt", prefix);
    call->update = symbol(library, "%s_update", prefix);
    call->digest = symbol(library, "%s_digest", prefix);
    if (call->mode == GCM) {
        call->set_iv = symbol(library, "%s_set_iv", prefix);
    } else if (call->mode == CCM) {
        call->set_ccm_nonce = symbol(library, "%s_set_nonce", prefix);
    } else {
        call->set_nonce = symbol(library, "%s_set_nonce", prefix);
    }
}

/* False for a mode that this version does not have yet. */
static bool find_direction(void *library, unsigned bits, aeslab_direction way, calls *call) {
    const char *verb =
        way == AESLAB_DECRYPT && call->mode != CTR && call->mode != GCM_SIV ? "decrypt" : "encrypt";
    if (call->mode == XTS) {
        call->set_key[way] = optional_symbol(library, "nettle_xts_aes%u_set_%s_key", bits, verb);
        if (call->set_key[way] != NULL) {
            call->with_iv[way] = symbol(library, "nettle_xts_aes%u_%s_message", bits, verb);
        }
        return call->set_key[way] != NULL;
    }
    call->set_key[way] = symbol(library, "nettle_aes%u_set_%s_key", bits, verb);
    call->crypt[way] = symbol(library, "nettle_aes%u_%s", bits, verb);
    if (call->mode == GCM_SIV) {
        call->siv_seal = optional_symbol(library, "nettle_siv_gcm_aes%u_encrypt_message", bits);
        call->siv_open = optional_symbol(library, "nettle_siv_gcm_aes%u_decrypt_message", bits);
        return call->siv_seal != NULL && call->siv_open != NULL;
    }
    if (call->mode == CTR) {
        call->chain[way] = symbol(library, "nettle_ctr_crypt");
    } else {
        call->chain[way] = symbol(library, "nettle_cbc_%s", verb);
        call->with_iv[way] = optional_symbol(library, "nettle_cbc_aes%u_%s", bits, verb);
    }
    return true;
}

extern const engine nettle_engine;

static bool load(cipher *chosen) {
    void *library = library_for(chosen, &nettle_engine);
    standard_mode mode = describe_standard(chosen);
    unsigned bits = aes_bits(chosen, mode);
    calls call = {.mode = mode};
    if (mode == CHACHA20_POLY1305) {
        find_aead(library, "nettle_chacha_poly1305", &call);
    } else if (mode == GCM || mode == CCM) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "nettle_%s_aes%u", chosen->mode, bits);
        find_aead(library, prefix, &call);
    } else if (mode == NO_MODE || mode == ECB ||
               !find_direction(library, bits, AESLAB_ENCRYPT, &call) ||
               !find_direction(library, bits, AESLAB_DECRYPT, &call)) {
        return false;
    }
    chosen->any_iv_len = mode == GCM;
    return offer(
        chosen, mode, &call, sizeof call,
        &(session_calls){create, destroy, set_key, start, crypt_piece, seal, open_message});
}

const engine nettle_engine = {"nettle", LIBRARY_USAGE, load, "nettle_version_major", version};
