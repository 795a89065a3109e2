/* Times any work on pinned threads and prints one CSV row for each sample of 1 to 10 ms.
 * To use it in another program, compile the .c files of this folder with -pthread. */
#ifndef TIMING_SAMPLER_H
#define TIMING_SAMPLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLER_MAX_THREADS 1024
#define SAMPLER_MIN_SECONDS 0.001
#define SAMPLER_MAX_SECONDS 3600.0

/* Does the work `calls` times. */
typedef void work_function(void *state, uint64_t calls);

typedef struct {
    work_function *work;
    void *const *states;     /* one for each thread */
    size_t threads;          /* 1 to SAMPLER_MAX_THREADS */
    uint64_t bytes_per_call; /* on one thread */
    const char *cpus;        /* such as "0,2-3", one for each thread; null for the affinity mask */
    const char *columns;     /* the names of the caller's leading CSV columns, comma-separated */
    const char *values;      /* their cells, the same in every row */
    double seconds;          /* ignored with `handshake` */
    bool no_cycles;          /* leaves `cycles` and `cycle_source` empty, and does not calibrate */
    bool handshake;          /* prints `ready`, then answers each `go SECONDS` with rows, `done` */
} sampler_plan;

/* Warms up, then prints the header and rows to stdout. After the caller's columns come
 * start_seconds,bytes,seconds,cpu_seconds,ticks,cycles,cycle_source.
 * The calling thread is thread 0 and stays pinned. Returns null, or a sentence on what failed. */
const char *sampler_run(const sampler_plan *plan);

/* How many calls take about `seconds`, and at least 1. Finding out warms the work up. */
uint64_t calls_lasting(work_function *work, void *state, double seconds);

#endif
