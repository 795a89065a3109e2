#include "modes.h"

enum { LOW_WORD = 12 };

static uint64_t blocks_until_carry(const uint8_t *counter) {
    return (UINT64_C(1) << 32) - load32_be(counter + LOW_WORD);
}

/* Back ends count in 32 bits, so a run is split where the carry leaves them. */
__attribute__((cold)) static void crypt_across_carry(const aeslab_key *key, uint8_t *counter,
                                                     const uint8_t *in, uint8_t *out,
                                                     size_t blocks) {
    while (blocks > 0) {
        uint64_t room = blocks_until_carry(counter);
        size_t run = blocks < room ? blocks : (size_t)room;
        key->backend->parallel->ctr32_be(key, counter, in, out, run);
        if (run == room) {
            increment_be(counter, LOW_WORD);
        }
        in += run * BLOCK;
        out += run * BLOCK;
        blocks -= run;
    }
}

static inline void ctr128(const aeslab_key *key, uint8_t *counter, const uint8_t *in, uint8_t *out,
                          size_t blocks) {
    if (blocks < blocks_until_carry(counter)) {
        key->backend->parallel->ctr32_be(key, counter, in, out, blocks);
    } else {
        crypt_across_carry(key, counter, in, out, blocks);
    }
}

void aeslab_ctr_start(aeslab_ctr *ctr, const uint8_t iv[AESLAB_BLOCK]) {
    memcpy(ctr->counter, iv, BLOCK);
    ctr->unused = 0;
}

int aeslab_ctr_crypt(const aeslab_key *key, aeslab_ctr *ctr, const uint8_t *in, uint8_t *out,
                     size_t len) {
    if (key->direction != AESLAB_ENCRYPT) {
        return AESLAB_WRONG_DIRECTION;
    }
    ctr_update(ctr128, key, ctr, in, out, len);
    return AESLAB_OK;
}
