#include "patterns.h"

#include <string.h>

const char *const pattern_names[] = {"zeros", "counter", "text", "low-weight", "bit-flip", NULL};

/* The generator gets a key of its own. Under the stream's key, CTR would cancel it to zeros. */
static void seed_generator(pattern *self, const uint8_t *seed, size_t seed_len) {
    uint8_t padded[AESLAB_MAX_KEY] = {0};
    uint8_t derived[] = "aeslab bit-flip.";
    const uint8_t first_counter[AESLAB_BLOCK] = {0};
    const aeslab_backend *backend;
    for (size_t i = 0; i < seed_len; i++) {
        padded[i % sizeof padded] ^= seed[i];
    }
    aeslab_backend_find("auto", &backend);
    aeslab_key_init(&self->random_key, backend, AESLAB_ENCRYPT, padded, sizeof padded);
    aeslab_ecb_encrypt(&self->random_key, derived, derived, AESLAB_BLOCK);
    aeslab_key_init(&self->random_key, backend, AESLAB_ENCRYPT, derived, AESLAB_BLOCK);
    aeslab_ctr_start(&self->random_state, first_counter);
    aeslab_wipe(padded, sizeof padded);
}

const char *pattern_start(pattern *self, pattern_kind kind, const char *text, const uint8_t *seed,
                          size_t seed_len) {
    if (text != NULL && kind != PATTERN_TEXT) {
        return "--text needs --input text";
    }
    memset(self, 0, sizeof *self);
    self->kind = kind;
    if (kind == PATTERN_BIT_FLIP) {
        seed_generator(self, seed, seed_len);
    }
    if (kind == PATTERN_TEXT) {
        text = text != NULL ? text : "The quick brown fox jumps over the lazy dog.\n";
        self->text_len = strlen(text);
        if (self->text_len == 0 || self->text_len > PATTERN_MAX_TEXT) {
            return "--text must be 1 to 65536 bytes";
        }
        for (size_t i = 0; i < PATTERN_CHUNK + self->text_len; i++) {
            self->data[i] = (uint8_t)text[i % self->text_len];
        }
    }
    return NULL;
}

static void store_big_endian(uint8_t *to, uint64_t value) {
    value = __builtin_bswap64(value);
    memcpy(to, &value, sizeof value);
}

/* The high half stays zero: 2^64 blocks take centuries. */
static void fill_counter(pattern *self) {
    uint64_t count = self->position;
    for (size_t i = 0; i < PATTERN_CHUNK; i += AESLAB_BLOCK) {
        store_big_endian(self->data + i + 8, count++);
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

static void fill_low_weight(pattern *self) {
    uint64_t high = self->high;
    uint64_t low = self->low;
    for (size_t i = 0; i < PATTERN_CHUNK; i += AESLAB_BLOCK) {
        store_big_endian(self->data + i, high);
        store_big_endian(self->data + i + 8, low);
        next_by_weight(&high, &low);
    }
    self->high = high;
    self->low = low;
}

/* A chunk holds whole cycles of 128 pairs. Bit 0 is the top bit of the first byte. */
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
    case PATTERN_ZEROS:
        break;
    case PATTERN_COUNTER:
        fill_counter(self);
        break;
    case PATTERN_TEXT:
        chunk += self->position;
        self->position = (self->position + PATTERN_CHUNK) % self->text_len;
        break;
    case PATTERN_LOW_WEIGHT:
        fill_low_weight(self);
        break;
    case PATTERN_BIT_FLIP:
        fill_bit_flip(self);
        break;
    }
    return chunk;
}
