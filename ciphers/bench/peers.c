#include "peers.h"

#include <dlfcn.h>
#include <stdio.h>

extern const engine openssl_engine, libgcrypt_engine, ipsec_mb_engine;

const peer peers[PEERS] = {
    {"aeslab", NULL, NULL, &builtin_engine},
    {"OpenSSL", "libssl3", "libcrypto.so.3", &openssl_engine},
    {"libgcrypt", "libgcrypt20", "libgcrypt.so.20", &libgcrypt_engine},
    {"ipsec-mb", "libipsec-mb1", "libIPSec_MB.so.1", &ipsec_mb_engine},
};

bool is_installed(const peer *source) {
    return source->file == NULL || dlopen(source->file, RTLD_NOW) != NULL;
}

bool load_aes(const peer *source, const mode_info *mode, size_t key_len,
              const aeslab_backend *backend, cipher *chosen) {
    char name[sizeof chosen->name];
    snprintf(name, sizeof name, "aes-%zu-%s", 8 * key_len, mode->name);
    cipher_request request = {.name = name,
                              .library = source->file,
                              .key_len = key_len,
                              .mode = mode,
                              .backend = backend};
    return is_installed(source) && load_cipher(source->engine, &request, chosen);
}
