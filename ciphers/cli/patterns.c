#include "patterns.h"

#include "bytes.h"
#include "fail.h"

enum { PATTERN_CHUNK = 65536, MAX_TEXT = 65536 };

typedef enum { ZEROS, COUNTER, TEXT, LOW_WEIGHT, BIT_FLIP } pattern_kind;
const char *const pattern_names[] = {"zeros", "counter", "text", "low-weight", "bit-flip", NULL};

struct pattern {
    _Alignas(64) uint8_t data[PATTERN_CHUNK + MAX_TEXT];
    pattern_kind kind;
    size_t block_len, chunk_len;
    uint64_t position; /* blocks or pairs so far, or the offset in the text */
    size_t text_len;
    /* The next low-weight block, and its ones from the lowest up. */
    uint8_t block[PATTERN_MAX_BLOCK];
    size_t weight, ones[8 * PATTERN_MAX_BLOCK];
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

pattern *option_pattern(const options *given, size_t block_len, const uint8_t *seed,
                        size_t seed_len) {
    pattern_kind kind = (pattern_kind)option_choice(given, "--input", pattern_names);
    const char *text = option_text(given, "--text");
    if (text != NULL && kind != TEXT) {
        refuse("--text needs --input text");
    }
    pattern *self = allocate(sizeof *self);
    self->kind = kind;
    self->block_len = block_len < 4 ? AESLAB_BLOCK : block_len;
    self->chunk_len = PATTERN_CHUNK - PATTERN_CHUNK % (2 * self->block_len);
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

size_t pattern_len(const pattern *self) {
    return self->chunk_len;
}

/* A big-endian block counter. Only its last 8 bytes move: 2^64 blocks take centuries. */
INLINE void fill_counter(pattern *self, size_t block_len) {
    uint64_t count = self->position;
    size_t moving = block_len < 8 ? block_len : 8;
    for (size_t end = block_len; end <= self->chunk_len; end += block_len) {
        uint8_t number[8];
        store64_le(number, __builtin_bswap64(count++));
        memcpy(self->data + end - moving, number + 8 - moving, moving);
    }
    self->position = count;
}

INLINE void toggle(pattern *self, size_t bit) {
    self->block[self->block_len - 1 - bit / 8] ^= 1 << bit % 8;
}

/* The next larger number with as many ones: the top one of the lowest run of ones moves up, and
 * the rest of that run drops to the bottom. Past the top, the next weight begins. */
static void next_by_weight(pattern *self) {
    size_t *ones = self->ones;
    size_t bits = 8 * self->block_len;
    size_t run = self->weight > 0;
    while (run < self->weight && ones[run] == ones[run - 1] + 1) {
        run++;
    }
    for (size_t i = 0; i < run; i++) {
        toggle(self, ones[i]);
    }
    if (run > 0 && ones[run - 1] + 1 < bits) {
        toggle(self, ++ones[--run]);
    } else {
        run = self->weight = (self->weight + 1) % (bits + 1);
    }
    for (size_t i = 0; i < run; i++) {
        toggle(self, ones[i] = i);
    }
}

/* All blocks by Hamming weight, and by value within a weight. */
INLINE void fill_low_weight(pattern *self, size_t block_len) {
    for (size_t i = 0; i < self->chunk_len; i += block_len) {
        memcpy(self->data + i, self->block, block_len);
        next_by_weight(self);
    }
}

/* A pseudo-random block, then the same with bit 0, 1, 2 ... flipped. Bit 0 is the top bit of the
 * first byte. */
INLINE void fill_bit_flip(pattern *self, size_t block_len) {
    uint8_t *random = self->data + PATTERN_CHUNK;
    size_t half = self->chunk_len / 2;
    memset(random, 0, half);
    aeslab_ctr_crypt(&self->random_key, &self->random_state, random, random, half);
    for (size_t i = 0; i < half; i += block_len) {
        size_t bit = self->position++ % (8 * block_len);
        uint8_t *first = self->data + 2 * i;
        memcpy(first, random + i, block_len);
        memcpy(first + block_len, random + i, block_len);
        first[block_len + bit / 8] = random[i + bit / 8] ^ (0x80 >> bit % 8);
    }
}

INLINE void fill_blocks(pattern *self, size_t block_len) {
    if (self->kind == COUNTER) {
        fill_counter(self, block_len);
    } else if (self->kind == LOW_WEIGHT) {
        fill_low_weight(self, block_len);
    } else if (self->kind == BIT_FLIP) {
        fill_bit_flip(self, block_len);
    }
}

const uint8_t *pattern_next(pattern *self) {
    const uint8_t *chunk = self->data;
    if (self->kind == TEXT) {
        chunk += self->position;
        self->position = (self->position + self->chunk_len) % self->text_len;
    } else if (self->block_len == AESLAB_BLOCK) {
        fill_blocks(self, AESLAB_BLOCK); /* with the length as a constant, it keeps up with AES */
    } else {
        fill_blocks(self, self->block_len);
    }
    return chunk;
}
