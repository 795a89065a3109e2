/* The ways to measure work. */
#ifndef HARNESS_MEASURE_H
#define HARNESS_MEASURE_H

#include "machine.h"
#include "workload.h"

/* ---- sampler.c: times work on pinned threads, with a CSV row for each 1 to 10 ms ---- */

#define SAMPLER_MAX_THREADS 1024
#define SAMPLER_MIN_SECONDS 0.001
#define SAMPLER_MAX_SECONDS 3600.0

typedef struct {
    work_spec spec;      /* of each thread */
    size_t threads;      /* 1 to SAMPLER_MAX_THREADS */
    const char *cpus;    /* such as "0,2-3", one for each thread; null for the affinity mask */
    const char *columns; /* the names of the caller's leading CSV columns, comma-separated */
    const char *values;  /* their cells, the same in every row */
    double seconds;      /* ignored with `handshake` */
    unsigned samples;    /* if not 0, the time is cut into so many, however short they are */
    bool follows;        /* another plan has run just before: no header, and a short warm-up */
    bool no_cycles;      /* leaves the last three columns empty, and does not calibrate */
    bool handshake;      /* prints `ready`, then answers each `go SECONDS` with rows, `done` */
} sampler_plan;

/* Warms up, then prints the header and rows to stdout. After the caller's columns come
 * start_seconds,bytes,seconds,cpu_seconds,ticks,cycles,cycle_source,issue_width.
 * The calling thread is thread 0 and stays pinned. Exits with one line on failure. */
void sampler_run(const sampler_plan *plan);

/* Moves what is allocated next by a random part of a page. The kernel moves the heap by whole pages
 * only, so the length of a file's name would fix where a library's state lies within a cache line,
 * and with that up to a tenth of its time, in every process alike. Call it before loading one. */
void shift_heap(void);

/* How many calls take about `seconds`, and at least 1. Finding out warms the work up. */
uint64_t calls_lasting(workload *work, double seconds);

/* ---- stepper.c: counts the instructions of work, by single-stepping it ---- */

typedef enum { OTHER, AES_ROUND, BYTE_SHUFFLE, CARRYLESS_MULTIPLY, KINDS } instruction_kind;

typedef struct {
    uint64_t total;
    unsigned of_kind[KINDS]; /* only on x86-64 and 64-bit ARM */
    unsigned aes_bits;       /* of the widest AES round */
} step_counts;

/* Counts the instructions of `calls` calls and a fixed overhead. It stops early at the total of
 * `enough`, or, if that has AES rounds, once it has as many of each kind. Gives zeros if ptrace
 * cannot do it. */
step_counts single_step(workload *work, uint64_t calls, step_counts enough);

/* On x86-64: whether the instruction is a gather or a scatter. */
bool has_vector_index(const uint8_t *code);

/* ---- rates.c: how fast the bare instructions run, and the bounds that follow ---- */

typedef struct {
    unsigned lanes; /* blocks in one instruction */
    double latency_cycles;
    double instructions_per_cycle;
    double multiplies_per_cycle; /* carry-less; 0 if the CPU has none */
} instruction_rates;

/* False for a back end without AES instructions. */
bool measure_rates(const aeslab_backend *backend, instruction_rates *rates);

/* The fewest cycles a byte. SIZE_MAX streams is "many". */
double bound_cycles_per_byte(const instruction_rates *rates, const mode_info *mode,
                             aeslab_direction direction, size_t key_len, size_t streams);

void sort_ascending(double *values, size_t count);

#endif
