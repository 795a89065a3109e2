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

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
