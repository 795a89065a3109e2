/* AES-NI and PCLMULQDQ in the SSE encoding, and the serial work of every x86 back end. */
#include "vec128.h"

INLINE vec vec_low_halves(vec a, vec b) {
    return _mm_unpacklo_epi64(a, b);
}

INLINE vec vec_prefix_xor(vec v) {
    v = vec_xor(v, _mm_slli_si128(v, 4));
    return vec_xor(v, _mm_slli_si128(v, 8));
}

/* ShiftRows does nothing to equal columns. AESKEYGENASSIST is slower on most CPUs. */
INLINE vec aes_substitute(vec v, uint8_t rcon) {
    return _mm_aesenclast_si128(v, _mm_set1_epi32(rcon));
}

INLINE vec aes_unmix(vec v) {
    return _mm_aesimc_si128(v);
}

#define EXPORT(name) aeslab_aesni_##name
#include "backends/kernel/kernel.h"
#include "backends/kernel/serial.h"
