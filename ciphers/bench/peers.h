/* The libraries that the benchmark and the tests compare ours with. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "engine.h"

typedef struct {
    const char *name;
    const char *package; /* Debian's */
    const char *file;
    const engine *engine;
} peer;

enum { OURS, OPENSSL, GCRYPT, IPSEC_MB, PEERS };

extern const peer peers[PEERS];
extern const engine openssl_table_engine;

bool is_installed(const peer *source);

/* False if the library is absent or lacks that cipher. */
bool load_aes(const peer *source, const mode_info *mode, size_t key_len,
              const aeslab_backend *backend, cipher *chosen);

#endif
