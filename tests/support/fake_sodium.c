/* Poses as libsodium, with ChaCha20-Poly1305 from OpenSSL. -DFAULT=NAME gives it one fault, and
 * -DVERSION='"TEXT"' another version. With -DPLUGIN it is a plug-in instead. */
#include "aeslab_plugin.h"

#include <openssl/evp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NONE,
    DIES_AT_LOAD,
    CRASH,
    WRONG_TAG,
    WRONG_WHEN_LONG,
    WRONG_AT_333,
    HALF_TAG,
    IGNORES_AAD,
    OVERRUN,
    CHATTY
};

#ifndef FAULT
#define FAULT NONE
#endif
#ifndef VERSION
#define VERSION "1.0.99"
#endif

static const int fault = FAULT;

static void misbehave(const aeslab_plugin_message *m, uint8_t *tag) {
    if (fault == CRASH) {
        raise(SIGSEGV);
    } else if (fault == WRONG_TAG || (fault == WRONG_WHEN_LONG && m->len > 1000) ||
               (fault == WRONG_AT_333 && m->len == 333)) {
        tag[3] ^= 1;
    } else if (fault == OVERRUN) {
        m->out[m->len + 16] = 0;
    } else if (fault == CHATTY) {
        puts("sealing");
    }
}

static void encrypt(const aeslab_plugin_message *m, const uint8_t *in, uint8_t *out, uint8_t *tag) {
    int written;
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    EVP_EncryptInit_ex(context, EVP_chacha20_poly1305(), NULL, m->key, m->nonce);
    if (m->aad_len > 0 && fault != IGNORES_AAD) {
        EVP_EncryptUpdate(context, NULL, &written, m->aad, (int)m->aad_len);
    }
    EVP_EncryptUpdate(context, out, &written, in, (int)m->len);
    EVP_EncryptFinal_ex(context, out, &written);
    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, 16, tag);
    EVP_CIPHER_CTX_free(context);
    misbehave(m, tag);
}

static int decrypt(const aeslab_plugin_message *m) {
    uint8_t tag[16];
    uint8_t *again = malloc(m->len);
    encrypt(m, m->in, m->out, tag);
    encrypt(m, m->out, again, tag);
    free(again);
    return memcmp(tag, m->tag, fault == HALF_TAG ? 8 : m->tag_len);
}

#ifdef PLUGIN
#ifdef PREPARES
void *aeslab_plugin_prepare(const uint8_t *key, size_t key_len, int decrypts) {
    uint8_t *state = malloc(key_len + 1);
    state[0] = (uint8_t)decrypts;
    return (uint8_t *)memcpy(state + 1, key, key_len) - 1;
}

void aeslab_plugin_stop(void *state) {
    free(state);
}
#endif

/* A prepared key must be the one that is used, and for the direction that was announced. */
static aeslab_plugin_message keyed(const uint8_t *state, const aeslab_plugin_message *m, int way) {
    aeslab_plugin_message own = *m;
#ifdef PREPARES
    own.key = state[0] == way ? state + 1 : NULL;
#else
    own.key = state == NULL && way >= 0 ? m->key : NULL;
#endif
    return own;
}

int aeslab_plugin_seal(void *state, const aeslab_plugin_message *message) {
    uint8_t tag[16];
    aeslab_plugin_message own = keyed(state, message, 0);
    encrypt(&own, own.in, own.out, tag);
    memcpy(own.tag, tag, own.tag_len);
    return 0;
}

#ifndef LACKS_OPEN
int aeslab_plugin_open(void *state, const aeslab_plugin_message *message) {
    aeslab_plugin_message own = keyed(state, message, 1);
    return decrypt(&own);
}
#endif

#else
typedef unsigned long long length;

const char *sodium_version_string(void) {
    return VERSION;
}

int sodium_init(void) {
    return fault == DIES_AT_LOAD ? raise(SIGILL) : 0;
}

int crypto_aead_aes256gcm_is_available(void) {
    return 0;
}

int crypto_aead_chacha20poly1305_ietf_encrypt_detached(uint8_t *out, uint8_t *tag,
                                                       const length *tag_len, const uint8_t *in,
                                                       length len, const uint8_t *aad,
                                                       length aad_len, const void *unused,
                                                       const uint8_t *nonce, const uint8_t *key) {
    (void)tag_len;
    (void)unused;
    encrypt(&(aeslab_plugin_message){key, 32, nonce, 12, aad, aad_len, in, out, len, tag, 16}, in,
            out, tag);
    return 0;
}

#ifndef LACKS_OPEN
int crypto_aead_chacha20poly1305_ietf_decrypt_detached(uint8_t *out, const void *unused,
                                                       const uint8_t *in, length len, uint8_t *tag,
                                                       const uint8_t *aad, length aad_len,
                                                       const uint8_t *nonce, const uint8_t *key) {
    (void)unused;
    return decrypt(
        &(aeslab_plugin_message){key, 32, nonce, 12, aad, aad_len, in, out, len, tag, 16});
}
#endif
#endif
