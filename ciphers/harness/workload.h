/* The work that is timed, counted or single-stepped: one thread's keys, buffers and loop. */
#ifndef HARNESS_WORKLOAD_H
#define HARNESS_WORKLOAD_H

#include "engine.h"

enum { CACHE_LINE = 64, MAX_WORK_STREAMS = 1024 };

typedef enum { SCHEDULE_OUTSIDE, SCHEDULE_INSIDE, SCHEDULE_ON_THE_FLY } key_schedule;

/* In PACKETS the key is set once, and each call is a whole message with a new nonce, out of place,
 * with PACKET_AAD bytes of associated data if it has a tag. KEY_SET_UP only sets one key after
 * another. */
typedef enum { PLAIN_LOOP, PACKETS, KEY_SET_UP } work_job;

enum { PACKET_AAD = 13 }; /* as in a TLS 1.2 record */

/* By default each call continues a stream, where the cipher has one. */
typedef struct {
    const cipher *cipher;
    work_job job;
    aeslab_direction direction;
    size_t size; /* of one stream */
    size_t streams;
    key_schedule schedule;
    size_t misalign;     /* bytes past a cache line */
    bool whole_messages; /* each call seals or opens a message, where the cipher can */
    bool restart;        /* each call sets the key and the IV, and is a whole message */
    uint8_t *memory;     /* if not null, the buffers of an earlier workload of the same shape */
} work_spec;

typedef struct workload {
    work_spec spec;
    void (*run)(struct workload *self, uint64_t calls);
    void (*with_key)(session *self, const uint8_t *key, const message *m); /* or null */
    struct stream *streams;
    message *messages; /* one for each stream; two for PACKETS */
    void *group;
    uint8_t *memory;
    uint64_t count;      /* of packets or keys */
    uint64_t stream_len; /* since the streams began */
} workload;

/* Keys and data depend on the spec alone, so two ciphers can be compared by their output. */
workload *workload_create(const work_spec *spec);
void workload_destroy(workload *self);

/* Begins the streams again, where the calls continue them. */
void workload_rewind(workload *self);

/* One call is `size` bytes of each stream. */
static inline void workload_run(workload *self, uint64_t calls) {
    self->run(self, calls);
}

/* The CPU time of the calling thread, and of the programs that the cipher has run. */
double workload_cpu_seconds(const workload *self);

#endif
