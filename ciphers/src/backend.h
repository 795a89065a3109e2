/* What a back end gives the modes: operations on runs of whole blocks. */
#ifndef AESLAB_BACKEND_H
#define AESLAB_BACKEND_H

#include "aeslab.h"
#include "bytes.h"
#include "modes/descriptor.h"

#define BLOCK ((size_t)AESLAB_BLOCK)

enum {
    MAX_STREAMS = 32,     /* the most CBC streams that any back end interleaves */
    FIRST_BLOCKS = 4,     /* the blocks encrypted during on-the-fly key expansion */
    MIN_FULL_ROUNDS = 10, /* those of AES-128 */
    PROBE_LENGTH = 48     /* instructions in one iteration of a probe */
};

typedef void ecb_function(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t blocks);

/* `chain` is the IV or the counter block, and is updated for the next call. */
typedef void chained_function(const aeslab_key *key, uint8_t *chain, const uint8_t *in,
                              uint8_t *out, size_t blocks);

/* Counter mode over `batches`, while as many batches from `hashed` are added to `sum`. A batch is
 * hashed before the batch of the same index is written. Needs MIN_FULL_ROUNDS or more. */
typedef void stitched_function(const aeslab_key *key, uint8_t *counter,
                               const aeslab_hash_key *hash_key, uint8_t *sum, const uint8_t *in,
                               uint8_t *out, const uint8_t *hashed, size_t batches);

/* A whole GCM message but for its IV, which has given `first_counter`. Writes the full tag of the
 * ciphertext to `tag`, and ignores m->tag. Needs MIN_FULL_ROUNDS or more. */
typedef void whole_gcm_function(const aeslab_gcm_key *key, const uint8_t *first_counter,
                                const message *m, uint8_t *tag);

/* Runs `iterations` times PROBE_LENGTH instructions of one kind, for timing. */
typedef void probe_function(uint64_t iterations);

/* Work that is bound by latency, which wider vectors cannot help. */
typedef struct {
    /* Fills the round keys for key->key_len, and meanwhile encrypts 0, 1 or FIRST_BLOCKS blocks
     * in place, with all rounds. */
    void (*expand)(aeslab_key *key, const uint8_t *bytes, uint8_t *data, size_t blocks);
    /* Turns the round keys into those of the equivalent inverse cipher. */
    void (*invert)(aeslab_key *key);
    chained_function *cbc_encrypt;
} serial_ops;

/* Work on independent blocks. */
typedef struct {
    ecb_function *ecb_encrypt;
    ecb_function *ecb_decrypt;
    chained_function *cbc_decrypt;
    chained_function *ctr32_be; /* counts in the last four bytes, and wraps there */
    chained_function *ctr32_le; /* counts in the first four bytes, and wraps there */
    /* Advances 2 to `batch` streams of equal round count by `blocks`. Null if batch is 1. */
    void (*cbc_encrypt_streams)(const aeslab_cbc_stream *streams, size_t count, size_t blocks);
    probe_function *probe_latency;
    probe_function *probe_throughput;
    unsigned lanes; /* blocks in one vector */
    unsigned batch; /* blocks in flight */
} parallel_ops;

/* POLYVAL. GHASH is the same with each block reversed, so `sum` is always in POLYVAL's order. */
typedef struct aeslab_hash_ops {
    /* Prepares the key for calls of up to `max_blocks`. */
    void (*prepare)(aeslab_hash_key *key, const uint8_t *h, size_t max_blocks);
    void (*update)(const aeslab_hash_key *key, uint8_t *sum, const uint8_t *data, size_t blocks);
    stitched_function *ctr32_be_ghash;   /* null if there is none */
    stitched_function *ctr32_le_polyval; /* null if there is none */
    whole_gcm_function *gcm[2];          /* by direction; null if there is none */
    probe_function *probe_throughput;
} hash_ops;

/* What the CPU offers and the operating system allows. */
enum cpu_feature {
    CPU_AESNI = 1 << 0, /* with SSSE3 and SSE4.1 */
    CPU_PCLMUL = 1 << 1,
    CPU_AVX = 1 << 2,
    CPU_AVX2 = 1 << 3,
    CPU_AVX512 = 1 << 4, /* F, BW and VL */
    CPU_VAES = 1 << 5,
    CPU_VPCLMUL = 1 << 6,
    CPU_ARM_AES = 1 << 7,
    CPU_ARM_PMULL = 1 << 8
};

/* Those of the `needed` features that are absent. */
unsigned aeslab_cpu_lacks(unsigned needed);

typedef struct {
    const char *name;     /* as `uname -m` gives it, or "any" */
    const char *obstacle; /* why its back ends do not run on another */
} architecture;

/* The operations are null in a build for another architecture. */
struct aeslab_backend {
    const char *name;
    const char *role; /* "table" or "hardware" */
    const architecture *architecture;
    unsigned lanes;      /* blocks for each AES instruction */
    unsigned needs;      /* enum cpu_feature */
    unsigned hash_needs; /* without these the portable hash stands in */
    const serial_ops *serial;
    const parallel_ops *parallel;
    const hash_ops *hash;
};

extern const serial_ops aeslab_table_serial, aeslab_aesni_serial, aeslab_armv8_serial;
extern const parallel_ops aeslab_table_parallel, aeslab_aesni_parallel, aeslab_aesni_avx_parallel,
    aeslab_vaes256_parallel, aeslab_vaes512_parallel, aeslab_armv8_parallel;
extern const hash_ops aeslab_portable_hash, aeslab_aesni_hash, aeslab_aesni_avx_hash,
    aeslab_vaes256_hash, aeslab_vaes512_hash, aeslab_armv8_hash;

/* The row of aeslab_backend_list(index), usable here or not. Null past the last. */
const aeslab_backend *aeslab_backend_row(size_t index);

const hash_ops *aeslab_backend_hash(const aeslab_backend *backend);

INLINE unsigned full_rounds(size_t key_len) {
    return (unsigned)key_len / 4 + 6;
}

/* The constant of the key schedule's step 1, 2, ... */
INLINE uint8_t round_constant(unsigned step) {
    static const uint8_t constants[] = {0, 1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36};
    return constants[step];
}

#endif
