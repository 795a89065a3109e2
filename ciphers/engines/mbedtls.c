/* Mbed TLS 2 and 3, by each mode's own calls. Version 4 has only those of psa.c. */
#include "library.h"

#include <stdio.h>

/* Constants of its binary interface. */
enum { CIPHER_ID_AES = 2, OPERATION_ENCRYPT = 1 };

typedef const uint8_t *bytes;

/* A mode fills in only what it uses. */
typedef struct {
    standard_mode mode;
    unsigned key_bits;
    void (*init)(void *context), (*free)(void *context);
    int (*set_aes_key[2])(void *context, bytes key, unsigned bits); /* by direction */
    int (*set_aead_key)(void *context, int cipher, bytes key, unsigned bits);
    int (*set_chacha_key)(void *context, bytes key);
    int (*with_iv)(void *context, int operation, size_t len, bytes iv, bytes in, uint8_t *out);
    int (*ctr)(void *context, size_t len, size_t *used, uint8_t *counter, uint8_t *keystream,
               bytes in, uint8_t *out);
    union {
        void *any;
        int (*gcm)(void *context, int operation, size_t len, bytes iv, size_t iv_len, bytes aad,
                   size_t aad_len, bytes in, uint8_t *out, size_t tag_len, uint8_t *tag);
        int (*ccm)(void *context, size_t len, bytes iv, size_t iv_len, bytes aad, size_t aad_len,
                   bytes in, uint8_t *out, uint8_t *tag, size_t tag_len);
        int (*chacha)(void *context, size_t len, bytes iv, bytes aad, size_t aad_len, bytes in,
                      uint8_t *out, uint8_t *tag);
    } seal;
    union {
        void *any;
        int (*gcm)(void *context, size_t len, bytes iv, size_t iv_len, bytes aad, size_t aad_len,
                   bytes tag, size_t tag_len, bytes in, uint8_t *out);
        int (*ccm)(void *context, size_t len, bytes iv, size_t iv_len, bytes aad, size_t aad_len,
                   bytes in, uint8_t *out, bytes tag, size_t tag_len);
        int (*chacha)(void *context, size_t len, bytes iv, bytes aad, size_t aad_len, bytes tag,
                      bytes in, uint8_t *out);
    } open;
} calls;

struct session {
    _Alignas(64) uint8_t context[CONTEXT_LEN];
    calls call;
    aeslab_direction direction;
    uint8_t iv[AESLAB_BLOCK], keystream[AESLAB_BLOCK];
    size_t used;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    self->direction = direction;
    self->call.init(self->context);
    return self;
}

static void destroy(session *self) {
    self->call.free(self->context);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    const calls *call = &self->call;
    if (call->mode == CHACHA20_POLY1305) {
        expect_zero(call->set_chacha_key(self->context, key));
    } else if (call->mode >= GCM) {
        expect_zero(call->set_aead_key(self->context, CIPHER_ID_AES, key, call->key_bits));
    } else {
        expect_zero(call->set_aes_key[self->direction](self->context, key, call->key_bits));
    }
}

static void start(session *self, const uint8_t *iv) {
    memcpy(self->iv, iv, AESLAB_BLOCK);
    self->used = 0;
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    const calls *call = &self->call;
    if (call->mode == CTR) {
        expect_zero(call->ctr(self->context, len, &self->used, self->iv, self->keystream, in, out));
    } else {
        expect_zero(call->with_iv(self->context, self->direction == AESLAB_ENCRYPT, len, self->iv,
                                  in, out));
    }
}

static void seal(session *self, const message *m) {
    const calls *call = &self->call;
    void *context = self->context;
    if (call->mode == GCM) {
        expect_zero(call->seal.gcm(context, OPERATION_ENCRYPT, m->len, m->iv, m->iv_len, m->aad,
                                   m->aad_len, m->in, m->out, AESLAB_TAG, m->tag));
    } else if (call->mode == CCM) {
        expect_zero(call->seal.ccm(context, m->len, m->iv, m->iv_len, m->aad, m->aad_len, m->in,
                                   m->out, m->tag, AESLAB_TAG));
    } else if (call->mode == CHACHA20_POLY1305) {
        expect_zero(
            call->seal.chacha(context, m->len, m->iv, m->aad, m->aad_len, m->in, m->out, m->tag));
    } else {
        expect_zero(call->with_iv(context, self->direction == AESLAB_ENCRYPT, m->len, m->iv, m->in,
                                  m->out));
    }
}

