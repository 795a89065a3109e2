/* AES by libgcrypt. It needs the library's headers, so only the tests and the benchmark have it. */
#include "engine.h"

#if HAVE_GCRYPT
#include "backend.h"
#include "fail.h"

#include <gcrypt.h>

typedef struct {
    const char *name;
    int code;
    gcry_error_t (*set_iv)(gcry_cipher_hd_t handle, const void *iv, size_t len);
} known_mode;

static const known_mode modes[] = {
    {"ecb", GCRY_CIPHER_MODE_ECB, gcry_cipher_setiv},
    {"cbc", GCRY_CIPHER_MODE_CBC, gcry_cipher_setiv},
    {"ctr", GCRY_CIPHER_MODE_CTR, gcry_cipher_setctr},
    {"gcm", GCRY_CIPHER_MODE_GCM, gcry_cipher_setiv},
    {"gcm-siv", GCRY_CIPHER_MODE_GCM_SIV, gcry_cipher_setiv},
};

struct session {
    gcry_cipher_hd_t handle;
    __typeof__(gcry_cipher_encrypt) *crypt;
    const known_mode *mode;
    size_t key_len, iv_len;
};

static void expect(gcry_error_t error) {
    if (error != 0) {
        fail(EXIT_CHECK_FAILED, "libgcrypt failed: %s", gcry_strerror(error));
    }
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    static const int ciphers[] = {GCRY_CIPHER_AES128, GCRY_CIPHER_AES192, GCRY_CIPHER_AES256};
    session *self = allocate(sizeof *self);
    self->crypt = direction == AESLAB_ENCRYPT ? gcry_cipher_encrypt : gcry_cipher_decrypt;
    self->mode = chosen->handle;
    self->key_len = chosen->key_len;
    self->iv_len = chosen->iv_len;
    expect(gcry_cipher_open(&self->handle, ciphers[self->key_len / 8 - 2], self->mode->code, 0));
    return self;
}

static void destroy(session *self) {
    gcry_cipher_close(self->handle);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    expect(gcry_cipher_setkey(self->handle, key, self->key_len));
}

static void start(session *self, const uint8_t *iv) {
    if (self->iv_len > 0) {
        expect(self->mode->set_iv(self->handle, iv, self->iv_len));
    }
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    expect(self->crypt(self->handle, out, len, in, len));
}

static inline void begin(session *self, const message *m) {
    gcry_cipher_reset(self->handle);
    expect(gcry_cipher_setiv(self->handle, m->iv, m->iv_len));
    if (m->aad_len > 0) {
        expect(gcry_cipher_authenticate(self->handle, m->aad, m->aad_len));
    }
}

static void seal(session *self, const message *m) {
    begin(self, m);
    crypt_piece(self, m->in, m->out, m->len);
    expect(gcry_cipher_gettag(self->handle, m->tag, AESLAB_TAG));
}

static bool open_message(session *self, const message *m) {
    begin(self, m);
    if (self->mode->code == GCRY_CIPHER_MODE_GCM_SIV) {
        expect(gcry_cipher_set_decryption_tag(self->handle, m->tag, AESLAB_TAG));
    }
    return gcry_cipher_decrypt(self->handle, m->out, m->len, m->in, m->len) == 0 &&
           gcry_cipher_checktag(self->handle, m->tag, AESLAB_TAG) == 0;
}

/* The library reads its limits once, as gcry_check_version() first starts it. */
static const char *start_library(const aeslab_backend *widest) {
    if (widest != NULL && widest->lanes < 2) {
        gcry_control(GCRYCTL_DISABLE_HWF, "intel-vaes-vpclmul", NULL);
    }
    if (widest != NULL && widest->lanes < 4) {
        gcry_control(GCRYCTL_DISABLE_HWF, "intel-avx512", NULL);
    }
    return gcry_check_version(NULL);
}

static bool load(cipher *chosen) {
    chosen->facts[0] = (fact){"version", start_library(chosen->request.backend)};
    if (!describe_aes(chosen)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strcmp(chosen->mode, modes[i].name) == 0) {
            chosen->handle = &modes[i];
        }
    }
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    if (chosen->tag_len > 0) {
        chosen->seal = seal;
        chosen->open = open_message;
    } else {
        chosen->start = start;
        chosen->crypt = crypt_piece;
    }
    return chosen->handle != NULL;
}

const engine libgcrypt_engine = {"libgcrypt", "--cipher NAME", load};
#endif
