#include "own_cipher.h"

#include "cli/cipher.h"
#include "cli/fail.h"

#include <string.h>

static struct {
    const aeslab_backend *backend;
    aeslab_mode mode;
    size_t key_len, iv_len;
    unsigned rounds, planted_steps;
} chosen;

typedef struct {
    cipher state;
    bool keyed;
    unsigned planted_steps;
    uint8_t iv[AESLAB_BLOCK], tag[AESLAB_TAG];
} session;

static void *open_session(void) {
    return allocate(sizeof(session));
}

static void start(void *opaque, const uint8_t *key, const uint8_t *iv, aeslab_direction direction) {
    session *self = opaque;
    if (!self->keyed) {
        self->state = (cipher){.mode = chosen.mode, .direction = direction};
        cipher_set_key(&self->state, chosen.backend, key, chosen.key_len, chosen.rounds);
        self->planted_steps = chosen.planted_steps;
        self->keyed = true;
    }
    memcpy(self->iv, iv, chosen.iv_len);
    aeslab_ctr_start(&self->state.chain, self->iv);
}

static void encrypt_message(void *opaque, const uint8_t *in, uint8_t *out, size_t len) {
    session *self = opaque;
    if (has_tag(self->state.mode)) {
        cipher_message(&self->state, self->iv, in, out, len, self->tag);
    } else {
        cipher_update(&self->state, in, out, len);
    }
}

/* A step takes about a cycle. */
static void encrypt_with_leak(void *opaque, const uint8_t *in, uint8_t *out, size_t len) {
    const session *self = opaque;
    encrypt_message(opaque, in, out, len);
    for (unsigned steps = (out[0] & 1U) * self->planted_steps; steps > 0; steps--) {
        __asm__ volatile("" : "+r"(steps));
    }
}

engine own_engine(const options *given) {
    engine own = engine_of_given_shape(given);
    if (own.iv_len > AESLAB_BLOCK) {
        refuse("--iv-bytes is at most 16 for AES");
    }
    chosen.backend = option_backend(given);
    chosen.mode = option_mode(given);
    chosen.key_len = own.key_len;
    chosen.iv_len = own.iv_len;
    chosen.rounds = (unsigned)option_number(given, "--rounds", 0, 1, AESLAB_MAX_ROUNDS);
    chosen.planted_steps = (unsigned)option_number(given, "--planted-leak", 0, 1, 1000000);
    own.open = open_session;
    own.start = start;
    own.crypt = chosen.planted_steps > 0 ? encrypt_with_leak : encrypt_message;
    return own;
}
