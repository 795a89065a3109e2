/* A toy stream cipher as a plug-in. Compiling with -DFAULT=NAME gives it one fault. */
#include "aeslab_plugin.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { NONE, CRASH, HANG, SHORT, OVERRUN, UNSTEADY, FORGETFUL, CHATTY, ONE_WAY, LEAK };

#ifndef FAULT
#define FAULT NONE
#endif

static const int fault = FAULT;

void *aeslab_plugin_start(const uint8_t *key, size_t key_len, const uint8_t *iv, size_t iv_len) {
    uint64_t *state = calloc(1, sizeof *state);
    for (size_t i = 0; state != NULL && i < key_len + iv_len; i++) {
        *state = *state * 257 + (i < key_len ? key[i] : iv[i - key_len]);
    }
    return state;
}

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Takes at least 20 microseconds if the byte is odd, and appends the byte to $LEAK_LOG. */
static void leak(uint8_t byte) {
    static FILE *log;
    const char *path = getenv("LEAK_LOG");
    if (log == NULL && path != NULL) {
        log = fopen(path, "ab");
    }
    if (log != NULL) {
        fputc(byte, log);
    }
    for (long long end = nanoseconds() + 20000; byte % 2 != 0 && nanoseconds() < end;) {
    }
}

static void misbehave(const uint8_t *in, uint8_t *out, size_t len) {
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
    } else if (fault == LEAK && len <= 16) {
        leak(in[0]);
    }
}

size_t aeslab_plugin_encrypt(void *state, const uint8_t *in, uint8_t *out, size_t len) {
    uint64_t position = *(uint64_t *)state;
    for (size_t i = 0; i < len; i++) {
        position = position * 6364136223846793005U + 1;
        out[i] = in[i] ^ (uint8_t)(position >> 56);
    }
    if (fault != FORGETFUL) {
        *(uint64_t *)state = position;
    }
    misbehave(in, out, len);
    return fault == SHORT ? len - 1 : len;
}

size_t aeslab_plugin_decrypt(void *state, const uint8_t *in, uint8_t *out, size_t len) {
    return fault == ONE_WAY ? len : aeslab_plugin_encrypt(state, in, out, len);
}

void aeslab_plugin_stop(void *state) {
    free(state);
}
