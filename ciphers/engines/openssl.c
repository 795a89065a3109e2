/* libcrypto 1.1.1, 3 or 4, loaded at run time so that building needs none of its headers. */
#include "library.h"

#include <ctype.h>

/* Constants of OpenSSL's binary interface. */
enum {
    MODE_MASK = 0xF0007,
    MODE_ECB = 1,
    MODE_GCM = 6,
    MODE_CCM = 7,
    MODE_XTS = 0x10001,
    MODE_OCB = 0x10003,
    MODE_SIV = 0x10004,
    MODE_GCM_SIV = 0x10005,
    FLAG_AEAD = 0x200000,
    SET_IV_LENGTH = 0x9,
    GET_TAG = 0x10,
    SET_TAG = 0x11,
    OCTET_STRING = 5,
    INFO_CPU_SETTINGS = 1008,
    INIT_LOAD_CONFIG = 0x40
};

typedef int update_function(void *context, uint8_t *out, int *written, const uint8_t *in, int len);

/* OSSL_PARAM. A list of them ends with zeros. */
typedef struct {
    const char *key;
    unsigned type;
    void *data;
    size_t len, written;
} parameter;

/* A process has one libcrypto. */
static struct {
    void *library;
    void *legacy; /* that provider, if a cipher needed it */
    int (*init)(void *, const void *, void *, const uint8_t *, const uint8_t *, int);
    int (*final)(void *, uint8_t *, int *);
    int (*control)(void *, int, int, void *);
    int (*get)(void *, parameter *), (*set)(void *, parameter *); /* null before version 3 */
} crypto;

struct session {
    void *context;
    update_function *update;
    const cipher *cipher;
    unsigned long mode;
    size_t iv_len; /* as the context has it */
    bool has_tag, decrypts;
    bool needs_key; /* a new IV alone does not begin a message */
    bool holds_aad; /* GCM-SIV keeps it for the next message, until it is given none */
    _Alignas(16) uint8_t key[ENGINE_MAX_KEY]; /* for the table code, an AES_KEY */
    uint8_t table_iv[AESLAB_BLOCK];
    void (*table_cbc)(const uint8_t *, uint8_t *, size_t, const void *, uint8_t *, int);
};

static void *function(const char *name) {
    return symbol(crypto.library, "%s", name);
}

/* Version 3 renamed the getters. */
static void *getter(const char *name, const char *old_name) {
    void *found = dlsym(crypto.library, name);
    return found != NULL ? found : function(old_name);
}

static int cipher_number(const cipher *chosen, const char *name, const char *old_name) {
    int (*get)(const void *) = getter(name, old_name);
    return get(chosen->handle);
}

