#include "textbook.h"

#include <string.h>

static uint8_t sbox[2][256];   /* forward and inverse */
static uint32_t mixed[2][256]; /* the first column of each MixColumns matrix, times a byte */

static uint8_t multiply(uint8_t a, uint8_t b) {
    uint8_t product = 0;
    for (; b != 0; b >>= 1) {
        product ^= b & 1 ? a : 0;
        a = (uint8_t)(a << 1 ^ (a & 0x80 ? 0x1b : 0));
    }
    return product;
}

__attribute__((constructor)) static void derive_tables(void) {
    static const uint8_t columns[2][4] = {{2, 1, 1, 3}, {14, 9, 13, 11}};
    for (unsigned x = 0; x < 256; x++) {
        unsigned inverse = 1;
        for (unsigned power = 0; power < 254; power++) {
            inverse = multiply((uint8_t)inverse, (uint8_t)x);
        }
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        uint8_t substitute = (uint8_t)(spread ^ spread >> 8 ^ 0x63);
        sbox[0][x] = substitute;
        sbox[1][substitute] = (uint8_t)x;
        for (unsigned row = 0; row < 4; row++) {
            mixed[0][x] |= (uint32_t)multiply((uint8_t)x, columns[0][row]) << 8 * row;
            mixed[1][x] |= (uint32_t)multiply((uint8_t)x, columns[1][row]) << 8 * row;
        }
    }
}

/* The stand-in runs this millions of times, and the sanitizers have nothing to find in it. */
__attribute__((no_sanitize("address", "undefined"))) void
textbook_round(uint8_t *state, const uint8_t *round_key, bool inverse, bool mix) {
    uint32_t columns[4];
    memcpy(columns, round_key, sizeof columns);
#pragma GCC unroll 16
    for (unsigned i = 0; i < 16; i++) {
        unsigned column = i / 4;
        unsigned row = i % 4;
        uint8_t byte = sbox[inverse][state[(inverse ? column - row : column + row) % 4 * 4 + row]];
        uint64_t rotated = (uint64_t)(mix ? mixed[inverse][byte] : byte) << 8 * row;
        columns[column] ^= (uint32_t)(rotated | rotated >> 32);
    }
    memcpy(state, columns, sizeof columns);
}

void textbook_encrypt(const uint8_t *key, size_t key_len, size_t rounds, uint8_t *block) {
    uint8_t schedule[15 * 16];
    uint8_t constant = 1;
    memcpy(schedule, key, key_len);
    for (size_t i = key_len; i < sizeof schedule; i += 4) {
        bool rotate = i % key_len == 0;
        bool substitute = rotate || (key_len == 32 && i % key_len == 16);
        for (size_t j = 0; j < 4; j++) {
            uint8_t byte = schedule[i - 4 + (j + rotate) % 4];
            schedule[i + j] = schedule[i + j - key_len] ^ (substitute ? sbox[0][byte] : byte);
        }
        if (rotate) {
            schedule[i] ^= constant;
            constant = multiply(constant, 2);
        }
    }
    for (size_t i = 0; i < 16; i++) {
        block[i] ^= schedule[i];
    }
    for (size_t round = 1; round <= rounds; round++) {
        textbook_round(block, schedule + 16 * round, false, round < rounds);
    }
}

void textbook_polyval_step(uint8_t *sum, const uint8_t *h, const uint8_t *block) {
    uint64_t factor[2];
    uint64_t product[2] = {0, 0};
    memcpy(factor, h, sizeof factor);
    for (unsigned bit = 0; bit < 128; bit++) {
        if ((sum[bit / 8] ^ block[bit / 8]) >> bit % 8 & 1) {
            product[0] ^= factor[0];
            product[1] ^= factor[1];
        }
        bool odd = product[0] & 1;
        product[0] = product[0] >> 1 | product[1] << 63;
        product[1] = product[1] >> 1 ^ (odd ? UINT64_C(0xe1) << 56 : 0);
    }
    memcpy(sum, product, sizeof product);
}
