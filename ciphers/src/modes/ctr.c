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

static void on_the_fly(aeslab_key *key, const uint8_t *bytes, const uint8_t *iv, const uint8_t *in,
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

static int crypt_piece(mode_state *state, const uint8_t *in, uint8_t *out, size_t len) {
    return aeslab_ctr_crypt(&state->key, &state->chain, in, out, len);
}

const mode_info aeslab_ctr_mode = {
    .name = "ctr",
    .keys = {{16, 0x98dc37ab2e5c16e1}, {24, 0x373633813dd296f9}, {32, 0x34f838977b7cbf0c}},
    .iv_len = BLOCK,
    .block_len = 1,
    .set_key = set_forward_key,
    .start = start_chain,
    .crypt = {crypt_piece, crypt_piece},
    .on_the_fly = on_the_fly,
};