static unsigned long cipher_flags(const cipher *chosen) {
    unsigned long (*get)(const void *) = getter("EVP_CIPHER_get_flags", "EVP_CIPHER_flags");
    return get(chosen->handle);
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

/* CCM needs them before the key. */
static void set_lengths(session *self, size_t iv_len) {
    if (self->has_tag && self->mode != MODE_SIV) {
        expect(crypto.control(self->context, SET_IV_LENGTH, (int)iv_len, NULL),
               "set the IV's length");
    }
    if (self->mode == MODE_CCM || self->mode == MODE_OCB) {
        expect(crypto.control(self->context, SET_TAG, AESLAB_TAG, NULL), "set the tag's length");
    }
    self->iv_len = iv_len;
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    void *(*new_context)(void) = function("EVP_CIPHER_CTX_new");
    int (*set_padding)(void *, int) = function("EVP_CIPHER_CTX_set_padding");
    session *self = allocate(sizeof *self);
    self->cipher = chosen;
    self->mode = cipher_flags(chosen) & MODE_MASK;
    self->has_tag = chosen->tag_len > 0;
    self->decrypts = direction == AESLAB_DECRYPT;
    self->needs_key = chosen->iv_len == 0 || self->mode == MODE_SIV;
    self->update = function(self->decrypts ? "EVP_DecryptUpdate" : "EVP_EncryptUpdate");
    self->context = new_context();
    expect(self->context != NULL, "make a context");
    expect(crypto.init(self->context, chosen->handle, NULL, NULL, NULL, !self->decrypts),
           "select the cipher");
    if (chosen->block_len > 1 && chosen->seal == NULL) {
        set_padding(self->context, 0); /* version 3 applies this anew with every IV, at a cost */
    }
    set_lengths(self, chosen->iv_len);
    return self;
}

static void destroy(session *self) {
    void (*free_context)(void *) = function("EVP_CIPHER_CTX_free");
    free_context(self->context);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    memcpy(self->key, key, self->cipher->key_len);
    expect(crypto.init(self->context, NULL, NULL, key, NULL, -1), "set the key");
}

static void announce(session *self, const uint8_t *data, size_t len, const char *action) {
    int written;
    expect(self->update(self->context, NULL, &written, data, (int)len), action);
}

/* Since version 3, control() only wraps these calls, which makes it slower. */
static inline void move_tag(session *self, int command, uint8_t *tag) {
    parameter list[2] = {{"tag", OCTET_STRING, tag, AESLAB_TAG, SIZE_MAX}};
    int (*move)(void *, parameter *) = command == GET_TAG ? crypto.get : crypto.set;
    expect(move != NULL ? move(self->context, list)
                        : crypto.control(self->context, command, AESLAB_TAG, tag),
           "pass the tag");
}

/* All that precedes the text. `key` is null to keep the last one. */
static inline __attribute__((always_inline)) void begin(session *self, const uint8_t *key,
                                                        const message *m) {
    bool is_siv = self->mode == MODE_SIV;
    if (key != NULL || m->iv_len != self->iv_len) {
        set_lengths(self, m->iv_len);
    }
    const uint8_t *iv = m->iv_len > 0 && !is_siv ? m->iv : NULL;
    expect(crypto.init(self->context, NULL, NULL, key, iv, -1), "set the key and IV");
    if (self->decrypts && self->has_tag && m->tag != NULL) {
        move_tag(self, SET_TAG, m->tag);
    }
    if (self->mode == MODE_CCM && m->in != NULL) {
        announce(self, NULL, m->len, "set the message's length");
    }
    if (self->holds_aad) {
        announce(self, m->iv, 0, "drop the associated data");
        self->holds_aad = false;
    }
    if (m->aad_len > 0) {
        announce(self, m->aad, m->aad_len, "take the associated data");
        self->holds_aad = self->mode == MODE_GCM_SIV;
    }
    if (is_siv) { /* RFC 5297 passes a nonce as the last associated data. */
        announce(self, m->iv, m->iv_len, "set the nonce");
    }
}

static const uint8_t *repeated_key(const session *self) {
    return self->needs_key ? self->key : NULL;
}

static void start(session *self, const uint8_t *iv) {
    begin(self, repeated_key(self), &(message){.iv = iv, .iv_len = self->cipher->iv_len});
}

static inline void expect_length(int written, size_t len) {
    if ((size_t)written != len) {
        fail(EXIT_CHECK_FAILED, "OpenSSL returned %d bytes for %zu", written, len);
    }
}

static inline void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    int written = 0;
    expect(self->update(self->context, out, &written, in, (int)len), "process the message");
    expect_length(written, len);
}

static void crypt_ccm_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    announce(self, NULL, len, "set the message's length");
    crypt_piece(self, in, out, len);
}

/* False on failure: CCM and SIV report a forgery in the update, and the others at the end. OCB
 * keeps a last partial block until the end. */
static inline bool crypt_to_end(session *self, const message *m) {
    int written = 0;
    int rest = 0;
    if (self->update(self->context, m->out, &written, m->in, (int)m->len) <= 0 ||
        (self->has_tag && crypto.final(self->context, m->out + written, &rest) <= 0)) {
        return false;
    }
    expect_length(written + (self->mode == MODE_OCB ? rest : 0), m->len);
    return true;
}

static void seal(session *self, const message *m) {
    begin(self, repeated_key(self), m);
    expect(crypt_to_end(self, m), "process the message");
    if (self->has_tag) {
        move_tag(self, GET_TAG, m->tag);
    }
}

static bool open_message(session *self, const message *m) {
    int written;
    begin(self, repeated_key(self), m);
    if (self->mode == MODE_CCM) { /* it needs no final call */
        return self->update(self->context, m->out, &written, m->in, (int)m->len) > 0;
    }
    return crypt_to_end(self, m);
}

/* As `openssl speed -evp`, which sets the key and the IV in one call. */
static void restart(session *self, const uint8_t *key, const message *m) {
    begin(self, key, m);
    expect(crypt_to_end(self, m), "process the message");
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
        crypto.legacy = load(NULL, "legacy", 1);
        cipher = fetch(NULL, name, NULL);
    }
    return cipher;
}

/* The codes count from 0, and again from MODE_XTS. */
static const char *mode_name(unsigned long code) {
    static const char *const low[] = {"stream", "ecb", "cbc", "cfb", "ofb", "ctr", "gcm", "ccm"};
    static const char *const high[] = {"xts", "wrap", "ocb", "siv", "gcm-siv"};
    if (code < COUNT_OF(low)) {
        return low[code];
    }
    return code - MODE_XTS < COUNT_OF(high) ? high[code - MODE_XTS] : "unknown";
}

static const char *version(void *library) {
    const char *(*text_of)(int) = symbol(library, "OpenSSL_version");
    const char *text = text_of(0);
    if (starts_with(text, "BoringSSL") || starts_with(text, "AWS-LC")) {
        return NULL;
    }
    if (!starts_with(text, "OpenSSL 1.1.1") && !starts_with(text, "OpenSSL 3.") &&
        !starts_with(text, "OpenSSL 4.")) {
        refuse_version(text, "OpenSSL 1.1.1, 3 and 4");
    }
    return text;
}

