/* libsodium 1: ChaCha20-Poly1305, and AES-256-GCM where it finds the instructions. */
#include "library.h"

#include <stdio.h>

typedef unsigned long long length;

/* `key` is the bare key for ChaCha20, and what `expand` makes of it for GCM. */
typedef struct {
    int (*expand)(void *state, const uint8_t *key);
    int (*seal)(uint8_t *out, uint8_t *tag, length *tag_len, const uint8_t *in, length len,
                const uint8_t *aad, length aad_len, const uint8_t *unused, const uint8_t *nonce,
                const void *key);
    int (*open)(uint8_t *out, uint8_t *unused, const uint8_t *in, length len, const uint8_t *tag,
                const uint8_t *aad, length aad_len, const uint8_t *nonce, const void *key);
} calls;

struct session {
    _Alignas(64) uint8_t key[CONTEXT_LEN];
    calls call;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    (void)direction;
    session *self = allocate(sizeof *self);
    self->call = *(const calls *)chosen->handle;
    return self;
}

static void set_key(session *self, const uint8_t *key) {
    if (self->call.expand != NULL) {
        expect_zero(self->call.expand(self->key, key));
    } else {
        memcpy(self->key, key, AESLAB_MAX_KEY);
    }
}

static void seal(session *self, const message *m) {
    expect_zero(self->call.seal(m->out, m->tag, NULL, m->in, m->len, m->aad, m->aad_len, NULL,
                                m->iv, self->key));
}

static bool open_message(session *self, const message *m) {
    return self->call.open(m->out, NULL, m->in, m->len, m->tag, m->aad, m->aad_len, m->iv,
                           self->key) == 0;
}

static const char *version(void *library) {
    static char text[48];
    const char *(*number)(void) = symbol(library, "sodium_version_string");
    snprintf(text, sizeof text, "libsodium %s", number());
    if (!starts_with(text, "libsodium 1.")) {
        refuse_version(text, "version 1");
    }
    return text;
}

extern const engine libsodium_engine;

static bool load(cipher *chosen) {
    void *library = library_for(chosen, &libsodium_engine);
    standard_mode mode = describe_standard(chosen);
    int (*initialise)(void) = symbol(library, "sodium_init");
    int (*has_gcm)(void) = symbol(library, "crypto_aead_aes256gcm_is_available");
    if (initialise() < 0) {
        fail(EXIT_CHECK_FAILED, "the library could not start");
    }
    calls call = {0};
    if (mode == CHACHA20_POLY1305) {
        call.seal = symbol(library, "crypto_aead_chacha20poly1305_ietf_encrypt_detached");
        call.open = symbol(library, "crypto_aead_chacha20poly1305_ietf_decrypt_detached");
    } else if (mode == GCM && chosen->key_len == AESLAB_MAX_KEY && has_gcm()) {
        call.expand = symbol(library, "crypto_aead_aes256gcm_beforenm");
        call.seal = symbol(library, "crypto_aead_aes256gcm_encrypt_detached_afternm");
        call.open = symbol(library, "crypto_aead_aes256gcm_decrypt_detached_afternm");
    } else {
        return false;
    }
    return offer(chosen, mode, &call, sizeof call,
                 &(session_calls){create, free_session, set_key, NULL, NULL, seal, open_message});
}

const engine libsodium_engine = {"libsodium", LIBRARY_USAGE, load, "sodium_version_string",
                                 version};
