/* Any cipher, ours or not, behind one set of calls. Each exits with one line on an error. */
#ifndef ENGINES_ENGINE_H
#define ENGINES_ENGINE_H

#include "modes/descriptor.h"

#include <stdlib.h>

enum { ENGINE_MAX_KEY = 256, ENGINE_MAX_IV = 256, ENGINE_MAX_TAG = 64, ENGINE_MAX_FACTS = 4 };

/* Which cipher is wanted. An engine reads the members that its options give. */
typedef struct {
    const char *name; /* such as "aes-256-gcm" */
    const char *library;
    const char *const *words; /* of a command, ending with null */
    size_t key_len, iv_len, block_len, tag_len;
    const mode_info *mode;
    const char *block_mode;        /* around a plug-in's block cipher */
    const aeslab_backend *backend; /* to another library: use no wider vectors than it does */
    unsigned rounds;               /* 0 for all */
} cipher_request;

typedef struct {
    const char *name, *value;
} fact;

/* The two ends of a stream that an engine drives itself. */
typedef struct {
    const uint8_t *(*next)(size_t *len);           /* plaintext, or null at its end */
    bool (*emit)(const uint8_t *data, size_t len); /* false if the reader has gone */
    bool endless;
} stream_ends;

/* A session has one direction, is used by one thread at a time, and must not outlive its cipher.
 * After set_key() it takes any number of streams or messages. Each engine defines its own. */
typedef struct session session;

typedef struct cipher {
    char name[64];              /* in lower case; empty if the engine does not know */
    const char *mode;           /* likewise */
    const char *implementation; /* the engine's name, or that of our back end */
    size_t key_len, iv_len, block_len, tag_len; /* block_len is 1 where any length goes */
    size_t partial_from; /* if not 0, a whole message of at least this may end within a block */
    size_t max_len;      /* if not 0, the longest whole message */
    bool decrypts;
    bool in_place;                /* `out` may equal `in` */
    bool any_iv_len;              /* a message's IV need not have iv_len bytes */
    bool in_kernel;               /* where we can neither step nor count, nor flush its tables */
    fact facts[ENGINE_MAX_FACTS]; /* such as the version; any spare entries are null */
    cipher_request request;
    const void *handle; /* the engine's own */

    session *(*create)(const struct cipher *chosen, aeslab_direction direction);
    void (*destroy)(session *self); /* by default it only frees the session */
    void (*set_key)(session *self, const uint8_t *key);

    /* A stream, which each crypt() continues by whole blocks. */
    void (*start)(session *self, const uint8_t *iv);
    void (*crypt)(session *self, const uint8_t *in, uint8_t *out, size_t len);

    /* Whole messages, for a cipher that cannot continue one. open() is false for a forgery. Where
     * a cipher has start() and crypt() as well, those serve only to time and trace bulk work. */
    void (*seal)(session *self, const message *m);
    bool (*open)(session *self, const message *m);

    /* The rest is optional. */

    /* By direction: binds one message to each session, in a group to free(). crypt_group() then
     * interleaves the messages. */
    void *(*group[2])(session *const *sessions, const message *messages, size_t count);
    void (*crypt_group)(void *group);

    /* One message under a key that is expanded meanwhile, by direction. */
    void (*on_the_fly[2])(session *self, const uint8_t *key, const message *m);
    bool chains;           /* the last ciphertext block is the IV of what follows */
    bool rekeys_in_stream; /* set_key() needs no start() after it */

    /* A new key and one message, by the calls of the library's own benchmark. Gives no tag. */
    void (*restart)(session *self, const uint8_t *key, const message *m);

    /* Runs a whole stream after start(), where crypt() cannot continue one. */
    void (*pump)(session *self, const stream_ends *ends);

    /* The CPU time of the programs that the session has run. */
    double (*child_seconds)(const session *self);
} cipher;

typedef struct {
    const char *name;
    const char *usage; /* its options: `--cipher NAME` for most */
    /* Describes the cipher of chosen->request. False if there is none such. */
    bool (*load)(cipher *chosen);

    /* Only for an engine that loads other people's libraries. One that exports `marker` is shown to
     * version(), which gives null if it is another's and exits if its interface is unknown. */
    const char *marker;
    const char *(*version)(void *library);
} engine;

/* Those of this program, ending with null. The first is the default. */
extern const engine *const engines[];
extern const engine builtin_engine;

static inline void free_session(session *self) {
    free(self);
}

/* The sizes start as those of the request. What an engine loads stays until the program ends. */
static inline bool load_cipher(const engine *source, const cipher_request *request,
                               cipher *chosen) {
    *chosen = (cipher){
        .mode = "",
        .implementation = source->name,
        .key_len = request->key_len,
        .iv_len = request->iv_len,
        .block_len = request->block_len,
        .tag_len = request->tag_len,
        .request = *request,
        .destroy = free_session,
    };
    return source->load(chosen);
}

/* For load(): if the request names AES in one of our modes, fills in the name, mode and sizes. */
bool describe_aes(cipher *chosen);

/* All that precedes the text, since a cipher that continues a stream may expand its key in start().
 */
static inline void set_up_key(const cipher *chosen, session *self, const uint8_t *key,
                              const uint8_t *iv) {
    chosen->set_key(self, key);
    if (chosen->seal == NULL) {
        chosen->start(self, iv);
    }
}

/* The first message after set_up_key(). False for a forgery. */
static inline bool crypt_text(const cipher *chosen, session *self, aeslab_direction direction,
                              const message *m) {
    if (chosen->seal == NULL) {
        chosen->crypt(self, m->in, m->out, m->len);
    } else if (direction == AESLAB_ENCRYPT) {
        chosen->seal(self, m);
    } else {
        return chosen->open(self, m);
    }
    return true;
}

/* One whole message, whichever calls the cipher has. False for a forgery. */
static inline bool crypt_message(const cipher *chosen, session *self, aeslab_direction direction,
                                 const message *m) {
    if (chosen->seal == NULL) {
        chosen->start(self, m->iv);
    }
    return crypt_text(chosen, self, direction, m);
}

#endif
