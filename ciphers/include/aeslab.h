/* AES in ECB, CBC, CTR, GCM and GCM-SIV, on a back end that the caller chooses.
 *
 * Rules for every function:
 * - One that returns int gives AESLAB_OK or an error, and on a bad length changes nothing.
 * - Lengths are in bytes. Buffers need no alignment, and may be null when their length is 0.
 * - `out` may equal `in`, but the two must not overlap otherwise.
 * - Nothing is allocated. Structure members are private unless they say otherwise.
 * - An initialised key is only read, so threads may share it. Erase it with aeslab_wipe().
 * - The `table` back end indexes memory with secrets and is NOT constant-time. The others are.
 */
#ifndef AESLAB_H
#define AESLAB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define AESLAB_VERSION "0.1.0"

#define AESLAB_BLOCK 16
#define AESLAB_MAX_KEY 32
#define AESLAB_MAX_ROUNDS 14
#define AESLAB_TAG 16
#define AESLAB_NONCE 12
#define AESLAB_GCM_MAX_TEXT ((UINT64_C(1) << 36) - 32)
#define AESLAB_GCM_MAX_AAD ((UINT64_C(1) << 61) - 1) /* the limit on the IV too */
#define AESLAB_GCM_SIV_MAX_TEXT (UINT64_C(1) << 36)  /* the limit on associated data too */

enum aeslab_status {
    AESLAB_OK = 0,
    AESLAB_UNKNOWN_BACKEND = 1,
    AESLAB_UNAVAILABLE_BACKEND = 2,
    AESLAB_BAD_MODE = 3,
    AESLAB_BAD_KEY_LENGTH = 4,
    AESLAB_BAD_IV_LENGTH = 5,
    AESLAB_BAD_TAG_LENGTH = 6,
    AESLAB_BAD_ROUNDS = 7,
    AESLAB_PARTIAL_BLOCK = 8,
    AESLAB_TOO_LONG = 9,
    AESLAB_WRONG_DIRECTION = 10,
    AESLAB_BAD_PADDING = 11,
    AESLAB_BAD_TAG = 12
};

/* A static sentence for any status. */
const char *aeslab_strerror(int status);

/* Zeroes memory in a way that the compiler cannot drop. */
void aeslab_wipe(void *memory, size_t len);

/* ---- Back ends ---- */

typedef struct aeslab_backend aeslab_backend;

/* The names of all back ends, narrowest first, usable here or not. Null past the last. */
const char *aeslab_backend_list(size_t index);

/* Null if the named back end runs on this machine, else a sentence that says why not. */
const char *aeslab_backend_obstacle(const char *name);

/* "auto" or null gives the widest that runs here. One that cannot run is an error. */
int aeslab_backend_find(const char *name, const aeslab_backend **backend);

const char *aeslab_backend_name(const aeslab_backend *backend);

/* ---- Modes by name: "ecb", "cbc", "ctr", "gcm" and "gcm-siv" ---- */

typedef enum { AESLAB_ECB, AESLAB_CBC, AESLAB_CTR, AESLAB_GCM, AESLAB_GCM_SIV } aeslab_mode;

int aeslab_mode_find(const char *name, aeslab_mode *mode);

/* ---- Keys ---- */

/* Only ECB and CBC decryption take an AESLAB_DECRYPT key. */
typedef enum { AESLAB_ENCRYPT, AESLAB_DECRYPT } aeslab_direction;

typedef struct {
    uint8_t round_keys[AESLAB_MAX_ROUNDS + 1][AESLAB_BLOCK] __attribute__((aligned(16)));
    const aeslab_backend *backend;
    unsigned rounds;
    unsigned key_len;
    aeslab_direction direction;
} aeslab_key;

/* `len` is 16, 24 or 32. */
int aeslab_key_init(aeslab_key *key, const aeslab_backend *backend, aeslab_direction direction,
                    const uint8_t *bytes, size_t len);

/* INSECURE, for experiments: stops after `rounds` (1 to the full count; 0 means full).
 * As in AES, the last round has no MixColumns. */
int aeslab_key_init_reduced(aeslab_key *key, const aeslab_backend *backend,
                            aeslab_direction direction, const uint8_t *bytes, size_t len,
                            unsigned rounds);

/* ---- ECB and CBC: `len` is a multiple of 16 ---- */

int aeslab_ecb_encrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t len);
int aeslab_ecb_decrypt(const aeslab_key *key, const uint8_t *in, uint8_t *out, size_t len);

