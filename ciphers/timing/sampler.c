#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "sampler.h"

#include "clocks.h"
#include "cpus.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BURST_SECONDS 25e-6 /* work between two looks at the clock */
#define WARM_UP_SECONDS 0.002
#define SHORTEST_SAMPLE 0.001
#define LONGEST_SAMPLE 0.005

typedef struct {
    double start, seconds, cpu_seconds, hertz;
    uint64_t calls, ticks;
} sample;

typedef struct sampler sampler;

typedef struct {
    sampler *owner;
    pthread_t thread;
    void *state;
    int cpu;
    uint64_t calls;     /* in the last sample */
    double cpu_seconds; /* in the last sample */
} worker;

/* Thread 0 leads: it opens each sample by raising `generation`, and works like the others. */
struct sampler {
    const sampler_plan *plan;
    worker workers[SAMPLER_MAX_THREADS];
    core_clock clock;
    uint64_t burst;
    double deadline;
    atomic_ulong generation;
    atomic_size_t finished;
    atomic_bool stopping;
    atomic_bool unpinned;
};

uint64_t calls_lasting(work_function *work, void *state, double seconds) {
    work(state, 1); /* the first call pays for page faults */
    for (uint64_t calls = 1;; calls *= 2) {
        double start = thread_cpu_seconds();
        work(state, calls);
        double elapsed = thread_cpu_seconds() - start;
        if (elapsed >= seconds) {
            return 1 + (uint64_t)((double)calls * seconds / elapsed);
        }
    }
}

static void work_until_deadline(worker *self) {
    const sampler *owner = self->owner;
    double cpu_start = thread_cpu_seconds();
    uint64_t calls = 0;
    do {
        owner->plan->work(self->state, owner->burst);
        calls += owner->burst;
    } while (monotonic_seconds() < owner->deadline);
    self->calls = calls;
    self->cpu_seconds = thread_cpu_seconds() - cpu_start;
}

/* Followers spin between samples: waking from sleep would take a visible part of one. */
static void *follow(void *argument) {
    worker *self = argument;
    sampler *owner = self->owner;
    if (!pin_this_thread(self->cpu)) {
        owner->unpinned = true;
    }
    for (unsigned long seen = 0;; seen++) {
        owner->finished++;
        while (owner->generation == seen) {
            if (owner->stopping) {
                return NULL;
            }
            sched_yield();
        }
        work_until_deadline(self);
    }
}

static void await_followers(sampler *self) {
    while (self->finished < self->plan->threads - 1) {
        sched_yield();
    }
}

static sample take_sample(sampler *self, double seconds) {
    sample taken = {0};
    if (!self->plan->no_cycles) {
        core_clock_start(&self->clock);
    }
    self->finished = 0;
    uint64_t start_ticks = timer_ticks();
    taken.start = monotonic_seconds();
    self->deadline = taken.start + seconds;
    self->generation++;
    work_until_deadline(&self->workers[0]);
    await_followers(self);
    taken.ticks = timer_ticks() - start_ticks;
    taken.seconds = monotonic_seconds() - taken.start;
    if (!self->plan->no_cycles) {
        taken.hertz = core_clock_stop(&self->clock);
    }
    for (size_t i = 0; i < self->plan->threads; i++) {
        taken.calls += self->workers[i].calls;
        taken.cpu_seconds += self->workers[i].cpu_seconds;
    }
    return taken;
}

/* Gives the number of samples taken, or 0 if the threads could not be started and pinned. */
static size_t take_samples(sampler *self, double seconds, double each, sample *samples,
                           size_t capacity) {
    self->generation = 0;
    self->finished = 0;
    self->stopping = false;
    size_t started = 1;
    for (; started < self->plan->threads; started++) {
        worker *follower = &self->workers[started];
        if (pthread_create(&follower->thread, NULL, follow, follower) != 0) {
            break;
        }
    }
    size_t count = 0;
    if (started == self->plan->threads) {
        await_followers(self);
        double last_start = monotonic_seconds() + seconds - each / 2;
        do {
            samples[count++] = take_sample(self, each);
        } while (count < capacity && monotonic_seconds() < last_start);
    }
    self->stopping = true;
    for (size_t i = 1; i < started; i++) {
        pthread_join(self->workers[i].thread, NULL);
    }
    return self->unpinned ? 0 : count;
}

