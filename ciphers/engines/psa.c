/* TF-PSA-Crypto 1, the cryptography of Mbed TLS 4, by the PSA interface. It has no XTS. */
#include "library.h"

#include <stdio.h>

/* Constants of its binary interface. */
enum {
    TYPE_AES = 0x2400,
    TYPE_CHACHA20 = 0x2004,
    ENCRYPT_AND_DECRYPT = 0x300,
    NOT_SUPPORTED = -134
};
static const uint32_t algorithms[NO_MODE + 1] = {[CBC] = 0x04404000,
                                                 [CTR] = 0x04c01000,
                                                 [GCM] = 0x05500200,
                                                 [CCM] = 0x05500100,
                                                 [CHACHA20_POLY1305] = 0x05100500};

/* psa_key_attributes_t, whose setters are inline. Zeros in the rest ask for a volatile key. */
typedef struct {
    uint16_t type, bits;
    uint32_t lifetime, usage, algorithm, rest[12];
} key_attributes;

typedef int aead_function(uint32_t key, uint32_t algorithm, const uint8_t *nonce, size_t nonce_len,
                          const uint8_t *aad, size_t aad_len, const uint8_t *in, size_t in_len,
                          uint8_t *out, size_t room, size_t *written);

typedef struct {
    key_attributes attributes;
    size_t key_len;
    int (*import_key)(const key_attributes *attributes, const uint8_t *key, size_t len,
                      uint32_t *id);
    int (*destroy_key)(uint32_t id);
    aead_function *seal, *open;
    int (*set_up[2])(void *operation, uint32_t key, uint32_t algorithm); /* by direction */
    int (*set_iv)(void *operation, const uint8_t *iv, size_t len);
    int (*update)(void *operation, const uint8_t *in, size_t len, uint8_t *out, size_t room,
                  size_t *written);
    int (*abort)(void *operation);
} calls;

struct session {
    _Alignas(64) uint8_t operation[CONTEXT_LEN];
    calls call;
    aeslab_direction direction;
    uint32_t key; /* 0 for none, which may be destroyed too */
    uint8_t *spare;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    self->direction = direction;
    return self;
}

static void destroy(session *self) {
    self->call.abort(self->operation);
    self->call.destroy_key(self->key);
    free(self->spare);
    free(self);
}

static int import_key(session *self, const uint8_t *key) {
    self->call.destroy_key(self->key);
    return self->call.import_key(&self->call.attributes, key, self->call.key_len, &self->key);
}

static void set_key(session *self, const uint8_t *key) {
    expect_zero(import_key(self, key));
}

static int set_up(session *self) {
    self->call.abort(self->operation);
    return self->call.set_up[self->direction](self->operation, self->key,
                                              self->call.attributes.algorithm);
}

static void start(session *self, const uint8_t *iv) {
    expect_zero(set_up(self));
    expect_zero(self->call.set_iv(self->operation, iv, AESLAB_BLOCK));
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    size_t written;
    expect_zero(self->call.update(self->operation, in, len, out, len, &written));
    if (written != len) {
        fail(EXIT_CHECK_FAILED, "wrong length: the library returned %zu bytes for %zu", written,
             len);
    }
}

static inline int seal_to(session *self, const message *m, uint8_t *out) {
    size_t written;
    return self->call.seal(self->key, self->call.attributes.algorithm, m->iv, m->iv_len, m->aad,
                           m->aad_len, m->in, m->len, out, m->len + AESLAB_TAG, &written);
}

static void seal(session *self, const message *m) {
    uint8_t *out = joined_output(&self->spare, m);
    expect_zero(seal_to(self, m, out));
    split_output(out, m);
}

static bool open_message(session *self, const message *m) {
    size_t written;
    return self->call.open(self->key, self->call.attributes.algorithm, m->iv, m->iv_len, m->aad,
                           m->aad_len, joined_input(&self->spare, m), m->len + AESLAB_TAG, m->out,
                           m->len, &written) == 0;
}

static const char *version(void *library) {
    static char text[64];
    unsigned (*get_number)(void) = symbol(library, "tf_psa_crypto_version_get_number");
    unsigned number = get_number();
    bool is_known = number >> 24 == 1;
    snprintf(text, sizeof text, "%sTF-PSA-Crypto %u.%u.%u", is_known ? "Mbed TLS 4, " : "",
             number >> 24, number >> 16 & 0xff, number >> 8 & 0xff);
    if (!is_known) {
        refuse_version(text, "version 1");
    }
    return text;
}

/* Every build has the same symbols, so only a trial shows what it leaves out. */
static bool is_supported(const cipher *chosen) {
    static const uint8_t zeros[AESLAB_MAX_KEY];
    uint8_t out[1 + AESLAB_TAG];
    const message m = {zeros, AESLAB_NONCE, NULL, 0, zeros, out, 1, NULL};
    session *trial = create(chosen, AESLAB_ENCRYPT);
    int status = import_key(trial, zeros);
    if (status == 0) {
        status = chosen->tag_len > 0 ? seal_to(trial, &m, out) : set_up(trial);
    }
    destroy(trial);
    return status != NOT_SUPPORTED;
}

extern const engine psa_engine;

static bool load(cipher *chosen) {
    void *library = library_for(chosen, &psa_engine);
    standard_mode mode = describe_standard(chosen);
    if (algorithms[mode] == 0) {
        return false;
    }
    int (*initialise)(void) = symbol(library, "psa_crypto_init");
    expect_zero(initialise());
    calls call = {
        .attributes = {.type = mode == CHACHA20_POLY1305 ? TYPE_CHACHA20 : TYPE_AES,
                       .usage = ENCRYPT_AND_DECRYPT,
                       .algorithm = algorithms[mode]},
        .key_len = chosen->key_len,
        .import_key = symbol(library, "psa_import_key"),
        .destroy_key = symbol(library, "psa_destroy_key"),
        .seal = symbol(library, "psa_aead_encrypt"),
        .open = symbol(library, "psa_aead_decrypt"),
        .set_up = {[AESLAB_ENCRYPT] = symbol(library, "psa_cipher_encrypt_setup"),
                   [AESLAB_DECRYPT] = symbol(library, "psa_cipher_decrypt_setup")},
        .set_iv = symbol(library, "psa_cipher_set_iv"),
        .update = symbol(library, "psa_cipher_update"),
        .abort = symbol(library, "psa_cipher_abort"),
    };
    return offer(chosen, mode, &call, sizeof call,
                 &(session_calls){create, destroy, set_key, start, crypt_piece, seal,
                                  open_message}) &&
           is_supported(chosen);
}

const engine psa_engine = {"psa", LIBRARY_USAGE, load, "tf_psa_crypto_version_get_number", version};
