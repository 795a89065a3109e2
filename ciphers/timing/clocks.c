#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "clocks.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double monotonic_seconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

double thread_cpu_seconds(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t timer_ticks(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return (uint64_t)(monotonic_seconds() * 1e9);
#endif
}

/* Each addition needs the last, so each takes one cycle. The addend is hidden in a register:
 * recent Intel cores add constants while renaming, in no time. */
static void add_in_chain(unsigned hundreds) {
    unsigned long sum = 0;
    unsigned long addend = 1;
    __asm__ volatile("" : "+r"(addend));
    for (unsigned i = 0; i < hundreds; i++) {
#pragma GCC unroll 100
        for (unsigned link = 0; link < 100; link++) {
            sum += addend;
            __asm__ volatile("" : "+r"(sum));
        }
    }
}

/* An interruption can only lengthen an attempt, so the shortest counts. */
static double calibrate_hertz(void) {
    enum { ATTEMPTS = 3, HUNDREDS = 600 };
    double shortest = 1e9;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        double start = monotonic_seconds();
        add_in_chain(HUNDREDS);
        double seconds = monotonic_seconds() - start;
        if (seconds > 0 && seconds < shortest) {
            shortest = seconds;
        }
    }
    return HUNDREDS * 100 / shortest;
}

uint64_t pmu_read(int counter) {
    uint64_t count;
    return read(counter, &count, sizeof count) == sizeof count ? count : 0;
}

int pmu_open(pmu_event event) {
    struct perf_event_attr request = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof request,
        .config = event == PMU_CYCLES ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS,
        .pinned = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int counter = (int)syscall(SYS_perf_event_open, &request, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (counter < 0) {
        return -1;
    }
    /* Some hypervisors, and the other kind of core in a hybrid CPU, give one that never counts. */
    add_in_chain(10);
    if (pmu_read(counter) == 0) {
        close(counter);
        return -1;
    }
    return counter;
}

void core_clock_open(core_clock *clock) {
    *clock = (core_clock){.counter = pmu_open(PMU_CYCLES)};
}

void core_clock_close(core_clock *clock) {
    if (clock->counter >= 0) {
        close(clock->counter);
    }
}

void core_clock_start(core_clock *clock) {
    if (clock->counter < 0) {
        clock->start_hertz = calibrate_hertz();
        return;
    }
    clock->start_seconds = thread_cpu_seconds();
    clock->start_count = pmu_read(clock->counter);
}

double core_clock_stop(const core_clock *clock) {
    if (clock->counter < 0) {
        return (clock->start_hertz + calibrate_hertz()) / 2;
    }
    double seconds = thread_cpu_seconds() - clock->start_seconds;
    return (double)(pmu_read(clock->counter) - clock->start_count) / seconds;
}

const char *core_clock_source(const core_clock *clock) {
    return clock->counter < 0 ? "calibrated" : "pmu";
}