static bool open_message(session *self, const message *m) {
    const calls *call = &self->call;
    void *context = self->context;
    switch (call->mode) {
    case GCM:
        return call->open.gcm(context, m->len, m->iv, m->iv_len, m->aad, m->aad_len, m->tag,
                              AESLAB_TAG, m->in, m->out) == 0;
    case CCM:
        return call->open.ccm(context, m->len, m->iv, m->iv_len, m->aad, m->aad_len, m->in, m->out,
                              m->tag, AESLAB_TAG) == 0;
    case CHACHA20_POLY1305:
        return call->open.chacha(context, m->len, m->iv, m->aad, m->aad_len, m->tag, m->in,
                                 m->out) == 0;
    default:
        seal(self, m);
        return true;
    }
}

static const char *version(void *library) {
    static char text[48];
    unsigned (*get_number)(void) = symbol(library, "mbedtls_version_get_number");
    unsigned number = get_number();
    snprintf(text, sizeof text, "Mbed TLS %u.%u.%u", number >> 24, number >> 16 & 0xff,
             number >> 8 & 0xff);
    if (number >> 24 == 4) {
        refuse("it is %s, whose ciphers are in libtfpsacrypto: name that", text);
    }
    if (number >> 24 != 2 && number >> 24 != 3) {
        refuse_version(text, "versions 2 to 4");
    }
    return text;
}

/* These two are false for a mode that the build leaves out. */
static bool find_aead(void *library, const char *module, calls *call) {
    void *set = optional_symbol(library, "mbedtls_%s_setkey", module);
    if (set != NULL) {
        call->set_aead_key = set;
        call->set_chacha_key = set;
        call->seal.any =
            symbol(library, "mbedtls_%s_%scrypt_and_tag", module, call->mode == GCM ? "" : "en");
        call->open.any = symbol(library, "mbedtls_%s_auth_decrypt", module);
    }
    return set != NULL;
}

static bool find_unauthenticated(void *library, const char *module, const char *mode, calls *call) {
    void *crypt = optional_symbol(library, "mbedtls_aes_crypt_%s", mode);
    if (crypt != NULL) {
        call->with_iv = crypt;
        call->ctr = crypt;
        call->set_aes_key[AESLAB_ENCRYPT] = symbol(library, "mbedtls_%s_setkey_enc", module);
        call->set_aes_key[AESLAB_DECRYPT] =
            symbol(library, "mbedtls_%s_setkey_%s", module, call->mode == CTR ? "enc" : "dec");
    }
    return crypt != NULL;
}

extern const engine mbedtls_engine;

static bool load(cipher *chosen) {
    static const char *const modules[NO_MODE + 1] = {
        [CBC] = "aes", [CTR] = "aes", [XTS] = "aes_xts",
        [GCM] = "gcm", [CCM] = "ccm", [CHACHA20_POLY1305] = "chachapoly"};
    void *library = library_for(chosen, &mbedtls_engine);
    standard_mode mode = describe_standard(chosen);
    const char *module = modules[mode];
    calls call = {.mode = mode, .key_bits = 8 * (unsigned)chosen->key_len};
    if (module == NULL ||
        !(mode >= GCM ? find_aead(library, module, &call)
                      : find_unauthenticated(library, module, chosen->mode, &call))) {
        return false;
    }
    call.init = symbol(library, "mbedtls_%s_init", module);
    call.free = symbol(library, "mbedtls_%s_free", module);
    chosen->any_iv_len = mode == GCM;
    return offer(
        chosen, mode, &call, sizeof call,
        &(session_calls){create, destroy, set_key, start, crypt_piece, seal, open_message});
}

const engine mbedtls_engine = {"mbedtls", LIBRARY_USAGE, load, "mbedtls_version_get_number",
                               version};
