/* BoringSSL and AWS-LC: AEADs by EVP_AEAD, and the other modes and AWS-LC's CCM by EVP_CIPHER.
 * Neither promises a binary interface, so only calls that keep every structure opaque are used. */
#include "library.h"

enum { SET_IV_LENGTH = 0x9, GET_TAG = 0x10, SET_TAG = 0x11 };

typedef int aead_function(const void *context, uint8_t *out, size_t *written, size_t room,
                          const uint8_t *nonce, size_t nonce_len, const uint8_t *in, size_t len,
                          const uint8_t *aad, size_t aad_len);

/* A mode fills in only what it uses. */
typedef struct {
    standard_mode mode;
    const void *algorithm;
    size_t key_len;
    void (*clean_up)(void *context);
    int (*init_aead)(void *context, const void *aead, const uint8_t *key, size_t key_len,
                     size_t tag_len, void *engine);
    aead_function *seal, *open;
    int (*init)(void *context, const void *cipher, void *engine, const uint8_t *key,
                const uint8_t *iv, int encrypts);
    int (*control)(void *context, int command, int number, void *data);
    int (*set_padding)(void *context, int pads);
    int (*update)(void *context, uint8_t *out, int *written, const uint8_t *in, int len);
} calls;

struct session {
    _Alignas(64) uint8_t context[CONTEXT_LEN]; /* zeros are an empty one, of either kind */
    calls call;
    uint8_t *spare;
};

static void expect(bool succeeded) {
    if (!succeeded) {
        fail(EXIT_CHECK_FAILED, "the library reported a failure");
    }
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    const calls *call = &self->call;
    if (call->init != NULL) {
        expect(call->init(self->context, call->algorithm, NULL, NULL, NULL,
                          direction == AESLAB_ENCRYPT));
        expect(call->set_padding(self->context, 0));
    }
    if (call->mode == CCM) {
        expect(call->control(self->context, SET_IV_LENGTH, AESLAB_NONCE, NULL) > 0);
        expect(call->control(self->context, SET_TAG, AESLAB_TAG, NULL) > 0);
    }
    return self;
}

static void destroy(session *self) {
    self->call.clean_up(self->context);
    free(self->spare);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    const calls *call = &self->call;
    if (call->seal != NULL) {
        call->clean_up(self->context);
        expect(
            call->init_aead(self->context, call->algorithm, key, call->key_len, AESLAB_TAG, NULL));
    } else {
        expect(call->init(self->context, NULL, NULL, key, NULL, -1));
    }
}

static void start(session *self, const uint8_t *iv) {
    expect(self->call.init(self->context, NULL, NULL, NULL, iv, -1));
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    int written;
    expect(self->call.update(self->context, out, &written, in, (int)len) && (size_t)written == len);
}

/* XTS or CCM. False for a forgery. */
static inline bool crypt_whole(session *self, const message *m) {
    const calls *call = &self->call;
    int written;
    start(self, m->iv);
    if (call->mode == CCM) {
        expect(call->update(self->context, NULL, &written, NULL, (int)m->len));
        expect(m->aad_len == 0 ||
               call->update(self->context, NULL, &written, m->aad, (int)m->aad_len));
    }
    return call->update(self->context, m->out, &written, m->in, (int)m->len);
}

static void seal(session *self, const message *m) {
    if (self->call.seal == NULL) {
        expect(crypt_whole(self, m));
        expect(self->call.mode == XTS ||
               self->call.control(self->context, GET_TAG, AESLAB_TAG, m->tag) > 0);
        return;
    }
    size_t written;
    uint8_t *out = joined_output(&self->spare, m);
    expect(self->call.seal(self->context, out, &written, m->len + AESLAB_TAG, m->iv, m->iv_len,
                           m->in, m->len, m->aad, m->aad_len));
    split_output(out, m);
}

static bool open_message(session *self, const message *m) {
    if (self->call.open == NULL) {
        expect(self->call.mode == XTS ||
               self->call.control(self->context, SET_TAG, AESLAB_TAG, m->tag) > 0);
        return crypt_whole(self, m);
    }
    size_t written;
    return self->call.open(self->context, m->out, &written, m->len, m->iv, m->iv_len,
                           joined_input(&self->spare, m), m->len + AESLAB_TAG, m->aad, m->aad_len);
}

/* BoringSSL has no version numbers. */
static const char *version(void *library) {
    const char *(*text_of)(int) = symbol(library, "OpenSSL_version");
    const char *text = text_of(0);
    return starts_with(text, "BoringSSL") || starts_with(text, "AWS-LC") ? text : NULL;
}

extern const engine boringssl_engine;

static bool load(cipher *chosen) {
    void *library = library_for(chosen, &boringssl_engine);
    standard_mode mode = describe_standard(chosen);
    bool is_aead = mode >= GCM && mode != CCM;
    char name[sizeof chosen->name];
    memcpy(name, chosen->name, sizeof name);
    for (char *dash = strchr(name, '-'); dash != NULL; dash = strchr(dash, '-')) {
        *dash = '_';
    }
    const void *(*algorithm)(void) =
        optional_symbol(library, "EVP_%s%s", is_aead ? "aead_" : "", name);
    if (mode == NO_MODE || algorithm == NULL) {
        return false;
    }
    calls call = {.mode = mode, .algorithm = algorithm(), .key_len = chosen->key_len};
    call.clean_up = symbol(library, "EVP_%s_CTX_cleanup", is_aead ? "AEAD" : "CIPHER");
    if (is_aead) {
        call.init_aead = symbol(library, "EVP_AEAD_CTX_init");
        call.seal = symbol(library, "EVP_AEAD_CTX_seal");
        call.open = symbol(library, "EVP_AEAD_CTX_open");
    } else {
        call.init = symbol(library, "EVP_CipherInit_ex");
        call.control = symbol(library, "EVP_CIPHER_CTX_ctrl");
        call.set_padding = symbol(library, "EVP_CIPHER_CTX_set_padding");
        call.update = symbol(library, "EVP_CipherUpdate");
    }
    return offer(
        chosen, mode, &call, sizeof call,
        &(session_calls){create, destroy, set_key, start, crypt_piece, seal, open_message});
}

const engine boringssl_engine = {"boringssl", LIBRARY_USAGE, load, "EVP_AEAD_CTX_seal", version};
