/* Byte order, wiping and constant-time comparison. */
#ifndef AESLAB_BYTES_H
#define AESLAB_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "aeslab needs a little-endian CPU"
#endif

#define INLINE static inline __attribute__((always_inline))

/* For loops whose count is a constant after inlining. Given a number, Clang unrolls too early.
 * Under sanitizers, unrolling would check nothing more and take minutes to compile. */
#if defined(NO_UNROLL)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

INLINE size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

INLINE uint32_t load32_le(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

INLINE uint64_t load64_le(const uint8_t *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

INLINE void store32_le(uint8_t *bytes, uint32_t value) {
    memcpy(bytes, &value, sizeof value);
}

INLINE void store64_le(uint8_t *bytes, uint64_t value) {
    memcpy(bytes, &value, sizeof value);
}

INLINE uint32_t load32_be(const uint8_t *bytes) {
    return __builtin_bswap32(load32_le(bytes));
}

INLINE uint64_t load64_be(const uint8_t *bytes) {
    return __builtin_bswap64(load64_le(bytes));
}

INLINE void store32_be(uint8_t *bytes, uint32_t value) {
    store32_le(bytes, __builtin_bswap32(value));
}

typedef uint64_t two_words __attribute__((vector_size(16)));

/* One 16-byte store: a vector load that follows two narrow stores has to wait for the cache. */
INLINE void store_halves(uint8_t *block, uint64_t first, uint64_t second) {
    two_words both = {first, second};
    memcpy(block, &both, sizeof both);
}

/* 1 to 16 bytes, and zeros after them. Two loads overlap, so that no other byte is read. */
INLINE two_words load_short(const uint8_t *bytes, size_t len) {
    two_words block = {0};
    if (len == sizeof block) {
        memcpy(&block, bytes, sizeof block);
    } else if (len > 8) {
        block = (two_words){load64_le(bytes), load64_le(bytes + len - 8) >> 8 * (16 - len)};
    } else if (len >= 4) {
        block[0] = load32_le(bytes) | (uint64_t)load32_le(bytes + len - 4) << 8 * (len - 4);
    } else {
        block[0] = bytes[0] | bytes[len / 2] << 8 * (len / 2) | bytes[len - 1] << 8 * (len - 1);
    }
    return block;
}

/* The first 1 to 16 bytes. */
INLINE void store_short(uint8_t *bytes, two_words block, size_t len) {
    if (len == sizeof block) {
        memcpy(bytes, &block, sizeof block);
    } else if (len > 8) {
        store64_le(bytes + len - 8, block[1] << 8 * (16 - len));
        store64_le(bytes, block[0]);
    } else if (len >= 4) {
        store32_le(bytes + len - 4, (uint32_t)(block[0] >> 8 * (len - 4)));
        store32_le(bytes, (uint32_t)block[0]);
    } else {
        bytes[0] = (uint8_t)block[0];
        bytes[len / 2] = (uint8_t)(block[0] >> 8 * (len / 2));
        bytes[len - 1] = (uint8_t)(block[0] >> 8 * (len - 1));
    }
}

/* Adds one to a big-endian number of `len` bytes. */
INLINE void increment_be(uint8_t *number, size_t len) {
    while (len > 0 && ++number[len - 1] == 0) {
        len--;
    }
}

INLINE void xor_block(uint8_t *out, const uint8_t *a, const uint8_t *b) {
    uint8_t left __attribute__((vector_size(16)));
    uint8_t right __attribute__((vector_size(16)));
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    left ^= right;
    memcpy(out, &left, sizeof left);
}

INLINE void wipe(void *memory, size_t len) {
    /* Hiding a large size makes GCC call memset, which starts faster than its `rep stos`. */
    if (len > 64) {
        __asm__("" : "+r"(len));
    }
    memset(memory, 0, len);
    __asm__ volatile("" : : "r"(memory) : "memory");
}

INLINE bool equal_in_constant_time(const uint8_t *a, const uint8_t *b, size_t len) {
    uint64_t difference = 0;
    size_t i = 0;
#pragma GCC unroll 2
    for (; i + 8 <= len; i += 8) {
        difference |= load64_le(a + i) ^ load64_le(b + i);
        __asm__("" : "+r"(difference));
    }
    for (; i < len; i++) {
        difference |= a[i] ^ b[i];
        __asm__("" : "+r"(difference));
    }
    return difference == 0;
}

#endif
