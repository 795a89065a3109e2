#include "patterns.h"

#include "bytes.h"
#include "fail.h"

enum { MAX_TEXT = 65536 };

typedef enum { ZEROS, COUNTER, TEXT, LOW_WEIGHT, BIT_FLIP } pattern_kind;
const char *const pattern_names[] = {"zeros", "counter", "text", "low-weight", "bit-flip", NULL};

struct pattern {
    _Alignas(64) uint8_t data[PATTERN_CHUNK + MAX_TEXT];
    pattern_kind kind;
    uint64_t position; /* blocks so far, or the offset in the text */
    size_t text_len;
    uint64_t high, low; /* the next low-weight block */
    aeslab_key random_key;
    aeslab_ctr random_state;
};

/* The generator gets a key of its own. Under the stream's key, CTR would cancel it to zeros. */
static void seed_generator(pattern *self, const uint8_t *seed, size_t seed_len) {
    uint8_t padded[AESLAB_MAX_KEY] = {0};
    uint8_t derived[] = "aeslab bit-flip.";
    const aeslab_backend *backend;
    for (size_t i = 0; i < seed_len; i++) {
        padded[i % sizeof padded] ^= seed[i];
    }
    aeslab_backend_find("auto", &backend);
    aeslab_key_init(&self->random_key, backend, AESLAB_ENCRYPT, padded, sizeof padded);
    aeslab_ecb_encrypt(&self->random_key, derived, derived, AESLAB_BLOCK);
    aeslab_key_init(&self->random_key, backend, AESLAB_ENCRYPT, derived, AESLAB_BLOCK);
    aeslab_ctr_start(&self->random_state, (uint8_t[AESLAB_BLOCK]){0});
    aeslab_wipe(padded, sizeof padded);
}

pattern *option_pattern(const options *given, const uint8_t *seed, size_t seed_len) {
    pattern_kind kind = (pattern_kind)option_choice(given, "--input", pattern_names);
    const char *text = option_text(given, "--text");
    if (text != NULL && kind != TEXT) {
        refuse("--text needs --input text");
    }
    pattern *self = allocate(sizeof *self);
    self->kind = kind;
    if (kind == BIT_FLIP) {
        seed_generator(self, seed, seed_len);
    }
    if (kind == TEXT) {
        text = text != NULL ? text : "The quick brown fox jumps over the lazy dog.\n";
        self->text_len = strlen(text);
        if (self->text_len == 0 || self->text_len > MAX_TEXT) {
            refuse("--text must be 1 to 65536 bytes");
        }
        for (size_t i = 0; i < PATTERN_CHUNK + self->text_len; i++) {
            self->data[i] = (uint8_t)text[i % self->text_len];
        }
    }
    return self;
}

/* A big-endian block counter. The high half stays zero: 2^64 blocks take centuries. */
static void fill_counter(pattern *self) {
    uint64_t count = self->position;
    for (size_t i = 0; i < PATTERN_CHUNK; i += AESLAB_BLOCK) {
        store64_le(self->data + i + 8, __builtin_bswap64(count++));
    }
    self->position = count;
}

/* The next larger number with as many ones: the top one of the lowest run of ones moves up, and
 * the rest of that run drops to the bottom. Runs stay far below 64 ones, as 2^64 blocks end in
 * weight 15. */
static inline void next_by_weight(uint64_t *high, uint64_t *low) {
    if (*high == 0 && *low == 0) {
        *low = 1;
        return;
    }
    unsigned start = *low != 0 ? __builtin_ctzll(*low) : 64 + __builtin_ctzll(*high);
    unsigned end;
    if (start < 64 && !__builtin_add_overflow(*low, *low & -*low, low)) {
        end = __builtin_ctzll(*low);
    } else {
        *high += start < 64 ? 1 : *high & -*high;
        /* Past the top, the next weight begins: two more ones drop than usual. */
        end = *high != 0 ? 64 + __builtin_ctzll(*high) : 128 + 2;
    }
    *low |= (UINT64_C(1) << (end - start - 1)) - 1;
}

/* All blocks by Hamming weight, and by value within a weight. */
static void fill_low_weight(pattern *self) {
    uint64_t high = self->high;
    uint64_t low = self->low;
    for (size_t i = 0; i < PATTERN_CHUNK; i += AESLAB_BLOCK) {
        store64_le(self->data + i, __builtin_bswap64(high));
        store64_le(self->data + i + 8, __builtin_bswap64(low));
        next_by_weight(&high, &low);
    }
    self->high = high;
    self->low = low;
}

/* A pseudo-random block, then the same with bit 0, 1, ... 127 flipped. A chunk holds whole cycles
 * of 128 pairs. Bit 0 is the top bit of the first byte. */
static void fill_bit_flip(pattern *self) {
    uint8_t *random = self->data + PATTERN_CHUNK;
    memset(random, 0, PATTERN_CHUNK / 2);
    aeslab_ctr_crypt(&self->random_key, &self->random_state, random, random, PATTERN_CHUNK / 2);
    for (size_t pair = 0; pair < PATTERN_CHUNK / 2 / AESLAB_BLOCK; pair++) {
        const uint8_t *block = random + pair * AESLAB_BLOCK;
        uint8_t *first = self->data + 2 * pair * AESLAB_BLOCK;
        uint8_t *second = first + AESLAB_BLOCK;
        size_t byte = pair / 8 % AESLAB_BLOCK;
        memcpy(first, block, AESLAB_BLOCK);
        memcpy(second, block, AESLAB_BLOCK);
        second[byte] = block[byte] ^ (0x80 >> pair % 8);
    }
}

const uint8_t *pattern_next(pattern *self) {
    const uint8_t *chunk = self->data;
    switch (self->kind) {
    case ZEROS:
        break;
    case COUNTER:
        fill_counter(self);
        break;
    case TEXT:
        chunk += self->position;
        self->position = (self->position + PATTERN_CHUNK) % self->text_len;
        break;
    case LOW_WEIGHT:
        fill_low_weight(self);
        break;
    case BIT_FLIP:
        fill_bit_flip(self);
        break;
    }
    return chunk;
}
