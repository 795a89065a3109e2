/* What a measurement needs from the CPU and the operating system. */
#ifndef HARNESS_MACHINE_H
#define HARNESS_MACHINE_H

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* ---- clocks.c: wall time, CPU time, timer ticks and core cycles ---- */

/* CLOCK_MONOTONIC. */
double monotonic_seconds(void);

double thread_cpu_seconds(void);

/* A timer of constant rate: the TSC on x86, the virtual counter on ARM (whose cycle counter is not
 * open to programs), else nanoseconds. Neither earlier nor later instructions can overlap it. */
static inline uint64_t timer_ticks(void) {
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
    return (uint64_t)(monotonic_seconds() * 1e9);
#endif
}

/* A counter of the calling thread's user-mode events, as a descriptor; -1 if there is none. */
int pmu_open(enum perf_hw_id event);
uint64_t pmu_read(int counter);

/* The core's clock rate between the two calls, in cycles a second. For the main thread only.
 * Without a PMU it is calibrated just before and just after, since it moves with load and heat. */
void core_clock_start(void);
double core_clock_stop(void);

/* For work in the kernel, whose cycles the PMU leaves out. */
void core_clock_forgo_pmu(void);

/* "pmu" or "calibrated". */
const char *core_clock_source(void);

/* The core clock, from the rate of a chain of dependent instructions. */
double calibrate_hertz(void);

/* Instructions that this thread can issue in a cycle just now, which a busy hyper-thread beside it
 * halves. 0 except on x86-64. */
double issue_width(double hertz);

/* ---- cpus.c: which CPU each thread runs on ---- */

/* Fills cpus[0 .. threads - 1] from a list such as "0,2-3", or from the affinity mask (round and
 * round) if `list` is null. Exits with one line if the list is wrong. */
void choose_cpus(const char *list, size_t threads, int *cpus);

bool pin_thread(pthread_t thread, int cpu);
void pin_to_current_cpu(void);

/* ---- eviction.c: flushes a cipher's static data from every level of cache ---- */

/* This program and its shared libraries, so far. */
size_t loaded_objects(void);

/* Chooses the data of the libraries that were loaded since loaded_objects() gave `objects_before`,
 * or this program's if there are none. So the probe keeps large buffers out of static storage.
 * Of a large library, it chooses only the pages that `work` touches in a copy of this process. */
void eviction_choose(size_t objects_before, void (*work)(void *), void *argument);

/* Follow it with settle_memory(). */
void evict(void);

/* Waits for pending stores and cache flushes. */
static inline void settle_memory(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence" : : : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb sy" : : : "memory");
#endif
}

#endif
