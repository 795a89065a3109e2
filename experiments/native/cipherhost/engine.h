/* A cipher that is not ours, behind one set of calls. Each exits with one line on an error. */
#ifndef CIPHERHOST_ENGINE_H
#define CIPHERHOST_ENGINE_H

#include "cli/options.h"

#define ENGINE_USAGE                                                                               \
    "(--libcrypto FILE --cipher NAME | --plugin FILE)\n"                                           \
    "    [--key-bytes N] [--iv-bytes N] [--block-bytes N]"

enum { ENGINE_MAX_KEY = 256, ENGINE_MAX_IV = 256, ENGINE_MAX_MESSAGE = 1 << 28 };

typedef struct {
    size_t key_len, iv_len, block_len;
    bool decrypts;
    bool in_place;       /* `out` may equal `in` */
    bool whole_messages; /* a stream is cut into messages, each with the next IV */

    void *(*open)(void);
    /* `key` and `iv` must outlive the message. */
    void (*start)(void *session, const uint8_t *key, const uint8_t *iv, aeslab_direction direction);
    void (*crypt)(void *session, const uint8_t *in, uint8_t *out, size_t len);
    /* May be null. Decryption checks the tag of the session's last encrypted message. */
    void (*finish)(void *session);
    /* Null if crypt() can continue a message. Else writes the first `limit` bytes of one to
     * stdout, taking its plaintext from `next` until that gives null. */
    void (*stream)(void *session, const uint8_t *(*next)(size_t *len), uint64_t limit);
} engine;

static inline void engine_message(const engine *cipher, void *session, const uint8_t *key,
                                  const uint8_t *iv, aeslab_direction direction, const uint8_t *in,
                                  uint8_t *out, size_t len) {
    cipher->start(session, key, iv, direction);
    cipher->crypt(session, in, out, len);
    if (cipher->finish != NULL) {
        cipher->finish(session);
    }
}

/* For a plug-in or a command, which cannot tell us its sizes. */
static inline engine engine_of_given_shape(const options *given) {
    return (engine){
        .key_len = option_number(given, "--key-bytes", 16, 1, ENGINE_MAX_KEY),
        .iv_len = option_number(given, "--iv-bytes", 0, 0, ENGINE_MAX_IV),
        .block_len = option_number(given, "--block-bytes", 1, 1, 64),
    };
}

/* A process has one engine. */
engine openssl_engine(const options *given);
engine plugin_engine(const options *given);
engine command_engine(const options *given, char **words);

/* Lines of NAME=VALUE about the loaded library and cipher. */
void openssl_describe(void);

#endif
