/* A toy stream cipher as a plug-in. Compiling with -DFAULT=NAME gives it one fault. */
#include "aeslab_plugin.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NONE,
    CRASH,
    HANG,
    SHORT,
    OVERRUN,
    UNSTEADY,
    FORGETFUL,
    CHATTY,
    ONE_WAY,
    SECOND_CALL,
    SHORT_IV,
    RUNNING_SUM
};

#ifndef FAULT
#define FAULT NONE
#endif

static const int fault = FAULT;

void *aeslab_plugin_start(const uint8_t *key, size_t key_len, const uint8_t *iv, size_t iv_len) {
    uint64_t *state = calloc(2, sizeof *state);
    for (size_t i = 0; state != NULL && i < key_len + iv_len - (fault == SHORT_IV); i++) {
        *state = *state * 257 + (i < key_len ? key[i] : iv[i - key_len]);
    }
    return state;
}

static void misbehave(uint8_t *out, size_t len) {
    if (fault == CRASH) {
        raise(SIGSEGV);
    } else if (fault == HANG) {
        pause();
    } else if (fault == OVERRUN) {
        out[len] = 0;
    } else if (fault == UNSTEADY) {
        out[0] ^= (uint8_t)getpid();
    } else if (fault == CHATTY) {
        puts("encrypting");
    }
}

size_t aeslab_plugin_encrypt(void *state, const uint8_t *in, uint8_t *out, size_t len) {
    uint64_t position = *(uint64_t *)state;
    for (size_t i = 0; i < len; i++) {
        position = position * 6364136223846793005U + 1;
        out[i] = in[i] ^ (uint8_t)(position >> 56);
        out[i] ^= fault == RUNNING_SUM && i % 16 > 0 ? out[i - 1] : 0;
    }
    if (fault != FORGETFUL) {
        *(uint64_t *)state = position;
    }
    if (fault == SECOND_CALL && ((uint64_t *)state)[1]++ > 0) {
        (void)((const volatile uint8_t *)state)[in[0] % 16];
    }
    misbehave(out, len);
    return fault == SHORT ? len - 1 : len;
}

#ifndef NO_DECRYPTION
size_t aeslab_plugin_decrypt(void *state, const uint8_t *in, uint8_t *out, size_t len) {
    return fault == ONE_WAY ? len : aeslab_plugin_encrypt(state, in, out, len);
}
#endif

void aeslab_plugin_stop(void *state) {
    free(state);
}
