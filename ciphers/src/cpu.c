/* Compiled without instruction-set flags, so that it runs everywhere. */
#include "backend.h"

#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>

enum { XCR0_YMM = 0x06, XCR0_ZMM = 0xe6 };

static bool all_set(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* The register files that the operating system saves on a context switch. */
static unsigned saved_registers(void) {
    unsigned low;
    unsigned high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static unsigned detect(void) {
    unsigned eax;
    unsigned ebx;
    unsigned ecx;
    unsigned edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx)) {
        return 0;
    }
    unsigned saved = all_set(ecx, bit_OSXSAVE) ? saved_registers() : 0;
    unsigned found = all_set(ecx, bit_AES | bit_SSSE3 | bit_SSE4_1) ? CPU_AESNI : 0;
    found |= all_set(ecx, bit_PCLMUL) ? CPU_PCLMUL : 0;
    if (!all_set(ecx, bit_AVX) || !all_set(saved, XCR0_YMM)) {
        return found;
    }
    found |= CPU_AVX;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
        return found;
    }
    found |= all_set(ebx, bit_AVX2) ? CPU_AVX2 : 0;
    found |= all_set(ecx, bit_VAES) ? CPU_VAES : 0;
    found |= all_set(ecx, bit_VPCLMULQDQ) ? CPU_VPCLMUL : 0;
    if (all_set(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512VL) && all_set(saved, XCR0_ZMM)) {
        found |= CPU_AVX512;
    }
    return found;
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

static unsigned detect(void) {
    unsigned long capabilities = getauxval(AT_HWCAP);
    return (capabilities & HWCAP_AES ? CPU_ARM_AES : 0) |
           (capabilities & HWCAP_PMULL ? CPU_ARM_PMULL : 0);
}

#else

static unsigned detect(void) {
    return 0;
}

#endif

unsigned aeslab_cpu_lacks(unsigned needed) {
    /* CPUID traps in a virtual machine, so ask once. Racing threads store the same value. */
    enum { DETECTED = 1 << 30 };
    static atomic_uint cache;
    unsigned features = atomic_load_explicit(&cache, memory_order_relaxed);
    if (features == 0) {
        features = detect() | DETECTED;
        atomic_store_explicit(&cache, features, memory_order_relaxed);
    }
    return needed & ~features;
}
