/* libcrypto 1.1.1, 3 or 4, loaded at run time so that building needs none of its headers. */
#include "cli/fail.h"
#include "engine.h"

#include <dlfcn.h>
#include <stdio.h>

/* Constants of OpenSSL's binary interface. */
enum {
    MODE_MASK = 0xF0007,
    MODE_STREAM = 0,
    MODE_ECB = 1,
    MODE_CBC = 2,
    MODE_CFB = 3,
    MODE_OFB = 4,
    MODE_CTR = 5,
    MODE_GCM = 6,
    MODE_CCM = 7,
    MODE_XTS = 0x10001,
    MODE_WRAP = 0x10002,
    MODE_OCB = 0x10003,
    MODE_SIV = 0x10004,
    MODE_GCM_SIV = 0x10005,
    FLAG_AEAD = 0x200000,
    SET_IV_LENGTH = 0x9,
    GET_TAG = 0x10,
    SET_TAG = 0x11,
    INFO_CPU_SETTINGS = 1008,
    INIT_LOAD_CONFIG = 0x40
};

static struct {
    void *library;
    const void *cipher;
    unsigned long mode;
    bool has_tag, legacy;
    engine shape;
    void *(*new_context)(void);
    int (*init)(void *, const void *, void *, const uint8_t *, const uint8_t *, int);
    int (*update[2])(void *, uint8_t *, int *, const uint8_t *, int); /* by direction */
    int (*final)(void *, uint8_t *, int *);
    int (*control)(void *, int, int, void *);
    int (*set_padding)(void *, int);
} crypto;

typedef struct {
    void *context;
    aeslab_direction direction;
    uint8_t tag[AESLAB_TAG];
} session;

static void *function(const char *name) {
    void *symbol = dlsym(crypto.library, name);
    if (symbol == NULL) {
        refuse("this libcrypto has no %s; versions 1.1.1, 3 and 4 are supported", name);
    }
    return symbol;
}

/* Version 3 renamed the getters. */
static void *getter(const char *name, const char *old_name) {
    void *symbol = dlsym(crypto.library, name);
    return symbol != NULL ? symbol : function(old_name);
}

static int cipher_number(const char *name, const char *old_name) {
    int (*get)(const void *) = getter(name, old_name);
    return get(crypto.cipher);
}

static _Noreturn void fail_to(const char *action) {
    unsigned long (*last_error)(void) = function("ERR_peek_last_error");
    const char *(*reason_of)(unsigned long) = function("ERR_reason_error_string");
    const char *reason = reason_of(last_error());
    fail(EXIT_CHECK_FAILED, "OpenSSL could not %s: %s", action,
         reason != NULL ? reason : "it gave no reason");
}

static void expect(int result, const char *action) {
    if (result <= 0) {
        fail_to(action);
    }
}

static void *open_session(void) {
    session *self = allocate(sizeof *self);
    self->context = crypto.new_context();
    expect(self->context != NULL, "make a context");
    expect(crypto.init(self->context, crypto.cipher, NULL, NULL, NULL, 1), "select the cipher");
    crypto.set_padding(self->context, 0);
    return self;
}

static void turn(session *self, aeslab_direction direction) {
    if (crypto.has_tag && direction == AESLAB_DECRYPT) {
        expect(crypto.control(self->context, GET_TAG, AESLAB_TAG, self->tag), "give the tag");
    }
    expect(crypto.init(self->context, crypto.cipher, NULL, NULL, NULL, direction == AESLAB_ENCRYPT),
           "change direction");
    crypto.set_padding(self->context, 0);
    self->direction = direction;
}

static void start(void *opaque, const uint8_t *key, const uint8_t *iv, aeslab_direction direction) {
    session *self = opaque;
    void *context = self->context;
    bool is_siv = crypto.mode == MODE_SIV;
    if (direction != self->direction) {
        turn(self, direction);
    }
    if (crypto.has_tag && !is_siv) {
        expect(crypto.control(context, SET_IV_LENGTH, AESLAB_NONCE, NULL), "set the IV's length");
    }
    if (crypto.mode == MODE_CCM || crypto.mode == MODE_OCB) {
        expect(crypto.control(context, SET_TAG, AESLAB_TAG, NULL), "set the tag's length");
    }
    bool takes_iv = crypto.shape.iv_len > 0 && !is_siv;
    expect(crypto.init(context, NULL, NULL, key, takes_iv ? iv : NULL, -1), "set the key and IV");
    if (crypto.has_tag && direction == AESLAB_DECRYPT) {
        expect(crypto.control(context, SET_TAG, AESLAB_TAG, self->tag), "set the tag");
    }
    if (is_siv) { /* RFC 5297 passes a nonce as associated data. */
        int written;
        expect(crypto.update[direction](context, NULL, &written, iv, AESLAB_BLOCK),
               "set the nonce");
    }
}

static void crypt_piece(void *opaque, const uint8_t *in, uint8_t *out, size_t len) {
    session *self = opaque;
    int written = 0;
    if (crypto.mode == MODE_CCM) {
        expect(crypto.update[self->direction](self->context, NULL, &written, NULL, (int)len),
               "set the message's length");
    }
    expect(crypto.update[self->direction](self->context, out, &written, in, (int)len),
           "process the message");
    if ((size_t)written != len) {
        fail(EXIT_CHECK_FAILED, "OpenSSL returned %d bytes for %zu", written, len);
    }
}

