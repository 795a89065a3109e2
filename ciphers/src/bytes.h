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

/* One 16-byte store: a vector load that follows two narrow stores has to wait for the cache. */
INLINE void store_halves(uint8_t *block, uint64_t first, uint64_t second) {
    uint64_t halves __attribute__((vector_size(16))) = {first, second};
    memcpy(block, &halves, sizeof halves);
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
