/* Intel's Multi-Buffer Crypto for IPsec, one message at a time. Link with -lIPSec_MB. */
#include "loop.h"

#define NO_COMPAT_IMB_API_053 /* Or the header defines GCM and CCM as macros. */
#include <intel-ipsec-mb.h>

static IMB_MGR *manager;
static _Alignas(64) struct gcm_key_data gcm_key;
static _Alignas(64) struct gcm_context_data gcm;
static _Alignas(64) uint8_t round_keys[2][15 * 16];

static bool set_key(void) {
    manager = alloc_mb_mgr(0);
    require(manager != NULL, "alloc_mb_mgr");
    init_mb_mgr_auto(manager, NULL);
    require(imb_get_errno(manager) == 0, "init_mb_mgr_auto");
    if (cipher.bits == 128) {
        IMB_AES128_GCM_PRE(manager, key, &gcm_key);
        IMB_AES_KEYEXP_128(manager, key, round_keys[0], round_keys[1]);
    } else {
        IMB_AES256_GCM_PRE(manager, key, &gcm_key);
        IMB_AES_KEYEXP_256(manager, key, round_keys[0], round_keys[1]);
    }
    return cipher.mode == GCM || cipher.mode == CCM || cipher.mode == CHACHA;
}

static inline bool run_job(bool sealing, const uint8_t *nonce, const uint8_t *in, uint8_t *out,
                           size_t size, uint8_t *tag) {
    IMB_JOB *job = IMB_GET_NEXT_JOB(manager);
    if (cipher.mode == CCM) {
        job->cipher_mode = IMB_CIPHER_CCM;
        job->hash_alg = IMB_AUTH_AES_CCM;
        job->chain_order = sealing ? IMB_ORDER_HASH_CIPHER : IMB_ORDER_CIPHER_HASH;
        job->enc_keys = job->dec_keys = round_keys[0];
        job->u.CCM.aad = aad;
        job->u.CCM.aad_len_in_bytes = AAD;
    } else {
        job->cipher_mode = IMB_CIPHER_CHACHA20_POLY1305;
        job->hash_alg = IMB_AUTH_CHACHA20_POLY1305;
        job->chain_order = sealing ? IMB_ORDER_CIPHER_HASH : IMB_ORDER_HASH_CIPHER;
        job->enc_keys = job->dec_keys = key;
        job->u.CHACHA20_POLY1305.aad = aad;
        job->u.CHACHA20_POLY1305.aad_len_in_bytes = AAD;
    }
    job->cipher_direction = sealing ? IMB_DIR_ENCRYPT : IMB_DIR_DECRYPT;
    job->key_len_in_bytes = cipher.key_size;
    job->iv = nonce;
    job->iv_len_in_bytes = NONCE;
    job->src = in;
    job->dst = out;
    job->cipher_start_src_offset_in_bytes = job->hash_start_src_offset_in_bytes = 0;
    job->msg_len_to_cipher_in_bytes = job->msg_len_to_hash_in_bytes = size;
    job->auth_tag_output = tag;
    job->auth_tag_output_len_in_bytes = TAG;
    job = IMB_SUBMIT_JOB_NOCHECK(manager);
    if (job == NULL) { /* CCM waits for more jobs to fill its lanes. */
        job = IMB_FLUSH_JOB(manager);
    }
    return job != NULL && job->status == IMB_STATUS_COMPLETED;
}

static bool seal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    uint8_t *tag = out + size;
    if (cipher.mode != GCM) {
        return run_job(true, nonce, in, out, size, tag);
    }
    if (cipher.bits == 128) {
        IMB_AES128_GCM_ENC(manager, &gcm_key, &gcm, out, in, size, nonce, aad, AAD, tag, TAG);
    } else {
        IMB_AES256_GCM_ENC(manager, &gcm_key, &gcm, out, in, size, nonce, aad, AAD, tag, TAG);
    }
    return true;
}

static bool unseal(const uint8_t *nonce, uint8_t *in, uint8_t *out, size_t size) {
    uint8_t tag[TAG];
    if (cipher.mode != GCM) {
        return run_job(false, nonce, in, out, size, tag) && same_tag(tag, in + size);
    }
    if (cipher.bits == 128) {
        IMB_AES128_GCM_DEC(manager, &gcm_key, &gcm, out, in, size, nonce, aad, AAD, tag, TAG);
    } else {
        IMB_AES256_GCM_DEC(manager, &gcm_key, &gcm, out, in, size, nonce, aad, AAD, tag, TAG);
    }
    return same_tag(tag, in + size);
}