static void finish(void *opaque) {
    session *self = opaque;
    uint8_t rest[2 * AESLAB_BLOCK];
    int written = 0;
    expect(crypto.final(self->context, rest, &written), "end the message");
}

static const void *find_cipher(const char *name) {
    const void *(*by_name)(const char *) = function("EVP_get_cipherbyname");
    const void *(*fetch)(void *, const char *, const char *) =
        dlsym(crypto.library, "EVP_CIPHER_fetch");
    if (fetch == NULL) {
        return by_name(name);
    }
    const void *cipher = fetch(NULL, name, NULL);
    if (cipher == NULL) {
        void *(*load)(void *, const char *, int) = function("OSSL_PROVIDER_try_load");
        crypto.legacy = load(NULL, "legacy", 1) != NULL;
        cipher = fetch(NULL, name, NULL);
    }
    return cipher;
}

engine openssl_engine(const options *given) {
    crypto.library = dlopen(option_required(given, "--libcrypto"), RTLD_NOW | RTLD_GLOBAL);
    if (crypto.library == NULL) {
        refuse("cannot load libcrypto: %s", dlerror());
    }
    int (*initialise)(uint64_t, const void *) = function("OPENSSL_init_crypto");
    expect(initialise(INIT_LOAD_CONFIG, NULL), "start");
    crypto.new_context = function("EVP_CIPHER_CTX_new");
    crypto.init = function("EVP_CipherInit_ex");
    crypto.update[AESLAB_ENCRYPT] = function("EVP_EncryptUpdate");
    crypto.update[AESLAB_DECRYPT] = function("EVP_DecryptUpdate");
    crypto.final = function("EVP_CipherFinal_ex");
    crypto.control = function("EVP_CIPHER_CTX_ctrl");
    crypto.set_padding = function("EVP_CIPHER_CTX_set_padding");

    const char *name = option_required(given, "--cipher");
    crypto.cipher = find_cipher(name);
    if (crypto.cipher == NULL) {
        fail(EXIT_INCONCLUSIVE, "this libcrypto has no cipher '%.80s'", name);
    }
    unsigned long (*flags_of)(const void *) = getter("EVP_CIPHER_get_flags", "EVP_CIPHER_flags");
    crypto.mode = flags_of(crypto.cipher) & MODE_MASK;
    crypto.has_tag = (flags_of(crypto.cipher) & FLAG_AEAD) != 0;
    engine cipher = {
        .key_len = cipher_number("EVP_CIPHER_get_key_length", "EVP_CIPHER_key_length"),
        .iv_len = cipher_number("EVP_CIPHER_get_iv_length", "EVP_CIPHER_iv_length"),
        .block_len = cipher_number("EVP_CIPHER_get_block_size", "EVP_CIPHER_block_size"),
        .decrypts = true,
        .in_place = true,
        .whole_messages = crypto.has_tag || crypto.mode == MODE_XTS,
        .open = open_session,
        .start = start,
        .crypt = crypt_piece,
        .finish = crypto.has_tag ? finish : NULL,
    };
    if (crypto.has_tag) {
        cipher.iv_len = crypto.mode == MODE_SIV ? AESLAB_BLOCK : AESLAB_NONCE;
    }
    if (crypto.mode == MODE_ECB) {
        cipher.iv_len = 0; /* Some versions report one. */
    }
    if (crypto.mode == MODE_XTS || crypto.mode == MODE_OCB) {
        cipher.block_len = AESLAB_BLOCK;
    }
    crypto.shape = cipher;
    return cipher;
}

static const char *mode_name(void) {
    static const struct {
        unsigned long code;
        const char *name;
    } modes[] = {
        {MODE_STREAM, "stream"},   {MODE_ECB, "ecb"},   {MODE_CBC, "cbc"}, {MODE_CFB, "cfb"},
        {MODE_OFB, "ofb"},         {MODE_CTR, "ctr"},   {MODE_GCM, "gcm"}, {MODE_CCM, "ccm"},
        {MODE_XTS, "xts"},         {MODE_WRAP, "wrap"}, {MODE_OCB, "ocb"}, {MODE_SIV, "siv"},
        {MODE_GCM_SIV, "gcm-siv"},
    };
    for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++) {
        if (modes[i].code == crypto.mode) {
            return modes[i].name;
        }
    }
    return "unknown";
}

void openssl_describe(void) {
    const char *(*version)(int) = function("OpenSSL_version");
    const char *(*long_name)(int) = function("OBJ_nid2ln");
    const char *(*info)(int) = dlsym(crypto.library, "OPENSSL_info");
    const char *capabilities = info != NULL ? info(INFO_CPU_SETTINGS) : NULL;
    int identifier = cipher_number("EVP_CIPHER_get_nid", "EVP_CIPHER_nid");
    printf("version=%s\n", version(0));
    printf("capabilities=%s\n", capabilities != NULL ? capabilities : "");
    printf("name=%s\n", identifier > 0 ? long_name(identifier) : "");
    printf("mode=%s\nlegacy=%d\n", mode_name(), crypto.legacy);
}
