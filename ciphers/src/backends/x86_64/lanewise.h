/* The operations that differ between x86 widths only in their intrinsics' names. The adapter
 * defines vec, WHOLE(name) for whole-register intrinsics, LANEWISE(name) for the other basic ones
 * and CRYPTO(name) for AES and carry-less multiplication. */
#ifndef AESLAB_X86_LANEWISE_H
#define AESLAB_X86_LANEWISE_H

#define KEY_LAG 0
#define PIN(value) __asm__ volatile("" : "+v"(value))

INLINE vec vec_load(const uint8_t *from) {
    return WHOLE(loadu)((const void *)from);
}

INLINE void vec_store(uint8_t *to, vec v) {
    WHOLE(storeu)((void *)to, v);
}

INLINE vec vec_zero(void) {
    return WHOLE(setzero)();
}

INLINE vec vec_xor(vec a, vec b) {
    return a ^ b;
}

INLINE vec vec_and(vec a, vec b) {
    return a & b;
}

INLINE vec vec_add32(vec a, vec b) {
    return LANEWISE(add_epi32)(a, b);
}

INLINE vec vec_shuffle(vec v, vec order) {
    return LANEWISE(shuffle_epi8)(v, order);
}

INLINE vec vec_swap_halves(vec v) {
    return LANEWISE(shuffle_epi32)(v, 0x4e);
}

INLINE vec clmul_low(vec a, vec b) {
    return CRYPTO(clmulepi64)(a, b, 0x00);
}

INLINE vec clmul_high(vec a, vec b) {
    return CRYPTO(clmulepi64)(a, b, 0x11);
}

INLINE vec aes_enter(vec x, vec key) {
    return vec_xor(x, key);
}

INLINE vec aes_round(vec x, vec key, bool decrypt) {
    return decrypt ? CRYPTO(aesdec)(x, key) : CRYPTO(aesenc)(x, key);
}

INLINE vec aes_leave(vec x, vec previous_key, vec key, bool decrypt) {
    (void)previous_key;
    return decrypt ? CRYPTO(aesdeclast)(x, key) : CRYPTO(aesenclast)(x, key);
}

INLINE __m128i load_block(const uint8_t *from) {
    return _mm_loadu_si128((const void *)from);
}

INLINE void store_block(uint8_t *to, __m128i block) {
    _mm_storeu_si128((void *)to, block);
}

#endif
