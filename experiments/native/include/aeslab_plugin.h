/* What a shared library exports to become a subject of aeslab. See docs/subjects.md.
 *
 * The library runs in a child process. It may write to stderr, but not to stdout.
 * Several states may be in use at once, each on one thread. */
#ifndef AESLAB_PLUGIN_H
#define AESLAB_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- A cipher that continues a message: start, encrypt, perhaps decrypt, and stop ---- */

/* Begins a message. The lengths are those of the profile. Null means failure. */
void *aeslab_plugin_start(const uint8_t *key, size_t key_len, const uint8_t *iv, size_t iv_len);

/* Continues the message, with no padding and no tag, and returns the bytes written: `len`.
 * `len` is a multiple of the profile's block_bytes, and of 64 in all but a message's last call
 * (timed loops aside, whose output is not read). The buffers do not overlap and may have any
 * alignment. */
size_t aeslab_plugin_encrypt(void *state, const uint8_t *in, uint8_t *out, size_t len);

/* Optional: the inverse. A state is used in one direction only. */
size_t aeslab_plugin_decrypt(void *state, const uint8_t *in, uint8_t *out, size_t len);

/* Frees the state. */
void aeslab_plugin_stop(void *state);

/* ---- A block cipher: expand_key, encrypt_block, perhaps decrypt_block, and stop ---- */

/* Sets up the cipher's first `rounds` rounds, or all of them for 0. Null means failure, and
 * aeslab_plugin_stop frees the state. aeslab supplies the modes. */
void *aeslab_plugin_expand_key(const uint8_t *key, size_t key_len, unsigned rounds);

/* One block of the profile's block_bytes. The buffers do not overlap and may have any alignment. */
void aeslab_plugin_encrypt_block(const void *state, const uint8_t *in, uint8_t *out);

/* Optional: the inverse. */
void aeslab_plugin_decrypt_block(const void *state, const uint8_t *in, uint8_t *out);

/* ---- An AEAD, or XTS, which takes whole messages: seal and open, perhaps prepare and stop ---- */

/* `in` and `out` have `len` bytes each, at least 1. They do not overlap and may have any alignment.
 * For XTS the nonce is the tweak, and there is neither associated data nor a tag. */
typedef struct {
    const uint8_t *key;
    size_t key_len;
    const uint8_t *nonce;
    size_t nonce_len;
    const uint8_t *aad;
    size_t aad_len;
    const uint8_t *in;
    uint8_t *out;
    size_t len;
    uint8_t *tag;
    size_t tag_len;
} aeslab_plugin_message;

/* Optional: expands a key, for any number of messages in one direction. Null means failure, and
 * aeslab_plugin_stop frees the state. Without it, `state` is null and the key is the message's. */
void *aeslab_plugin_prepare(const uint8_t *key, size_t key_len, int decrypts);

/* Encrypts, and writes the tag. Returns 0, or else it failed. */
int aeslab_plugin_seal(void *state, const aeslab_plugin_message *message);

/* Decrypts, and checks the tag. Returns 0, or else it is a forgery. */
int aeslab_plugin_open(void *state, const aeslab_plugin_message *message);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