static void print_row(const sampler *self, const sample *row) {
    printf("%s,%.9f,%" PRIu64 ",%.9f,%.9f,%" PRIu64 ",", self->plan->values, row->start,
           row->calls * self->plan->bytes_per_call, row->seconds, row->cpu_seconds, row->ticks);
    if (self->plan->no_cycles) {
        puts(",");
    } else {
        printf("%.0f,%s\n", row->hertz * row->seconds, core_clock_source(&self->clock));
    }
}

static const char *const no_threads = "cannot start and pin that many threads";

/* Rows are printed only afterwards, so that a slow reader cannot disturb the timing. */
static const char *measure(sampler *self, double seconds) {
    if (!(seconds >= SAMPLER_MIN_SECONDS && seconds <= SAMPLER_MAX_SECONDS)) {
        return "the time to run must be from 0.001 to 3600 seconds";
    }
    double each = seconds / 10 < SHORTEST_SAMPLE ? SHORTEST_SAMPLE : seconds / 10;
    each = each > LONGEST_SAMPLE ? LONGEST_SAMPLE : each;
    size_t capacity = (size_t)(seconds / each) + 1;
    sample *samples = malloc(capacity * sizeof *samples);
    if (samples == NULL) {
        return "out of memory";
    }
    size_t count = take_samples(self, seconds, each, samples, capacity);
    for (size_t i = 0; i < count; i++) {
        print_row(self, &samples[i]);
    }
    free(samples);
    return count == 0 ? no_threads : NULL;
}

static const char *serve(sampler *self) {
    char line[64];
    puts("ready");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
        char *end = line;
        double seconds = strncmp(line, "go ", 3) == 0 ? strtod(line + 3, &end) : 0;
        if (end == line || end[strspn(end, " \r\n")] != '\0') {
            return "expected a line `go SECONDS` on standard input";
        }
        const char *failure = measure(self, seconds);
        if (failure != NULL) {
            return failure;
        }
        puts("done");
    }
    return NULL;
}

static const char *warm_up_and_run(sampler *self) {
    const sampler_plan *plan = self->plan;
    sample discarded;
    self->burst = calls_lasting(plan->work, plan->states[0], BURST_SECONDS);
    if (take_samples(self, WARM_UP_SECONDS, WARM_UP_SECONDS, &discarded, 1) == 0) {
        return no_threads;
    }
    self->burst = calls_lasting(plan->work, plan->states[0], BURST_SECONDS);
    printf("%s,start_seconds,bytes,seconds,cpu_seconds,ticks,cycles,cycle_source\n", plan->columns);
    return plan->handshake ? serve(self) : measure(self, plan->seconds);
}

const char *sampler_run(const sampler_plan *plan) {
    if (plan->threads < 1 || plan->threads > SAMPLER_MAX_THREADS) {
        return "the number of threads must be from 1 to 1024";
    }
    int cpus[SAMPLER_MAX_THREADS];
    const char *failure = choose_cpus(plan->cpus, plan->threads, cpus);
    if (failure != NULL) {
        return failure;
    }
    if (!pin_this_thread(cpus[0])) {
        return no_threads;
    }
    sampler self = {.plan = plan, .clock = {.counter = -1}};
    for (size_t i = 0; i < plan->threads; i++) {
        self.workers[i] = (worker){.owner = &self, .state = plan->states[i], .cpu = cpus[i]};
    }
    if (!plan->no_cycles) {
        core_clock_open(&self.clock);
    }
    failure = warm_up_and_run(&self);
    core_clock_close(&self.clock);
    return failure;
}
