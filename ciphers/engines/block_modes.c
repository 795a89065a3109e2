/* ECB, CBC and CTR around a plug-in that exports only a block cipher. */
#include "plugin.h"

#include "bytes.h"
#include "fail.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_BLOCK = 64, KEYSTREAM = 512, SPARE = 256 /* for a cipher that overruns its output */ };

struct session {
    void *state;
    void *(*expand_key)(const uint8_t *key, size_t key_len, unsigned rounds);
    void (*crypt_block)(const void *state, const uint8_t *in, uint8_t *out);
    void (*stop)(void *state);
    bool decrypts;
    unsigned rounds;
    size_t key_len, block_len;
    size_t used, made;        /* of CTR's keystream */
    uint8_t chain[MAX_BLOCK]; /* CBC's last ciphertext block, or CTR's next counter */
    uint8_t low_byte;         /* of that counter, whose own is stale */
    uint8_t counters[KEYSTREAM];
    uint8_t work[KEYSTREAM + SPARE];
};

/* By words where it can, so that a fast cipher's timings are not those of the mode. */
INLINE void xor_bytes(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t len) {
    size_t i = 0;
    for (; i + 8 <= len; i += 8) {
        store64_le(out + i, load64_le(a + i) ^ load64_le(b + i));
    }
    for (; i < len; i++) {
        out[i] = a[i] ^ b[i];
    }
}

static void ecb(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    for (size_t i = 0; i < len; i += self->block_len) {
        self->crypt_block(self->state, in + i, out + i);
    }
}

static void cbc(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    size_t block = self->block_len;
    const uint8_t *previous = self->chain;
    for (size_t i = 0; i < len; i += block) {
        if (self->decrypts) {
            self->crypt_block(self->state, in + i, self->work);
            xor_bytes(out + i, self->work, previous, block);
        } else {
            xor_bytes(self->work, in + i, previous, block);
            self->crypt_block(self->state, self->work, out + i);
        }
        previous = (self->decrypts ? in : out) + i;
    }
    memmove(self->chain, previous, block);
}

/* The whole block is one big-endian counter, as in our AES. Several counters are written before any
 * is read, or each block would wait for the store of its last byte. */
static void make_keystream(session *self, size_t wanted) {
    size_t block = self->block_len;
    size_t len = 0;
    for (; len < wanted && len + block <= KEYSTREAM; len += block) {
        memcpy(self->counters + len, self->chain, block);
        self->counters[len + block - 1] = self->low_byte++;
        if (self->low_byte == 0) {
            increment_be(self->chain, block - 1);
        }
    }
    ecb(self, self->counters, self->work, len);
    self->used = 0;
    self->made = len;
}

static void ctr(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    for (size_t i = 0; i < len;) {
        if (self->used == self->made) {
            make_keystream(self, len - i);
        }
        size_t left = self->made - self->used;
        size_t taken = len - i < left ? len - i : left;
        xor_bytes(out + i, in + i, self->work + self->used, taken);
        self->used += taken;
        i += taken;
    }
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->decrypts = direction == AESLAB_DECRYPT && chosen->crypt != ctr;
    self->expand_key = plugin_function(chosen, "aeslab_plugin_expand_key");
    self->crypt_block = plugin_function(chosen, self->decrypts ? "aeslab_plugin_decrypt_block"
                                                               : "aeslab_plugin_encrypt_block");
    self->stop = plugin_function(chosen, "aeslab_plugin_stop");
    self->rounds = chosen->request.rounds;
    self->key_len = chosen->key_len;
    self->block_len = chosen->crypt == ctr ? chosen->iv_len : chosen->block_len;
    return self;
}

static void stop(session *self) {
    if (self->state != NULL) {
        self->stop(self->state);
    }
}

static void destroy(session *self) {
    stop(self);
    free(self);
}

static void set_key(session *self, const uint8_t *key) {
    stop(self);
    self->state = self->expand_key(key, self->key_len, self->rounds);
    if (self->state == NULL) {
        fail(EXIT_CHECK_FAILED, "the plug-in refused a key of %zu bytes, or %u rounds",
             self->key_len, self->rounds);
    }
}

static void start(session *self, const uint8_t *iv) {
    memcpy(self->chain, iv, self->block_len);
    self->low_byte = iv[self->block_len - 1];
    self->used = self->made = 0;
}

static void start_without_iv(session *self, const uint8_t *iv) {
    (void)self, (void)iv;
}

void load_block_modes(cipher *chosen) {
    const char *mode = chosen->request.block_mode != NULL ? chosen->request.block_mode : "ecb";
    chosen->crypt = strcmp(mode, "cbc") == 0 ? cbc : strcmp(mode, "ctr") == 0 ? ctr : ecb;
    if (chosen->crypt == ecb && strcmp(mode, "ecb") != 0) {
        refuse("a plug-in with a block cipher runs in ecb, cbc or ctr, not '%.40s'", mode);
    }
    if (chosen->crypt == cbc && chosen->iv_len != chosen->block_len) {
        refuse("in cbc, the IV must be as long as a block");
    }
    if (chosen->crypt == ctr && (chosen->iv_len == 0 || chosen->iv_len > MAX_BLOCK)) {
        refuse("in ctr, the IV must be as long as a block");
    }
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    chosen->start = chosen->crypt == ecb ? start_without_iv : start;
    chosen->decrypts = chosen->crypt == ctr ||
                       dlsym((void *)chosen->handle, "aeslab_plugin_decrypt_block") != NULL;
}
