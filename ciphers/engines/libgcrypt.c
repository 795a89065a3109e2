/* libgcrypt 1. */
#include "library.h"

#include "backend.h"

#include <stdio.h>

/* Constants of its binary interface. */
enum { AES_128 = 7, CHACHA20 = 316 };
enum { RESET = 4, DISABLE_HWF = 63, SET_CCM_LENGTHS = 69, SET_DECRYPTION_TAG = 80 };
static const int mode_codes[] = {[ECB] = 1, [CBC] = 3, [CTR] = 6,      [XTS] = 13,
                                 [GCM] = 9, [CCM] = 8, [GCM_SIV] = 16, [CHACHA20_POLY1305] = 10};

typedef int bytes_function(void *handle, const void *bytes, size_t len);
typedef int crypt_function(void *handle, void *out, size_t out_len, const void *in, size_t len);

typedef struct {
    standard_mode mode;
    int algorithm;
    size_t key_len, iv_len;
    int (*open)(void **handle, int algorithm, int mode, unsigned flags);
    void (*close)(void *handle);
    int (*control)(void *handle, int command, void *data, size_t len);
    int (*get_tag)(void *handle, void *tag, size_t len);
    bytes_function *set_key, *set_iv, *authenticate, *check_tag;
    crypt_function *encrypt, *decrypt;
} calls;

struct session {
    calls call;
    void *handle;
    crypt_function *crypt;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    self->crypt = direction == AESLAB_ENCRYPT ? self->call.encrypt : self->call.decrypt;
    expect_zero(
        self->call.open(&self->handle, self->call.algorithm, mode_codes[self->call.mode], 0));
    return self;
}

static void destroy(session *self) {
    self->call.close(self->handle);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    expect_zero(self->call.set_key(self->handle, key, self->call.key_len));
}

static void start(session *self, const uint8_t *iv) {
    if (self->call.iv_len > 0) {
        expect_zero(self->call.set_iv(self->handle, iv, self->call.iv_len));
    }
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    expect_zero(self->crypt(self->handle, out, len, in, len));
}

/* In the other modes, a new IV is enough to begin a message. */
static inline void begin(session *self, const message *m) {
    if (self->call.mode == GCM_SIV) {
        expect_zero(self->call.control(self->handle, RESET, NULL, 0));
    }
    expect_zero(self->call.set_iv(self->handle, m->iv, m->iv_len));
    if (self->call.mode == CCM) {
        uint64_t lengths[] = {m->len, m->aad_len, AESLAB_TAG};
        expect_zero(self->call.control(self->handle, SET_CCM_LENGTHS, lengths, sizeof lengths));
    }
    if (m->aad_len > 0) {
        expect_zero(self->call.authenticate(self->handle, m->aad, m->aad_len));
    }
}

static void seal(session *self, const message *m) {
    begin(self, m);
    crypt_piece(self, m->in, m->out, m->len);
    if (self->call.mode != XTS) {
        expect_zero(self->call.get_tag(self->handle, m->tag, AESLAB_TAG));
    }
}

static bool open_message(session *self, const message *m) {
    standard_mode mode = self->call.mode;
    begin(self, m);
    if (mode == GCM_SIV) { /* its decryption checks the tag */
        expect_zero(self->call.control(self->handle, SET_DECRYPTION_TAG, m->tag, AESLAB_TAG));
    }
    return self->crypt(self->handle, m->out, m->len, m->in, m->len) == 0 &&
           (mode == XTS || mode == GCM_SIV ||
            self->call.check_tag(self->handle, m->tag, AESLAB_TAG) == 0);
}

/* This call also starts the library. */
static const char *version(void *library) {
    static char text[48];
    const char *(*check_version)(const char *) = symbol(library, "gcry_check_version");
    snprintf(text, sizeof text, "libgcrypt %s", check_version(NULL));
    if (!starts_with(text, "libgcrypt 1.")) {
        refuse_version(text, "version 1");
    }
    return text;
}

/* For the benchmark. The library reads its limits once, as it starts. */
static void limit_vectors(const cipher_request *request) {
    int (*control)(int, ...) = symbol(open_library(request->library), "gcry_control");
    if (request->backend->lanes < 2) {
        control(DISABLE_HWF, "intel-vaes-vpclmul", NULL);
    }
    if (request->backend->lanes < 4) {
        control(DISABLE_HWF, "intel-avx512", NULL);
    }
}

extern const engine libgcrypt_engine;

static bool load(cipher *chosen) {
    if (chosen->request.backend != NULL) {
        limit_vectors(&chosen->request);
    }
    void *library = library_for(chosen, &libgcrypt_engine);
    standard_mode mode = describe_standard(chosen);
    if (mode == NO_MODE) {
        return false;
    }
    calls call = {
        .mode = mode,
        .algorithm = mode == CHACHA20_POLY1305 ? CHACHA20
                                               : AES_128 + ((int)aes_bits(chosen, mode) - 128) / 64,
        .key_len = chosen->key_len,
        .iv_len = chosen->iv_len,
        .open = symbol(library, "gcry_cipher_open"),
        .close = symbol(library, "gcry_cipher_close"),
        .control = symbol(library, "gcry_cipher_ctl"),
        .get_tag = symbol(library, "gcry_cipher_gettag"),
        .set_key = symbol(library, "gcry_cipher_setkey"),
        .set_iv = symbol(library, "gcry_cipher_set%s", mode == CTR ? "ctr" : "iv"),
        .authenticate = symbol(library, "gcry_cipher_authenticate"),
        .check_tag = symbol(library, "gcry_cipher_checktag"),
        .encrypt = symbol(library, "gcry_cipher_encrypt"),
        .decrypt = symbol(library, "gcry_cipher_decrypt"),
    };
    void *trial;
    if (call.open(&trial, call.algorithm, mode_codes[mode], 0) != 0) {
        return false;
    }
    call.close(trial);
    chosen->any_iv_len = mode == GCM;
    return offer(
        chosen, mode, &call, sizeof call,
        &(session_calls){create, destroy, set_key, start, crypt_piece, seal, open_message});
}

const engine libgcrypt_engine = {"libgcrypt", LIBRARY_USAGE, load, "gcry_check_version", version};
