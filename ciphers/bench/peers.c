#include "peers.h"

#include <stdio.h>

extern const engine openssl_engine, libgcrypt_engine, ipsec_mb_engine;

/* checks.mk defines each HAVE_ as 0 or 1. */
const peer peers[PEERS] = {
    {"aeslab", NULL, &builtin_engine},
    {"OpenSSL", "libssl-dev", HAVE_OPENSSL ? &openssl_engine : NULL},
    {"libgcrypt", "libgcrypt20-dev", HAVE_GCRYPT ? &libgcrypt_engine : NULL},
    {"ipsec-mb", "libipsec-mb-dev", HAVE_IPSEC_MB ? &ipsec_mb_engine : NULL},
};

bool load_aes(const engine *source, const mode_info *mode, size_t key_len,
              const aeslab_backend *backend, cipher *chosen) {
    char name[sizeof chosen->name];
    snprintf(name, sizeof name, "aes-%zu-%s", 8 * key_len, mode->name);
    cipher_request request = {.name = name,
                              .library = "libcrypto.so",
                              .key_len = key_len,
                              .mode = mode,
                              .backend = backend};
    return source != NULL && load_cipher(source, &request, chosen);
}
