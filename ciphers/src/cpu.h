/* What the CPU offers and the operating system allows. */
#ifndef AESLAB_CPU_H
#define AESLAB_CPU_H

enum cpu_feature {
    CPU_AESNI = 1 << 0, /* with SSSE3 and SSE4.1 */
    CPU_PCLMUL = 1 << 1,
    CPU_AVX = 1 << 2,
    CPU_AVX2 = 1 << 3,
    CPU_AVX512 = 1 << 4, /* F, BW and VL */
    CPU_VAES = 1 << 5,
    CPU_VPCLMUL = 1 << 6,
    CPU_ARM_AES = 1 << 7,
    CPU_ARM_PMULL = 1 << 8
};

/* Those of the `needed` features that are absent. */
unsigned aeslab_cpu_lacks(unsigned needed);

#endif
