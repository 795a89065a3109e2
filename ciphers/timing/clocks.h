/* Wall time, CPU time, timer ticks and core cycles. */
#ifndef TIMING_CLOCKS_H
#define TIMING_CLOCKS_H

#include <stdbool.h>
#include <stdint.h>

/* CLOCK_MONOTONIC. */
double monotonic_seconds(void);

double thread_cpu_seconds(void);

/* A timer of constant rate: the TSC on x86, the virtual counter on ARM, else nanoseconds. */
uint64_t timer_ticks(void);

typedef enum { PMU_CYCLES, PMU_INSTRUCTIONS } pmu_event;

/* A counter of the calling thread's user-mode events, as a descriptor; -1 if there is none. */
int pmu_open(pmu_event event);
uint64_t pmu_read(int counter);

/* The core's clock rate over a stretch of work, on the thread that opened it. Without a PMU the
 * rate is calibrated just before and just after the stretch, since it moves with load and heat. */
typedef struct {
    int counter;
    uint64_t start_count;
    double start_seconds;
    double start_hertz;
} core_clock;

void core_clock_open(core_clock *clock);
void core_clock_close(core_clock *clock);
void core_clock_start(core_clock *clock);

/* Cycles a second since core_clock_start(). */
double core_clock_stop(const core_clock *clock);

/* "pmu" or "calibrated". */
const char *core_clock_source(const core_clock *clock);

#endif
