/* The one body of every hardware back end. An adapter defines the following, then includes this.
 *
 *   EXPORT(name)   the name of an exported table
 *   vec, LANES     a vector of LANES blocks
 *   KEY_LAG        0 if an AES instruction ends with its round key (x86), 1 if it begins with it
 *   PIN(v)         keeps v in a register and stops the compiler from reordering sums through it
 *
 *   vec_load, vec_store              all lanes
 *   vec_load_part, vec_store_part    the first 1, 2 or LANES lanes; the others load as zero
 *   vec_load_bytes, vec_store_bytes  the first byte or more, touching none of the others
 *   vec_broadcast                    one block into every lane
 *   vec_gather, vec_scatter          each lane from or to its own buffer
 *   vec_transpose                    optional, with HAS_TRANSPOSE: LANES vectors, in place
 *   vec_prepend(before, v)           v moved up one lane, below it a lane of the broadcast `before`
 *   vec_sum_lanes                    the XOR of all lanes in the first, and zero in the others
 *   vec_zero, vec_xor, vec_and, vec_add32, vec_shuffle, vec_swap_halves   by lane
 *   clmul_low, clmul_high            by lane
 *
 *   aes_enter(x, key[0]), then aes_round(x, key[r - KEY_LAG]) for r = 1 to n - 1, then
 *   aes_leave(x, key[n - 1], key[n]) is AES with n rounds, with no XOR wasted on either ISA.
 */
#include "blocks.h"
#include "gcm.h"
#include "hash.h"
#include "probes.h"
#include "stitched.h"
#include "streams.h"

const parallel_ops EXPORT(parallel) = {
    .ecb_encrypt = ecb_encrypt,
    .ecb_decrypt = ecb_decrypt,
    .cbc_decrypt = cbc_decrypt,
    .ctr32_be = ctr32_be,
    .ctr32_le = ctr32_le,
    .cbc_encrypt_streams = cbc_encrypt_streams,
    .probe_latency = probe_aes_latency,
    .probe_throughput = probe_aes_throughput,
    .lanes = LANES,
    .batch = BATCH,
};

const hash_ops EXPORT(hash) = {
    .prepare = hash_prepare,
    .update = hash_update,
    .ctr32_be_ghash = ctr32_be_ghash,
    .ctr32_le_polyval = ctr32_le_polyval,
    .gcm = {gcm_seal, gcm_open},
    .probe_throughput = probe_clmul_throughput,
};
