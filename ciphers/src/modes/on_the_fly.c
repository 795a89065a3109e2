/* One message under a fresh key: the first blocks go through AES while the key is expanded, and
 * the ordinary mode takes the rest. */
#include "modes.h"

#define FIRST_LEN (FIRST_BLOCKS * BLOCK)

static void ecb(aeslab_key *key, const uint8_t *bytes, const uint8_t *in, uint8_t *out,
                size_t len) {
    size_t head = len < FIRST_LEN ? BLOCK : FIRST_LEN;
    for (size_t i = 0; i < head; i += BLOCK) {
        memmove(out + i, in + i, BLOCK);
    }
    key->backend->serial->expand(key, bytes, out, head / BLOCK);
    aeslab_ecb_encrypt(key, in + head, out + head, len - head);
}

static void cbc(aeslab_key *key, const uint8_t *bytes, const uint8_t *iv, const uint8_t *in,
                uint8_t *out, size_t len) {
    xor_block(out, iv, in);
    key->backend->serial->expand(key, bytes, out, 1);
    if (len > BLOCK) {
        uint8_t chain[BLOCK];
        memcpy(chain, out, BLOCK);
        aeslab_cbc_encrypt(key, chain, in + BLOCK, out + BLOCK, len - BLOCK);
    }
}

static void ctr(aeslab_key *key, const uint8_t *bytes, const uint8_t *iv, const uint8_t *in,
                uint8_t *out, size_t len) {
    uint8_t stream[FIRST_LEN + BLOCK]; /* the last block stays a counter, for the rest */
    uint64_t high = load64_be(iv);
    uint64_t low = load64_be(iv + 8);
    for (size_t i = 0; i < sizeof stream; i += BLOCK) {
        store_halves(stream + i, __builtin_bswap64(high), __builtin_bswap64(low));
        high += ++low == 0;
    }
    key->backend->serial->expand(key, bytes, stream, len <= BLOCK ? 1 : FIRST_BLOCKS);
    size_t head = min_size(len, FIRST_LEN);
    size_t done = 0;
    for (; done + BLOCK <= head; done += BLOCK) {
        xor_block(out + done, in + done, stream + done);
    }
    for (; done < head; done++) {
        out[done] = in[done] ^ stream[done];
    }
    if (len > head) {
        aeslab_ctr rest;
        aeslab_ctr_start(&rest, stream + FIRST_LEN);
        aeslab_ctr_crypt(key, &rest, in + head, out + head, len - head);
        wipe(&rest, sizeof rest);
    }
    wipe(stream, FIRST_LEN);
}

int aeslab_encrypt_on_the_fly(const aeslab_backend *backend, aeslab_mode mode, const uint8_t *key,
                              size_t key_len, const uint8_t *iv, const uint8_t *in, uint8_t *out,
                              size_t len) {
    if (mode != AESLAB_ECB && mode != AESLAB_CBC && mode != AESLAB_CTR) {
        return AESLAB_BAD_MODE;
    }
    if (mode != AESLAB_CTR && len % BLOCK != 0) {
        return AESLAB_PARTIAL_BLOCK;
    }
    aeslab_key schedule;
    int status = describe_key(&schedule, backend, key_len, 0);
    if (status != AESLAB_OK || len == 0) {
        return status;
    }
    if (mode == AESLAB_ECB) {
        ecb(&schedule, key, in, out, len);
    } else if (mode == AESLAB_CBC) {
        cbc(&schedule, key, iv, in, out, len);
    } else {
        ctr(&schedule, key, iv, in, out, len);
    }
    wipe(&schedule, sizeof schedule);
    return AESLAB_OK;
}
