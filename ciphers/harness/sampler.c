#include "measure.h"

#include "fail.h"

#include <inttypes.h>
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
    double start, seconds, cpu_seconds, hertz, issue_width;
    uint64_t calls, ticks;
} sample;

typedef struct sampler sampler;

typedef struct {
    sampler *owner;
    pthread_t thread;
    workload *work;
    uint64_t calls;     /* in the last sample */
    double cpu_seconds; /* in the last sample */
} worker;

/* Thread 0 leads: it opens each sample by raising `generation`, and works like the others. */
struct sampler {
    const sampler_plan *plan;
    worker workers[SAMPLER_MAX_THREADS];
    int cpus[SAMPLER_MAX_THREADS];
    uint64_t burst;
    double deadline;
    atomic_ulong generation;
    atomic_size_t finished;
    atomic_bool stopping;
};

uint64_t calls_lasting(workload *work, double seconds) {
    workload_run(work, 1); /* the first call pays for page faults */
    for (uint64_t calls = 1;; calls *= 2) {
        double start = workload_cpu_seconds(work);
        workload_run(work, calls);
        double elapsed = workload_cpu_seconds(work) - start;
        if (elapsed >= seconds) {
            return 1 + (uint64_t)((double)calls * seconds / elapsed);
        }
    }
}

void shift_heap(void) {
    enum { STEP = 16, STEPS = 4096 / STEP };
    static void *volatile kept; /* a list, so that no leak is seen */
    void **gap = malloc(STEP * (STEPS + (size_t)(timer_ticks() % 65521 % STEPS)));
    if (gap != NULL) {
        *gap = kept;
        kept = (void *)gap;
    }
}

static void work_until_deadline(worker *self) {
    const sampler *owner = self->owner;
    double cpu_start = workload_cpu_seconds(self->work);
    uint64_t calls = 0;
    do {
        workload_run(self->work, owner->burst);
        calls += owner->burst;
    } while (monotonic_seconds() < owner->deadline);
    self->calls = calls;
    self->cpu_seconds = workload_cpu_seconds(self->work) - cpu_start;
}

/* Followers spin between samples: waking from sleep would take a visible part of one. */
static void *follow(void *argument) {
    worker *self = argument;
    sampler *owner = self->owner;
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
        core_clock_start();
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
        taken.hertz = core_clock_stop();
        taken.issue_width = issue_width(taken.hertz);
    }
    for (size_t i = 0; i < self->plan->threads; i++) {
        taken.calls += self->workers[i].calls;
        taken.cpu_seconds += self->workers[i].cpu_seconds;
    }
    return taken;
}

static _Noreturn void refuse_threads(void) {
    refuse("cannot start and pin that many threads");
}

/* Gives the number of samples taken. */
static size_t take_samples(sampler *self, double seconds, double each, sample *samples,
                           size_t capacity) {
    self->generation = 0;
    self->finished = 0;
    self->stopping = false;
    for (size_t i = 1; i < self->plan->threads; i++) {
        worker *follower = &self->workers[i];
        if (pthread_create(&follower->thread, NULL, follow, follower) != 0 ||
            !pin_thread(follower->thread, self->cpus[i])) {
            refuse_threads();
        }
    }
    await_followers(self);
    size_t count = 0;
    double last_start = monotonic_seconds() + seconds - each / 2;
    do {
        samples[count++] = take_sample(self, each);
    } while (count < capacity && monotonic_seconds() < last_start);
    self->stopping = true;
    for (size_t i = 1; i < self->plan->threads; i++) {
        pthread_join(self->workers[i].thread, NULL);
    }
    return count;
}

static void print_row(const sampler *self, const sample *row) {
    printf("%s,%.9f,%" PRIu64 ",%.9f,%.9f,%" PRIu64 ",", self->plan->values, row->start,
           row->calls * self->plan->spec.size * self->plan->spec.streams, row->seconds,
           row->cpu_seconds, row->ticks);
    if (self->plan->no_cycles) {
        puts(",,");
    } else {
        printf("%.0f,%s,", row->hertz * row->seconds, core_clock_source());
        if (row->issue_width > 0) {
            printf("%.3f", row->issue_width);
        }
        putchar('\n');
    }
}

/* Rows are printed only afterwards, so that a slow reader cannot disturb the timing. */
static void measure(sampler *self, double seconds) {
    if (!(seconds >= SAMPLER_MIN_SECONDS && seconds <= SAMPLER_MAX_SECONDS)) {
        refuse("the time to run must be from 0.001 to 3600 seconds");
    }
    double each = seconds / 10 < SHORTEST_SAMPLE ? SHORTEST_SAMPLE : seconds / 10;
    each = each > LONGEST_SAMPLE ? LONGEST_SAMPLE : each;
    each = self->plan->samples > 0 ? seconds / self->plan->samples : each;
    size_t capacity = (size_t)(seconds / each) + 1;
    sample *samples = allocate(capacity * sizeof *samples);
    size_t count = take_samples(self, seconds, each, samples, capacity);
    for (size_t i = 0; i < count; i++) {
        print_row(self, &samples[i]);
    }
    free(samples);
}

static void serve(sampler *self) {
    char line[64];
    puts("ready");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
        char *end = line;
        double seconds = strncmp(line, "go ", 3) == 0 ? strtod(line + 3, &end) : 0;
        if (end == line || end[strspn(end, " \r\n")] != '\0') {
            refuse("expected a line `go SECONDS` on standard input");
        }
        measure(self, seconds);
        puts("done");
    }
}

static void warm_up(sampler *self) {
    sample discarded;
    self->burst = calls_lasting(self->workers[0].work, BURST_SECONDS);
    double seconds = self->plan->follows ? WARM_UP_SECONDS / 5 : WARM_UP_SECONDS;
    take_samples(self, seconds, seconds, &discarded, 1);
    self->burst = calls_lasting(self->workers[0].work, BURST_SECONDS);
}

void sampler_run(const sampler_plan *plan) {
    sampler self = {.plan = plan};
    if (plan->spec.cipher->in_kernel) {
        core_clock_forgo_pmu();
    }
    for (size_t i = 0; i < plan->threads; i++) {
        self.workers[i] = (worker){.owner = &self, .work = workload_create(&plan->spec)};
    }
    choose_cpus(plan->cpus, plan->threads, self.cpus);
    if (!pin_thread(pthread_self(), self.cpus[0])) {
        refuse_threads();
    }
    warm_up(&self);
    if (!plan->follows) {
        printf("%s,start_seconds,bytes,seconds,cpu_seconds,ticks,cycles,cycle_source,issue_width\n",
               plan->columns);
    }
    if (plan->handshake) {
        serve(&self);
    } else {
        measure(&self, plan->seconds);
    }
    for (size_t i = 0; i < plan->threads; i++) {
        workload_destroy(self.workers[i].work);
    }
}