/* `iv` becomes the last ciphertext block, so that the next call continues the message. */
int aeslab_cbc_encrypt(const aeslab_key *key, uint8_t iv[AESLAB_BLOCK], const uint8_t *in,
                       uint8_t *out, size_t len);
int aeslab_cbc_decrypt(const aeslab_key *key, uint8_t iv[AESLAB_BLOCK], const uint8_t *in,
                       uint8_t *out, size_t len);

/* The arguments of one aeslab_cbc_encrypt() call. The members are public. */
typedef struct {
    const aeslab_key *key;
    uint8_t *iv;
    const uint8_t *in;
    uint8_t *out;
    size_t len;
} aeslab_cbc_stream;

/* The same result as one call for each stream, but interleaved. Keys, key sizes and lengths may
 * differ. No stream's `out` or `iv` may overlap a buffer of another stream. */
int aeslab_cbc_encrypt_streams(const aeslab_cbc_stream *streams, size_t count);

/* PKCS#7. Appends 1 to 16 bytes after data[*len - 1] and updates *len. */
int aeslab_pad(uint8_t *data, size_t *len, size_t capacity);

/* Checks the padding in constant time and takes it off *len. */
int aeslab_unpad(const uint8_t *data, size_t *len);

/* ---- CTR: any length, split anywhere; the counter is 128 bits, big-endian, and wraps ---- */

typedef struct {
    uint8_t counter[AESLAB_BLOCK];
    uint8_t keystream[AESLAB_BLOCK];
    size_t unused;
} aeslab_ctr;

void aeslab_ctr_start(aeslab_ctr *ctr, const uint8_t iv[AESLAB_BLOCK]);
int aeslab_ctr_crypt(const aeslab_key *key, aeslab_ctr *ctr, const uint8_t *in, uint8_t *out,
                     size_t len);

/* ---- On-the-fly key expansion ---- */

/* Encrypts one ECB, CBC or CTR message under a fresh key, whose schedule is computed between the
 * rounds of the first blocks and wiped afterwards. `iv` is ignored for ECB. */
int aeslab_encrypt_on_the_fly(const aeslab_backend *backend, aeslab_mode mode, const uint8_t *key,
                              size_t key_len, const uint8_t *iv, const uint8_t *in, uint8_t *out,
                              size_t len);

/* ---- GHASH and POLYVAL: constant-time on every back end ---- */

typedef enum { AESLAB_GHASH, AESLAB_POLYVAL } aeslab_hash_kind;

#define AESLAB_HASH_POWERS 32

typedef struct {
    uint8_t powers[AESLAB_HASH_POWERS][AESLAB_BLOCK] __attribute__((aligned(16)));
    uint8_t folded[AESLAB_HASH_POWERS][AESLAB_BLOCK];
    const struct aeslab_hash_ops *ops;
    aeslab_hash_kind kind;
} aeslab_hash_key;

typedef struct {
    uint8_t sum[AESLAB_BLOCK];
    uint8_t pending[AESLAB_BLOCK];
    size_t pending_len;
} aeslab_hash;

void aeslab_hash_key_init(aeslab_hash_key *key, const aeslab_backend *backend,
                          aeslab_hash_kind kind, const uint8_t h[AESLAB_BLOCK]);
void aeslab_hash_start(aeslab_hash *hash);

/* Any length, split anywhere. */
void aeslab_hash_update(const aeslab_hash_key *key, aeslab_hash *hash, const uint8_t *data,
                        size_t len);

/* Fills the last block with zeros and gives the value so far. */
void aeslab_hash_finish(const aeslab_hash_key *key, aeslab_hash *hash, uint8_t out[AESLAB_BLOCK]);

/* ---- GCM (NIST SP 800-38D): an IV of 1 byte or more; a tag of 4, 8 or 12 to 16 bytes ---- */

typedef struct {
    aeslab_hash_key hash;
    aeslab_key cipher;
} aeslab_gcm_key;

/* Copies `cipher`, which the caller may then wipe. */
int aeslab_gcm_key_init(aeslab_gcm_key *key, const aeslab_key *cipher);

int aeslab_gcm_seal(const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len, const uint8_t *aad,
                    size_t aad_len, const uint8_t *in, uint8_t *out, size_t len, uint8_t *tag,
                    size_t tag_len);

