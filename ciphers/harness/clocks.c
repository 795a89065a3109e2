#include "machine.h"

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

#if defined(__x86_64__)
#define DOUBLE "add %0, %0"
#elif defined(__aarch64__) || defined(__arm__) || defined(__riscv)
#define DOUBLE "add %0, %0, %0"
#else
#error "no calibration chain for this architecture"
#endif

enum { CHAIN_CYCLES = 48000, LINKS = 50 };

/* Each addition needs the last, so each takes one cycle. None adds a constant: recent Intel cores
 * do that while renaming, in no time. */
static void add_in_chain(void) {
    unsigned long value = 1;
    for (unsigned i = 0; i < CHAIN_CYCLES / LINKS; i++) {
        __asm__ volatile(".rept 50\n" DOUBLE "\n.endr" : "+r"(value) : : "cc");
    }
}

/* A busy sibling thread delays a chain of multiplications less. One takes three cycles on most
 * x86 cores and fewer on none; on other architectures the figure varies. */
static void multiply_in_chain(void) {
#if defined(__x86_64__)
    unsigned long value = 1;
    for (unsigned i = 0; i < CHAIN_CYCLES / LINKS / 3; i++) {
        __asm__ volatile(".rept 50\nimul %0, %0\n.endr" : "+r"(value) : : "cc");
    }
#else
    add_in_chain();
#endif
}

/* No chain can beat the clock, so the shortest attempt counts. */
double calibrate_hertz(void) {
    double shortest = 1e9;
    for (unsigned attempt = 0; attempt < 4; attempt++) {
        double start = monotonic_seconds();
        (attempt % 2 == 0 ? add_in_chain : multiply_in_chain)();
        double seconds = monotonic_seconds() - start;
        if (seconds > 0 && seconds < shortest) {
            shortest = seconds;
        }
    }
    return CHAIN_CYCLES / shortest;
}

double issue_width(double hertz) {
#if defined(__x86_64__)
    enum { NOPS = 400, TURNS = 1000 };
    double start = monotonic_seconds();
    for (unsigned turn = 0; turn < TURNS; turn++) {
        __asm__ volatile(".rept 400\nnopl 0(%rax)\n.endr");
    }
    double cycles = (monotonic_seconds() - start) * hertz;
    return cycles > 0 ? NOPS * TURNS / cycles : 0;
#else
    (void)hertz;
    return 0;
#endif
}

uint64_t pmu_read(int counter) {
    uint64_t count;
    return read(counter, &count, sizeof count) == sizeof count ? count : 0;
}

int pmu_open(enum perf_hw_id event) {
    struct perf_event_attr request = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof request,
        .config = event,
        .pinned = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    /* On a hybrid CPU the counter belongs to one kind of core, and stops on any other. */
    pin_to_current_cpu();
    int counter = (int)syscall(SYS_perf_event_open, &request, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (counter < 0) {
        return -1;
    }
    /* Some hypervisors, and the other kind of core in a hybrid CPU, give one that never counts. */
    add_in_chain();
    if (pmu_read(counter) == 0) {
        close(counter);
        return -1;
    }
    return counter;
}

enum { UNOPENED = -2 };
static int cycle_counter = UNOPENED;
static uint64_t start_count;
static double start_seconds, start_hertz;

static bool has_cycle_counter(void) {
    if (cycle_counter == UNOPENED) {
        cycle_counter = pmu_open(PERF_COUNT_HW_CPU_CYCLES);
    }
    return cycle_counter >= 0;
}

void core_clock_forgo_pmu(void) {
    if (cycle_counter >= 0) {
        close(cycle_counter);
    }
    cycle_counter = -1;
}

void core_clock_start(void) {
    if (!has_cycle_counter()) {
        start_hertz = calibrate_hertz();
        return;
    }
    start_seconds = thread_cpu_seconds();
    start_count = pmu_read(cycle_counter);
}

double core_clock_stop(void) {
    if (!has_cycle_counter()) {
        return (start_hertz + calibrate_hertz()) / 2;
    }
    double seconds = thread_cpu_seconds() - start_seconds;
    return (double)(pmu_read(cycle_counter) - start_count) / seconds;
}

const char *core_clock_source(void) {
    return has_cycle_counter() ? "pmu" : "calibrated";
}
