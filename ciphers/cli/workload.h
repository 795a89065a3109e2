/* The work that `bench` times and `count` counts. */
#ifndef AESTOOL_WORKLOAD_H
#define AESTOOL_WORKLOAD_H

#include "options.h"

#define WORK_USAGE                                                                                 \
    "--mode cbc|ctr|ecb|gcm|gcm-siv|polyval|ghash [--decrypt] [--key-bits 128|192|256]\n"          \
    "    [--size BYTES] [--streams N] [--backend NAME] [--misalign N]\n"                           \
    "    [--key-schedule outside|inside|on-the-fly]"

#define WORK_COLUMNS                                                                               \
    "backend,mode,direction,key_bits,size_bytes,streams,threads,key_schedule,misalign"

typedef enum { SCHEDULE_OUTSIDE, SCHEDULE_INSIDE, SCHEDULE_ON_THE_FLY } key_schedule;

typedef struct {
    const aeslab_backend *backend;
    const char *mode; /* a cipher mode, "ghash" or "polyval" */
    aeslab_direction direction;
    size_t key_len;
    size_t size; /* of one stream */
    size_t streams;
    key_schedule schedule;
    size_t misalign; /* bytes past a cache line */
} work_spec;

/* Exits with one line if the options describe work that cannot be done. */
work_spec option_work(const options *given);

/* The cells of WORK_COLUMNS, in static storage. */
const char *work_values(const work_spec *spec, size_t threads);

/* One thread's keys and buffers. */
typedef struct workload workload;

workload *workload_create(const work_spec *spec);
void workload_destroy(workload *self);

/* A work_function. One call is one message of each stream. */
void workload_run(void *state, uint64_t calls);

#endif
