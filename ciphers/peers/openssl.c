#include "peer.h"

#ifdef HAVE_OPENSSL
#define OPENSSL_SUPPRESS_DEPRECATED /* only AES_cbc_encrypt reaches the table code by name */
#include "fail.h"

#include <openssl/aes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    peer_task *task;
    EVP_CIPHER_CTX *contexts[PEER_MAX_STREAMS];
    AES_KEY table_key;
    uint8_t table_iv[AESLAB_BLOCK];
} session;

static void *open_evp(peer_task *task) {
    static const char *const names[] = {"ecb", "cbc", "ctr", "gcm", "gcm-siv"};
    char name[32];
    snprintf(name, sizeof name, "aes-%zu-%s", task->key_len * 8, names[task->mode]);
    const EVP_CIPHER *cipher = EVP_get_cipherbyname(name);
    if (cipher == NULL || task->mode == AESLAB_GCM_SIV) {
        return NULL;
    }
    session *self = allocate(sizeof *self);
    self->task = task;
    for (size_t i = 0; i < task->streams; i++) {
        EVP_CIPHER_CTX *context = self->contexts[i] = EVP_CIPHER_CTX_new();
        EVP_CipherInit_ex(context, cipher, NULL, NULL, NULL, task->direction == AESLAB_ENCRYPT);
        if (task->mode == AESLAB_GCM) {
            EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, (int)task->iv_len, NULL);
        }
        EVP_CipherInit_ex(context, NULL, NULL, task->keys[i], task->iv, -1);
        EVP_CIPHER_CTX_set_padding(context, 0);
    }
    return self;
}

static void seal(EVP_CIPHER_CTX *context, peer_task *task) {
    int written;
    EVP_CipherInit_ex(context, NULL, NULL, NULL, task->iv, -1);
    if (task->aad_len > 0) {
        EVP_CipherUpdate(context, NULL, &written, task->aad, (int)task->aad_len);
    }
    EVP_CipherUpdate(context, task->data[0], &written, task->data[0], (int)task->len);
    EVP_CipherFinal_ex(context, task->tag, &written);
    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, AESLAB_TAG, task->tag);
}

static void run_evp(void *state, uint64_t calls) {
    session *self = state;
    peer_task *task = self->task;
    int written;
    for (; calls > 0; calls--) {
        if (task->mode == AESLAB_GCM) {
            seal(self->contexts[0], task);
            continue;
        }
        for (size_t i = 0; i < task->streams; i++) {
            uint8_t *data = task->data[i];
            EVP_CipherUpdate(self->contexts[i], data, &written, data, (int)task->len);
        }
    }
}

static void *open_table(peer_task *task) {
    if (task->mode != AESLAB_CBC || task->streams > 1) {
        return NULL;
    }
    session *self = allocate(sizeof *self);
    self->task = task;
    if (task->direction == AESLAB_ENCRYPT) {
        AES_set_encrypt_key(task->keys[0], (int)task->key_len * 8, &self->table_key);
    } else {
        AES_set_decrypt_key(task->keys[0], (int)task->key_len * 8, &self->table_key);
    }
    memcpy(self->table_iv, task->iv, AESLAB_BLOCK);
    return self;
}

static void run_table(void *state, uint64_t calls) {
    session *self = state;
    uint8_t *data = self->task->data[0];
    for (; calls > 0; calls--) {
        AES_cbc_encrypt(data, data, self->task->len, &self->table_key, self->table_iv,
                        self->task->direction == AESLAB_ENCRYPT);
    }
}

static void close_session(void *state) {
    session *self = state;
    for (size_t i = 0; i < PEER_MAX_STREAMS; i++) {
        EVP_CIPHER_CTX_free(self->contexts[i]);
    }
    free(self);
}

static const char *version(void) {
    return OpenSSL_version(OPENSSL_VERSION);
}

const peer openssl_peer = {"OpenSSL", "libssl-dev", open_evp, run_evp, close_session, version};
const peer openssl_table_peer = {"OpenSSL", "libssl-dev",  open_table,
                                 run_table, close_session, version};

#else

const peer openssl_peer = {.name = "OpenSSL", .package = "libssl-dev"};
const peer openssl_table_peer = {.name = "OpenSSL", .package = "libssl-dev"};

#endif
