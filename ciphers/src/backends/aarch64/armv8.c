/* The ARMv8 cryptography extension: AESE, AESD and PMULL. */
#include "backend.h"

#include <arm_neon.h>

typedef uint8x16_t vec;
#define KEY_LAG 1
#define PIN(value) __asm__ volatile("" : "+w"(value))

INLINE vec vec_load(const uint8_t *from) {
    return vld1q_u8(from);
}

INLINE void vec_store(uint8_t *to, vec v) {
    vst1q_u8(to, v);
}

INLINE vec vec_zero(void) {
    return vdupq_n_u8(0);
}

INLINE vec vec_xor(vec a, vec b) {
    return veorq_u8(a, b);
}

INLINE vec vec_and(vec a, vec b) {
    return vandq_u8(a, b);
}

INLINE vec vec_add32(vec a, vec b) {
    return vreinterpretq_u8_u32(vaddq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b)));
}

INLINE vec vec_shuffle(vec v, vec order) {
    return vqtbl1q_u8(v, order);
}

INLINE vec vec_swap_halves(vec v) {
    return vextq_u8(v, v, 8);
}

INLINE vec vec_low_halves(vec a, vec b) {
    return vcombine_u8(vget_low_u8(a), vget_low_u8(b));
}

INLINE vec vec_prefix_xor(vec v) {
    v = vec_xor(v, vextq_u8(vec_zero(), v, 12));
    return vec_xor(v, vextq_u8(vec_zero(), v, 8));
}

INLINE vec clmul_low(vec a, vec b) {
    poly64_t left = vgetq_lane_p64(vreinterpretq_p64_u8(a), 0);
    poly64_t right = vgetq_lane_p64(vreinterpretq_p64_u8(b), 0);
    return vreinterpretq_u8_p128(vmull_p64(left, right));
}

INLINE vec clmul_high(vec a, vec b) {
    return vreinterpretq_u8_p128(vmull_high_p64(vreinterpretq_p64_u8(a), vreinterpretq_p64_u8(b)));
}

INLINE vec aes_enter(vec x, vec key) {
    (void)key;
    return x;
}

/* Cores fuse the two instructions when they are adjacent. */
INLINE vec aes_round(vec x, vec key, bool decrypt) {
    return decrypt ? vaesimcq_u8(vaesdq_u8(x, key)) : vaesmcq_u8(vaeseq_u8(x, key));
}

INLINE vec aes_last_round(vec x, vec key) {
    return vaeseq_u8(x, key);
}

INLINE vec aes_leave(vec x, vec previous_key, vec key, bool decrypt) {
    return vec_xor(decrypt ? vaesdq_u8(x, previous_key) : vaeseq_u8(x, previous_key), key);
}

/* ShiftRows does nothing to equal columns. */
INLINE vec aes_substitute(vec v, uint8_t rcon) {
    return vec_xor(vaeseq_u8(v, vec_zero()), vreinterpretq_u8_u32(vdupq_n_u32(rcon)));
}

INLINE vec aes_unmix(vec v) {
    return vaesimcq_u8(v);
}

#include "backends/kernel/one_lane.h"

#define EXPORT(name) aeslab_armv8_##name
#include "backends/kernel/kernel.h"
#include "backends/kernel/serial.h"