extern const engine openssl_engine;

static void load_library(cipher *chosen) {
    crypto.library = library_for(chosen, &openssl_engine);
    int (*initialise)(uint64_t, const void *) = function("OPENSSL_init_crypto");
    expect(initialise(INIT_LOAD_CONFIG, NULL), "start");
    crypto.init = function("EVP_CipherInit_ex");
    crypto.final = function("EVP_CipherFinal_ex");
    crypto.control = function("EVP_CIPHER_CTX_ctrl");
    crypto.get = dlsym(crypto.library, "EVP_CIPHER_CTX_get_params");
    crypto.set = dlsym(crypto.library, "EVP_CIPHER_CTX_set_params");
}

static void describe(cipher *chosen) {
    const char *(*long_name)(int) = function("OBJ_nid2ln");
    const char *(*info)(int) = dlsym(crypto.library, "OPENSSL_info");
    const char *capabilities = info != NULL ? info(INFO_CPU_SETTINGS) : NULL;
    chosen->facts[1] = (fact){"capabilities", capabilities != NULL ? capabilities : ""};
    chosen->facts[2] = (fact){"legacy", crypto.legacy != NULL ? "1" : "0"};
    int identifier = cipher_number(chosen, "EVP_CIPHER_get_nid", "EVP_CIPHER_nid");
    const char *name = identifier > 0 ? long_name(identifier) : "";
    for (size_t i = 0; name[i] != '\0' && i + 1 < sizeof chosen->name; i++) {
        chosen->name[i] = (char)tolower((unsigned char)name[i]);
    }
}

static bool load(cipher *chosen) {
    load_library(chosen);
    chosen->handle = find_cipher(chosen->request.name);
    if (chosen->handle == NULL) {
        return false;
    }
    describe(chosen);
    unsigned long mode = cipher_flags(chosen) & MODE_MASK;
    chosen->mode = mode_name(mode);
    chosen->key_len = cipher_number(chosen, "EVP_CIPHER_get_key_length", "EVP_CIPHER_key_length");
    chosen->iv_len = cipher_number(chosen, "EVP_CIPHER_get_iv_length", "EVP_CIPHER_iv_length");
    chosen->block_len = cipher_number(chosen, "EVP_CIPHER_get_block_size", "EVP_CIPHER_block_size");
    if ((cipher_flags(chosen) & FLAG_AEAD) != 0) {
        chosen->tag_len = AESLAB_TAG;
        chosen->iv_len = mode == MODE_SIV ? AESLAB_BLOCK : AESLAB_NONCE;
    }
    if (mode == MODE_ECB) {
        chosen->iv_len = 0; /* Some versions report one. */
    }
    if (mode == MODE_XTS || mode == MODE_OCB) {
        chosen->block_len = AESLAB_BLOCK;
        chosen->partial_from = mode == MODE_XTS ? AESLAB_BLOCK : 1;
    }
    if (chosen->tag_len > 0 || mode == MODE_XTS) {
        chosen->seal = seal;
        chosen->open = open_message;
    }
    chosen->max_len = mode == MODE_CCM ? MAX_CCM_LEN : 0;
    if (mode == MODE_XTS) {
        chosen->max_len = MAX_XTS_LEN;
    }
    chosen->any_iv_len = mode == MODE_GCM;
    chosen->decrypts = chosen->in_place = true;
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    chosen->start = start;
    chosen->crypt = mode == MODE_CCM ? crypt_ccm_piece : crypt_piece;
    chosen->restart = restart;
    return true;
}

const engine openssl_engine = {"openssl", LIBRARY_USAGE, load, "OpenSSL_version", version};

/* CBC by OpenSSL's table code, for the benchmark. Only AES_cbc_encrypt() reaches it by name, while
 * the same process also runs AES instructions. */
static session *table_create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->cipher = chosen;
    self->decrypts = direction == AESLAB_DECRYPT;
    self->table_cbc = function("AES_cbc_encrypt");
    return self;
}

static void table_set_key(session *self, const uint8_t *key) {
    int (*expand)(const uint8_t *, int, void *) =
        function(self->decrypts ? "AES_set_decrypt_key" : "AES_set_encrypt_key");
    expand(key, 8 * (int)self->cipher->key_len, self->key);
}

static void table_start(session *self, const uint8_t *iv) {
    memcpy(self->table_iv, iv, AESLAB_BLOCK);
}

static void table_crypt(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    self->table_cbc(in, out, len, self->key, self->table_iv, !self->decrypts);
}

static bool table_load(cipher *chosen) {
    load_library(chosen);
    chosen->create = table_create;
    chosen->set_key = table_set_key;
    chosen->start = table_start;
    chosen->crypt = table_crypt;
    return describe_aes(chosen) && strcmp(chosen->mode, "cbc") == 0;
}

const engine openssl_table_engine = {
    .name = "openssl-table", .usage = LIBRARY_USAGE, .load = table_load};
