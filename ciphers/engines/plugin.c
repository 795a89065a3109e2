/* A shared library with the interface of experiments/native/include/aeslab_plugin.h. */
#include "engine.h"

#include "fail.h"

#include <dlfcn.h>
#include <string.h>

struct session {
    void *state;
    size_t (*crypt)(void *state, const uint8_t *in, uint8_t *out, size_t len);
    void *(*start)(const uint8_t *key, size_t key_len, const uint8_t *iv, size_t iv_len);
    void (*stop)(void *state);
    size_t key_len, iv_len;
    uint8_t key[ENGINE_MAX_KEY]; /* a plug-in takes it anew with each IV */
};

static void *required(const cipher *chosen, const char *name) {
    void *symbol = dlsym((void *)chosen->handle, name);
    if (symbol == NULL) {
        refuse("the plug-in does not export %s", name);
    }
    return symbol;
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->start = required(chosen, "aeslab_plugin_start");
    self->crypt = required(chosen, direction == AESLAB_ENCRYPT ? "aeslab_plugin_encrypt"
                                                               : "aeslab_plugin_decrypt");
    self->stop = required(chosen, "aeslab_plugin_stop");
    self->key_len = chosen->key_len;
    self->iv_len = chosen->iv_len;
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
    memcpy(self->key, key, self->key_len);
}

static void start(session *self, const uint8_t *iv) {
    stop(self);
    self->state = self->start(self->key, self->key_len, iv, self->iv_len);
    if (self->state == NULL) {
        fail(EXIT_CHECK_FAILED, "the plug-in refused a key of %zu bytes and an IV of %zu",
             self->key_len, self->iv_len);
    }
}

static void crypt_piece(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    size_t written = self->crypt(self->state, in, out, len);
    if (written != len) {
        fail(EXIT_CHECK_FAILED, "wrong length: the plug-in returned %zu bytes for %zu", written,
             len);
    }
}

static bool load(cipher *chosen) {
    void *library = dlopen(chosen->request.library, RTLD_NOW);
    if (library == NULL) {
        refuse("cannot load the plug-in: %s", dlerror());
    }
    chosen->handle = library;
    destroy(create(chosen, AESLAB_ENCRYPT)); /* refuses a library that lacks a function */
    chosen->decrypts = dlsym(library, "aeslab_plugin_decrypt") != NULL;
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    chosen->start = start;
    chosen->crypt = crypt_piece;
    return true;
}

const engine plugin_engine = {"plugin", "--library FILE --key-bytes N --iv-bytes N --block-bytes N",
                              load};
