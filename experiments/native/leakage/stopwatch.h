/* A timer that neither earlier nor later instructions can overlap, for calls of nanoseconds. */
#ifndef LEAKAGE_STOPWATCH_H
#define LEAKAGE_STOPWATCH_H

#include "timing/clocks.h"

/* The same timer as timer_ticks(). ARM's cycle counter is not open to programs. */
static inline uint64_t fenced_ticks(void) {
#if defined(__x86_64__)
    uint32_t low;
    uint32_t high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(ticks) : : "memory");
    return ticks;
#else
    return timer_ticks();
#endif
}

/* Waits for pending stores and cache flushes. */
static inline void settle_memory(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence" : : : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb sy" : : : "memory");
#endif
}

#endif
