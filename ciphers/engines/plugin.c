/* A shared library with the interface of experiments/native/include/aeslab_plugin.h. */
#include "plugin.h"

#include "fail.h"

#include <dlfcn.h>
#include <string.h>

/* aeslab_plugin_message, whose middle members are those of `message`. */
typedef struct {
    const uint8_t *key;
    size_t key_len;
    message m;
    size_t tag_len;
} keyed_message;

struct session {
    void *state;
    size_t (*crypt)(void *state, const uint8_t *in, uint8_t *out, size_t len);
    void *(*start)(const uint8_t *key, size_t key_len, const uint8_t *iv, size_t iv_len);
    void (*stop)(void *state);
    void *(*prepare)(const uint8_t *key, size_t key_len, int decrypts);
    int (*whole)(void *state, const keyed_message *m);
    bool decrypts;
    size_t key_len, iv_len, tag_len;
    uint8_t key[ENGINE_MAX_KEY]; /* a plug-in may take it anew with each IV */
};

void *plugin_function(const cipher *chosen, const char *name) {
    void *symbol = dlsym((void *)chosen->handle, name);
    if (symbol == NULL) {
        refuse("the plug-in does not export %s", name);
    }
    return symbol;
}

static session *create(const cipher *chosen, aeslab_direction direction) {
    session *self = allocate(sizeof *self);
    self->decrypts = direction == AESLAB_DECRYPT;
    if (chosen->seal != NULL) {
        self->whole =
            plugin_function(chosen, self->decrypts ? "aeslab_plugin_open" : "aeslab_plugin_seal");
        self->prepare = dlsym((void *)chosen->handle, "aeslab_plugin_prepare");
    } else {
        self->start = plugin_function(chosen, "aeslab_plugin_start");
        self->crypt = plugin_function(chosen, self->decrypts ? "aeslab_plugin_decrypt"
                                                             : "aeslab_plugin_encrypt");
    }
    if (self->start != NULL || self->prepare != NULL) {
        self->stop = plugin_function(chosen, "aeslab_plugin_stop");
    }
    self->key_len = chosen->key_len;
    self->iv_len = chosen->iv_len;
    self->tag_len = chosen->tag_len;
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
    if (self->prepare != NULL) {
        stop(self);
        self->state = self->prepare(self->key, self->key_len, self->decrypts);
        if (self->state == NULL) {
            fail(EXIT_CHECK_FAILED, "the plug-in refused a key of %zu bytes", self->key_len);
        }
    }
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

static inline bool crypt_whole(session *self, const message *m) {
    return self->whole(self->state,
                       &(keyed_message){self->key, self->key_len, *m, self->tag_len}) == 0;
}

static void seal(session *self, const message *m) {
    if (!crypt_whole(self, m)) {
        fail(EXIT_CHECK_FAILED, "the plug-in failed to seal %zu bytes", m->len);
    }
}

static bool load(cipher *chosen) {
    void *library = dlopen(chosen->request.library, RTLD_NOW);
    if (library == NULL) {
        refuse("cannot load the plug-in: %s", dlerror());
    }
    chosen->handle = library;
    chosen->create = create;
    chosen->destroy = destroy;
    chosen->set_key = set_key;
    bool has_streams = dlsym(library, "aeslab_plugin_start") != NULL;
    if (chosen->request.rounds > 0 ||
        (!has_streams && dlsym(library, "aeslab_plugin_encrypt_block") != NULL)) {
        load_block_modes(chosen);
    } else if (chosen->tag_len > 0 ||
               (!has_streams && dlsym(library, "aeslab_plugin_seal") != NULL)) {
        chosen->seal = seal;
        chosen->open = crypt_whole;
        chosen->decrypts = true;
    } else {
        chosen->start = start;
        chosen->crypt = crypt_piece;
        chosen->decrypts = dlsym(library, "aeslab_plugin_decrypt") != NULL;
    }
    chosen->destroy(
        chosen->create(chosen, AESLAB_ENCRYPT)); /* refuses a library that lacks a function */
    if (chosen->decrypts) {
        chosen->destroy(chosen->create(chosen, AESLAB_DECRYPT));
    }
    return true;
}

const engine plugin_engine = {
    .name = "plugin",
    .usage = "--library FILE --key-bytes N --iv-bytes N --block-bytes N --tag-bytes N"
             " --block-mode NAME --block-rounds N",
    .load = load};
