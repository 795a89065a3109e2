/* VAES and VPCLMULQDQ: two blocks in a YMM register. */
#include "backend.h"

#include <immintrin.h>

typedef __m256i vec;
#define WHOLE(name) _mm256_##name##_si256
#define LANEWISE(name) _mm256_##name
#define CRYPTO(name) _mm256_##name##_epi128
#include "lanewise.h"

#define LANES ((size_t)2)

INLINE vec vec_load_part(const uint8_t *from, size_t lanes) {
    return lanes == 1 ? _mm256_zextsi128_si256(load_block(from)) : vec_load(from);
}

INLINE void vec_store_part(uint8_t *to, vec v, size_t lanes) {
    if (lanes == 1) {
        store_block(to, _mm256_castsi256_si128(v));
    } else {
        vec_store(to, v);
    }
}

INLINE vec vec_load_bytes(const uint8_t *from, size_t len) {
    if (len <= BLOCK) {
        return _mm256_zextsi128_si256((__m128i)load_short(from, len));
    }
    return _mm256_set_m128i((__m128i)load_short(from + BLOCK, len - BLOCK), load_block(from));
}

INLINE void vec_store_bytes(uint8_t *to, vec v, size_t len) {
    __m128i last = _mm256_castsi256_si128(v);
    if (len > BLOCK) {
        store_block(to, last);
        last = _mm256_extracti128_si256(v, 1);
        to += BLOCK;
        len -= BLOCK;
    }
    store_short(to, (two_words)last, len);
}

INLINE vec vec_broadcast(const uint8_t *from) {
    return _mm256_broadcastsi128_si256(load_block(from));
}

INLINE vec vec_gather(const uint8_t *const *from, size_t offset) {
    return _mm256_set_m128i(load_block(from[1] + offset), load_block(from[0] + offset));
}

INLINE void vec_scatter(uint8_t *const *to, size_t offset, vec v) {
    store_block(to[0] + offset, _mm256_castsi256_si128(v));
    store_block(to[1] + offset, _mm256_extracti128_si256(v, 1));
}

INLINE vec vec_prepend(vec before, vec v) {
    return _mm256_inserti128_si256(before, _mm256_castsi256_si128(v), 1);
}

INLINE vec vec_sum_lanes(vec v) {
    return _mm256_zextsi128_si256(_mm256_castsi256_si128(v) ^ _mm256_extracti128_si256(v, 1));
}

#define EXPORT(name) aeslab_vaes256_##name
#include "backends/kernel/kernel.h"
