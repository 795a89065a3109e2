#include "library.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    standard_mode mode;
    size_t key_len;
} standards[] = {
    {"aes-128-gcm", GCM, 16},
    {"aes-192-gcm", GCM, 24},
    {"aes-256-gcm", GCM, 32},
    {"aes-128-ccm", CCM, 16},
    {"aes-192-ccm", CCM, 24},
    {"aes-256-ccm", CCM, 32},
    {"aes-128-gcm-siv", GCM_SIV, 16},
    {"aes-256-gcm-siv", GCM_SIV, 32},
    {"chacha20-poly1305", CHACHA20_POLY1305, 32},
    {"aes-128-xts", XTS, 32},
    {"aes-256-xts", XTS, 64},
    {"aes-128-cbc", CBC, 16},
    {"aes-192-cbc", CBC, 24},
    {"aes-256-cbc", CBC, 32},
    {"aes-128-ctr", CTR, 16},
    {"aes-192-ctr", CTR, 24},
    {"aes-256-ctr", CTR, 32},
    {"aes-128-ecb", ECB, 16},
    {"aes-192-ecb", ECB, 24},
    {"aes-256-ecb", ECB, 32},
};

const char *standard_name(size_t index) {
    return index < COUNT_OF(standards) ? standards[index].name : NULL;
}

standard_mode describe_standard(cipher *chosen) {
    /* As OpenSSL names them. */
    static const char *const names[] = {"ecb", "cbc", "ctr",     "xts",
                                        "gcm", "ccm", "gcm-siv", "stream"};
    size_t i = 0;
    while (i < COUNT_OF(standards) && strcmp(standards[i].name, chosen->request.name) != 0) {
        i++;
    }
    if (i == COUNT_OF(standards)) {
        return NO_MODE;
    }
    standard_mode mode = standards[i].mode;
    snprintf(chosen->name, sizeof chosen->name, "%s", standards[i].name);
    chosen->mode = names[mode];
    chosen->key_len = standards[i].key_len;
    chosen->iv_len = mode == ECB ? 0 : AESLAB_BLOCK;
    chosen->block_len = mode == ECB || mode == CBC || mode == XTS ? AESLAB_BLOCK : 1;
    chosen->decrypts = chosen->in_place = true;
    if (mode >= GCM) {
        chosen->iv_len = AESLAB_NONCE;
        chosen->tag_len = AESLAB_TAG;
        chosen->max_len = mode == CCM ? MAX_CCM_LEN : 0;
    } else if (mode == XTS) {
        chosen->partial_from = AESLAB_BLOCK;
        chosen->max_len = MAX_XTS_LEN;
    }
    return mode;
}

bool offer(cipher *chosen, standard_mode mode, const void *handle, size_t len,
           const session_calls *all) {
    chosen->handle = memcpy(allocate(len), handle, len);
    chosen->create = all->create;
    chosen->destroy = all->destroy;
    chosen->set_key = all->set_key;
    if (mode >= XTS) {
        chosen->seal = all->seal;
        chosen->open = all->open;
    } else {
        chosen->start = all->start;
        chosen->crypt = all->crypt;
    }
    return true;
}

void *open_library(const char *file) {
    void *library = dlopen(file, RTLD_NOW);
    if (library == NULL) {
        refuse("cannot load the library: %s", dlerror());
    }
    return library;
}

const char *library_version(void *library, const engine *source) {
    bool is_marked = source->marker != NULL && dlsym(library, source->marker) != NULL;
    return is_marked ? source->version(library) : NULL;
}

void *library_for(cipher *chosen, const engine *source) {
    void *library = open_library(chosen->request.library);
    chosen->facts[0] = (fact){"version", library_version(library, source)};
    if (chosen->facts[0].value == NULL) {
        refuse("the library is not one of the %s engine's", source->name);
    }
    return library;
}

_Noreturn void refuse_version(const char *found, const char *known) {
    refuse("it is %.60s, and aeslab knows only the interface of %s", found, known);
}

static void *find(void *library, bool is_required, const char *format, va_list arguments) {
    char name[96];
    vsnprintf(name, sizeof name, format, arguments);
    void *found = dlsym(library, name);
    if (found == NULL && is_required) {
        refuse("the library lacks the symbol %s", name);
    }
    return found;
}

void *symbol(void *library, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    void *found = find(library, true, format, arguments);
    va_end(arguments);
    return found;
}

void *optional_symbol(void *library, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    void *found = find(library, false, format, arguments);
    va_end(arguments);
    return found;
}

uint8_t *spare_for(uint8_t **spare, const message *m) {
    free(*spare);
    *spare = allocate(m->len + AESLAB_TAG);
    return *spare;
}
