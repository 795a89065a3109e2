/* VAES and VPCLMULQDQ: four blocks in a ZMM register. */
#include "backend.h"

#include <immintrin.h>

typedef __m512i vec;
#define WHOLE(name) _mm512_##name##_si512
#define LANEWISE(name) _mm512_##name
#define CRYPTO(name) _mm512_##name##_epi128
#include "lanewise.h"

#define LANES ((size_t)4)

INLINE vec vec_load_part(const uint8_t *from, size_t lanes) {
    if (lanes == 1) {
        return _mm512_zextsi128_si512(load_block(from));
    }
    return lanes == 2 ? _mm512_zextsi256_si512(_mm256_loadu_si256((const void *)from))
                      : vec_load(from);
}

INLINE void vec_store_part(uint8_t *to, vec v, size_t lanes) {
    if (lanes == 1) {
        store_block(to, _mm512_castsi512_si128(v));
    } else if (lanes == 2) {
        _mm256_storeu_si256((void *)to, _mm512_castsi512_si256(v));
    } else {
        vec_store(to, v);
    }
}

INLINE __mmask64 first_bytes(size_t len) {
    return UINT64_MAX >> (sizeof(vec) - len);
}

INLINE vec vec_load_bytes(const uint8_t *from, size_t len) {
    return _mm512_maskz_loadu_epi8(first_bytes(len), from);
}

INLINE void vec_store_bytes(uint8_t *to, vec v, size_t len) {
    _mm512_mask_storeu_epi8(to, first_bytes(len), v);
}

INLINE vec vec_broadcast(const uint8_t *from) {
    return _mm512_broadcast_i32x4(load_block(from));
}

INLINE vec vec_gather(const uint8_t *const *from, size_t offset) {
    vec v = _mm512_castsi128_si512(load_block(from[0] + offset));
    v = _mm512_inserti32x4(v, load_block(from[1] + offset), 1);
    v = _mm512_inserti32x4(v, load_block(from[2] + offset), 2);
    return _mm512_inserti32x4(v, load_block(from[3] + offset), 3);
}

INLINE void vec_scatter(uint8_t *const *to, size_t offset, vec v) {
    store_block(to[0] + offset, _mm512_castsi512_si128(v));
    store_block(to[1] + offset, _mm512_extracti32x4_epi32(v, 1));
    store_block(to[2] + offset, _mm512_extracti32x4_epi32(v, 2));
    store_block(to[3] + offset, _mm512_extracti32x4_epi32(v, 3));
}

#define HAS_TRANSPOSE
INLINE void vec_transpose(vec *v) {
    vec low01 = _mm512_shuffle_i64x2(v[0], v[1], 0x44);
    vec high01 = _mm512_shuffle_i64x2(v[0], v[1], 0xee);
    vec low23 = _mm512_shuffle_i64x2(v[2], v[3], 0x44);
    vec high23 = _mm512_shuffle_i64x2(v[2], v[3], 0xee);
    v[0] = _mm512_shuffle_i64x2(low01, low23, 0x88);
    v[1] = _mm512_shuffle_i64x2(low01, low23, 0xdd);
    v[2] = _mm512_shuffle_i64x2(high01, high23, 0x88);
    v[3] = _mm512_shuffle_i64x2(high01, high23, 0xdd);
}

INLINE vec vec_prepend(vec before, vec v) {
    return _mm512_alignr_epi64(v, before, 6);
}

INLINE vec vec_sum_lanes(vec v) {
    __m256i half = _mm512_castsi512_si256(v) ^ _mm512_extracti64x4_epi64(v, 1);
    return _mm512_zextsi128_si512(_mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1));
}

#define EXPORT(name) aeslab_vaes512_##name
#include "backends/kernel/kernel.h"
