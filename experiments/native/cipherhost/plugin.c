/* A shared library with the interface of aeslab_plugin.h. */
#include "../include/aeslab_plugin.h"
#include "cli/fail.h"
#include "engine.h"

#include <dlfcn.h>

static struct {
    __typeof__(aeslab_plugin_start) *start;
    __typeof__(aeslab_plugin_encrypt) *encrypt, *decrypt;
    __typeof__(aeslab_plugin_stop) *stop;
    size_t key_len, iv_len;
} plugin;

typedef struct {
    void *state;
    __typeof__(aeslab_plugin_encrypt) *crypt;
} session;

static void *open_session(void) {
    return allocate(sizeof(session));
}

static void start(void *opaque, const uint8_t *key, const uint8_t *iv, aeslab_direction direction) {
    session *self = opaque;
    if (self->state != NULL) {
        plugin.stop(self->state);
    }
    self->crypt = direction == AESLAB_ENCRYPT ? plugin.encrypt : plugin.decrypt;
    if (self->crypt == NULL) {
        refuse("the plug-in does not export aeslab_plugin_decrypt");
    }
    self->state = plugin.start(key, plugin.key_len, iv, plugin.iv_len);
    if (self->state == NULL) {
        fail(EXIT_CHECK_FAILED, "the plug-in refused a key of %zu bytes and an IV of %zu",
             plugin.key_len, plugin.iv_len);
    }
}

static void crypt_piece(void *opaque, const uint8_t *in, uint8_t *out, size_t len) {
    session *self = opaque;
    size_t written = self->crypt(self->state, in, out, len);
    if (written != len) {
        fail(EXIT_CHECK_FAILED, "wrong length: the plug-in returned %zu bytes for %zu", written,
             len);
    }
}

static void *required(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    if (symbol == NULL) {
        refuse("the plug-in does not export %s", name);
    }
    return symbol;
}

engine plugin_engine(const options *given) {
    void *library = dlopen(option_required(given, "--plugin"), RTLD_NOW);
    if (library == NULL) {
        refuse("cannot load the plug-in: %s", dlerror());
    }
    plugin.start = required(library, "aeslab_plugin_start");
    plugin.encrypt = required(library, "aeslab_plugin_encrypt");
    plugin.stop = required(library, "aeslab_plugin_stop");
    plugin.decrypt = dlsym(library, "aeslab_plugin_decrypt");

    engine cipher = engine_of_given_shape(given);
    plugin.key_len = cipher.key_len;
    plugin.iv_len = cipher.iv_len;
    cipher.decrypts = plugin.decrypt != NULL;
    cipher.open = open_session;
    cipher.start = start;
    cipher.crypt = crypt_piece;
    return cipher;
}