/* Compares tags in constant time. On AESLAB_BAD_TAG, `out` is all zeros. */
int aeslab_gcm_open(const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len, const uint8_t *aad,
                    size_t aad_len, const uint8_t *in, uint8_t *out, size_t len, const uint8_t *tag,
                    size_t tag_len);

/* A message in pieces: start, then encrypt and tag, or decrypt and verify. */
typedef struct {
    const aeslab_gcm_key *key;
    aeslab_ctr ctr;
    aeslab_hash hash;
    uint8_t tag_mask[AESLAB_BLOCK];
    uint64_t aad_len;
    uint64_t text_len;
} aeslab_gcm;

/* `key` must outlive `gcm`. */
int aeslab_gcm_start(aeslab_gcm *gcm, const aeslab_gcm_key *key, const uint8_t *iv, size_t iv_len,
                     const uint8_t *aad, size_t aad_len);
int aeslab_gcm_encrypt(aeslab_gcm *gcm, const uint8_t *in, uint8_t *out, size_t len);

/* The output is not authentic, and must not be used, until aeslab_gcm_verify() succeeds. */
int aeslab_gcm_decrypt(aeslab_gcm *gcm, const uint8_t *in, uint8_t *out, size_t len);

/* Both end the message and wipe `gcm`. */
int aeslab_gcm_tag(aeslab_gcm *gcm, uint8_t *tag, size_t tag_len);
int aeslab_gcm_verify(aeslab_gcm *gcm, const uint8_t *tag, size_t tag_len);

/* ---- GCM-SIV (RFC 8452): a key of 16 or 32 bytes and a nonce of 12 ---- */

int aeslab_gcm_siv_seal(const aeslab_key *key, const uint8_t *nonce, size_t nonce_len,
                        const uint8_t *aad, size_t aad_len, const uint8_t *in, uint8_t *out,
                        size_t len, uint8_t tag[AESLAB_TAG]);

/* Compares tags in constant time. On AESLAB_BAD_TAG, `out` is all zeros. */
int aeslab_gcm_siv_open(const aeslab_key *key, const uint8_t *nonce, size_t nonce_len,
                        const uint8_t *aad, size_t aad_len, const uint8_t *in, uint8_t *out,
                        size_t len, const uint8_t tag[AESLAB_TAG]);

/* A message in pieces. Encryption reads the plaintext twice: start, absorb, tag; then start,
 * set_tag, encrypt, verify (which fails if the two readings differed).
 * Decryption is start, set_tag, decrypt, verify. */
typedef struct {
    aeslab_hash_key hash_key;
    aeslab_key cipher;
    aeslab_ctr ctr;
    aeslab_hash hash;
    uint8_t nonce[AESLAB_BLOCK];
    uint8_t tag[AESLAB_TAG];
    uint64_t aad_len;
    uint64_t text_len;
} aeslab_gcm_siv;

int aeslab_gcm_siv_start(aeslab_gcm_siv *siv, const aeslab_key *key, const uint8_t *nonce,
                         size_t nonce_len, const uint8_t *aad, size_t aad_len);
int aeslab_gcm_siv_absorb(aeslab_gcm_siv *siv, const uint8_t *plaintext, size_t len);
void aeslab_gcm_siv_set_tag(aeslab_gcm_siv *siv, const uint8_t tag[AESLAB_TAG]);
int aeslab_gcm_siv_encrypt(aeslab_gcm_siv *siv, const uint8_t *in, uint8_t *out, size_t len);

/* The output is not authentic, and must not be used, until aeslab_gcm_siv_verify() succeeds. */
int aeslab_gcm_siv_decrypt(aeslab_gcm_siv *siv, const uint8_t *in, uint8_t *out, size_t len);

/* Both end the message and wipe the secrets in `siv`. */
void aeslab_gcm_siv_tag(aeslab_gcm_siv *siv, uint8_t tag[AESLAB_TAG]);
int aeslab_gcm_siv_verify(aeslab_gcm_siv *siv);

/* ---- Many messages in one call, for foreign-function interfaces ---- */

/* Encrypts `count` messages, each under its own key and IV, all packed back to back. There is no
 * padding and no tag. ECB ignores `ivs` and `iv_len`. `rounds` is 0 for full AES. */
int aeslab_encrypt_batch(const char *backend, const char *mode, unsigned rounds,
                         const uint8_t *keys, size_t key_len, const uint8_t *ivs, size_t iv_len,
                         const uint8_t *in, uint8_t *out, size_t message_len, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
