/* wolfSSL 5, by wolfCrypt's one-shot calls. Its streaming GCM is up to a tenth quicker in
 * portable code, but a fifth slower on packets with AES instructions, and not in every build. */
#include "library.h"

#include <stdio.h>

/* Constants of its binary interface. */
enum { NO_DEVICE = -2, FOR_ENCRYPTION = 0, FOR_DECRYPTION = 1 };

typedef const uint8_t *bytes;

/* A mode fills in only what it uses. Arrays are by direction. */
typedef struct {
    standard_mode mode;
    uint32_t key_len;
    int (*init)(void *context, void *heap, int device);
    void (*free)(void *context);
    union {
        void *any;
        int (*aead)(void *context, bytes key, uint32_t len);
        int (*xts)(void *context, bytes key, uint32_t len, int use, void *heap, int device);
        int (*stream)(void *context, bytes key, uint32_t len, bytes iv, int use);
    } set_key;
    union {
        void *any;
        int (*aead)(void *context, uint8_t *out, bytes in, uint32_t len, bytes iv, uint32_t iv_len,
                    uint8_t *tag, uint32_t tag_len, bytes aad, uint32_t aad_len);
        int (*xts)(void *context, uint8_t *out, bytes in, uint32_t len, bytes iv, uint32_t iv_len);
        int (*stream)(void *context, uint8_t *out, bytes in, uint32_t len);
        int (*chacha_seal)(bytes key, bytes iv, bytes aad, uint32_t aad_len, bytes in, uint32_t len,
                           uint8_t *out, uint8_t *tag);
        int (*chacha_open)(bytes key, bytes iv, bytes aad, uint32_t aad_len, bytes in, uint32_t len,
                           bytes tag, uint8_t *out);
    } crypt[2];
} calls;

struct session {
    _Alignas(64) uint8_t context[CONTEXT_LEN];
    calls call;
    aeslab_direction direction;
    int use;
    uint8_t key[AESLAB_MAX_KEY];
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    self->direction = direction;
    self->use =
        direction == AESLAB_DECRYPT && self->call.mode != CTR ? FOR_DECRYPTION : FOR_ENCRYPTION;
    if (self->call.init != NULL) {
        expect_zero(self->call.init(self->context, NULL, NO_DEVICE));
    }
    return self;
}

static void destroy(session *self) {
    if (self->call.free != NULL) {
        self->call.free(self->context);
    }
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    const calls *call = &self->call;
    if (call->mode == GCM || call->mode == CCM) {
        expect_zero(call->set_key.aead(self->context, key, call->key_len));
    } else if (call->mode == XTS) {
        expect_zero(
            call->set_key.xts(self->context, key, call->key_len, self->use, NULL, NO_DEVICE));
    } else {
        memcpy(self->key, key, call->key_len);
    }
}

/* With the key, since a new IV alone does not always drop CTR's unused keystream. */
static void start(session *self, const uint8_t *iv) {
    expect_zero(
        self->call.set_key.stream(self->context, self->key, self->call.key_len, iv, self->use));
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    expect_zero(self->call.crypt[self->direction].stream(self->context, out, in, len));
}

static inline int crypt_whole(session *self, const message *m, aeslab_direction way) {
    const calls *call = &self->call;
    if (call->mode == XTS) {
        return call->crypt[way].xts(self->context, m->out, m->in, m->len, m->iv, m->iv_len);
    }
    if (call->mode != CHACHA20_POLY1305) {
        return call->crypt[way].aead(self->context, m->out, m->in, m->len, m->iv, m->iv_len, m->tag,
                                     AESLAB_TAG, m->aad, m->aad_len);
    }
    if (way == AESLAB_ENCRYPT) {
        return call->crypt[way].chacha_seal(self->key, m->iv, m->aad, m->aad_len, m->in, m->len,
                                            m->out, m->tag);
    }
    return call->crypt[way].chacha_open(self->key, m->iv, m->aad, m->aad_len, m->in, m->len, m->tag,
                                        m->out);
}

static void seal(session *self, const message *m) {
    expect_zero(crypt_whole(self, m, AESLAB_ENCRYPT));
}

static bool open_message(session *self, const message *m) {
    return crypt_whole(self, m, AESLAB_DECRYPT) == 0;
}

static const char *version(void *library) {
    static char text[48];
    const char *(*number)(void) = symbol(library, "wolfSSL_lib_version");
    snprintf(text, sizeof text, "wolfSSL %s", number());
    if (!starts_with(text, "wolfSSL 5.")) {
        refuse_version(text, "version 5");
    }
    return text;
}

extern const engine wolfssl_engine;

static bool load(cipher *chosen) {
    static const char *const prefixes[NO_MODE + 1] = {
        [CBC] = "wc_AesCbc", [CTR] = "wc_AesCtr", [XTS] = "wc_AesXts",
        [GCM] = "wc_AesGcm", [CCM] = "wc_AesCcm", [CHACHA20_POLY1305] = "wc_ChaCha20Poly1305_"};
    void *library = library_for(chosen, &wolfssl_engine);
    standard_mode mode = describe_standard(chosen);
    const char *prefix = prefixes[mode];
    void *encrypt = prefix != NULL ? optional_symbol(library, "%sEncrypt", prefix) : NULL;
    if (encrypt == NULL) {
        return false;
    }
    int (*initialise)(void) = symbol(library, "wolfCrypt_Init");
    expect_zero(initialise());
    calls call = {.mode = mode, .key_len = chosen->key_len};
    call.crypt[AESLAB_ENCRYPT].any = encrypt;
    call.crypt[AESLAB_DECRYPT].any = mode == CTR ? encrypt : symbol(library, "%sDecrypt", prefix);
    if (mode != CHACHA20_POLY1305) {
        call.set_key.any = symbol(library, "%sSetKey", mode >= XTS ? prefix : "wc_Aes");
        call.init = mode == XTS ? NULL : symbol(library, "wc_AesInit");
        call.free = symbol(library, "%sFree", mode == XTS ? prefix : "wc_Aes");
    }
    return offer(
        chosen, mode, &call, sizeof call,
        &(session_calls){create, destroy, set_key, start, crypt_piece, seal, open_message});
}

const engine wolfssl_engine = {"wolfssl", LIBRARY_USAGE, load, "wolfSSL_lib_version", version};
