/* Our cipher against one other library's. Each call loads the library in a process of its own,
 * since two builds of one library cannot share a process, and each reads its CPU mask only once. */
#ifndef BENCH_DUEL_H
#define BENCH_DUEL_H

#include "measure.h"
#include "peers.h"

enum { DUEL_PAIRS = 201 };

typedef struct {
    const char *mode;
    size_t key_len;
    work_spec spec; /* without its cipher */
} contest;

/* All zero if the library lacks the cipher. */
typedef struct {
    double ratio, low, high; /* our speed over the peer's, with its 95% interval */
    double cycles_per_byte;  /* ours */
} outcome;

typedef struct {
    const engine *engine; /* null if the file is absent, or is no engine's */
    char version[64];
} identity;

identity identify(const char *file);

/* Exits if the two give different output. */
outcome duel(const contest *work, const aeslab_backend *backend, const peer *rival);

#endif
