/* What the engines share that load other people's libraries, with none of their headers. */
#ifndef ENGINES_LIBRARY_H
#define ENGINES_LIBRARY_H

#include "engine.h"

#include "bytes.h"
#include "fail.h"

#include <dlfcn.h>

#define LIBRARY_USAGE "--library FILE --cipher NAME"

enum {
    /* A context's size depends on how its library was built. None is known to pass 16 KiB. */
    CONTEXT_LEN = 1 << 16,
    MAX_CCM_LEN = (1 << 24) - 1, /* with a nonce of 12 bytes */
    MAX_XTS_LEN = 1 << 24
};

/* From XTS on they take whole messages, and from GCM on they have a tag. */
typedef enum { ECB, CBC, CTR, XTS, GCM, CCM, GCM_SIV, CHACHA20_POLY1305, NO_MODE } standard_mode;

/* The name of each standard cipher in turn; null after the last. */
const char *standard_name(size_t index);

/* For load(): fills in the name, mode and sizes of the cipher that the request names. */
standard_mode describe_standard(cipher *chosen);

/* Of one AES key, of which XTS takes two. */
static inline unsigned aes_bits(const cipher *chosen, standard_mode mode) {
    return (unsigned)chosen->key_len * (mode == XTS ? 4 : 8);
}

/* The members of `cipher` of these names. */
typedef struct {
    session *(*create)(const cipher *chosen, aeslab_direction direction);
    void (*destroy)(session *self);
    void (*set_key)(session *self, const uint8_t *key);
    void (*start)(session *self, const uint8_t *iv);
    void (*crypt)(session *self, const uint8_t *in, uint8_t *out, size_t len);
    void (*seal)(session *self, const message *m);
    bool (*open)(session *self, const message *m);
} session_calls;

/* Ends load(): gives the cipher those calls that suit the mode, and a copy of `handle`. True. */
bool offer(cipher *chosen, standard_mode mode, const void *handle, size_t len,
           const session_calls *all);

void *open_library(const char *file);

/* Null if the library is not one of that engine's. */
const char *library_version(void *library, const engine *source);

/* Opens the request's library, and makes its version the first fact. */
void *library_for(cipher *chosen, const engine *source);

_Noreturn void refuse_version(const char *found, const char *known);

/* symbol() exits if there is none, and optional_symbol() gives null. */
void *symbol(void *library, const char *format, ...) __attribute__((format(printf, 2, 3)));
void *optional_symbol(void *library, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* For the many calls that give 0 or an error's code. */
static inline void expect_zero(int status) {
    if (status != 0) {
        fail(EXIT_CHECK_FAILED, "the library gave error %d", status);
    }
}

/* Some calls take a ciphertext with its tag behind it. Timed work lies so already; any other
 * message is copied through a session's `spare`, which it must free(). */
uint8_t *spare_for(uint8_t **spare, const message *m);

static inline uint8_t *joined_output(uint8_t **spare, const message *m) {
    return m->tag == m->out + m->len ? m->out : spare_for(spare, m);
}

static inline void split_output(const uint8_t *joined, const message *m) {
    if (joined != m->out) {
        memcpy(m->out, joined, m->len);
        memcpy(m->tag, joined + m->len, AESLAB_TAG);
    }
}

static inline const uint8_t *joined_input(uint8_t **spare, const message *m) {
    if (m->tag == m->in + m->len) {
        return m->in;
    }
    uint8_t *joined = memcpy(spare_for(spare, m), m->in, m->len);
    memcpy(joined + m->len, m->tag, AESLAB_TAG);
    return joined;
}

#endif
