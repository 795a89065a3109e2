/* aeslab beside OpenSSL, libgcrypt and intel-ipsec-mb: AES-256 on one core, interleaved.
 * usage: compare [BACKEND] */
#include "backend.h"
#include "cpus.h"
#include "fail.h"
#include "peer.h"
#include "rates.h"
#include "sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Of 201 sorted ratios, those 14 either side of the middle bound the median with 95% confidence. */
enum { REPEATS = 201, INTERVAL_RANKS = 14 };
enum { OURS, OPENSSL, GCRYPT, IPSEC_MB, CONTENDERS };
enum { LONG = 16384, SHORT = 1024, STRIDE = LONG + 64 };
#define SAMPLE_SECONDS 0.0005

typedef struct {
    const char *label;
    const char *mode;
    aeslab_direction direction;
    size_t len, streams;
    double target;       /* of our throughput over a peer's */
    const char *backend; /* if not null, this one, and against OpenSSL alone */
} row;

static const row rows[] = {
    {"CBC encrypt, 16 KiB", "cbc", AESLAB_ENCRYPT, LONG, 1, 0.98, NULL},
    {"CBC decrypt, 16 KiB", "cbc", AESLAB_DECRYPT, LONG, 1, 0.97, NULL},
    {"CTR, 16 KiB", "ctr", AESLAB_ENCRYPT, LONG, 1, 0.97, NULL},
    {"CBC decrypt, 1 KiB", "cbc", AESLAB_DECRYPT, SHORT, 1, 1.1, NULL},
    {"CTR, 1 KiB", "ctr", AESLAB_ENCRYPT, SHORT, 1, 1.1, NULL},
    {"CBC encrypt, 16 x 16 KiB", "cbc", AESLAB_ENCRYPT, LONG, 16, 1.6, NULL},
    {"GCM, 16 KiB", "gcm", AESLAB_ENCRYPT, LONG, 1, 1.3, NULL},
    {"GCM-SIV, 16 KiB", "gcm-siv", AESLAB_ENCRYPT, LONG, 1, 1.25, NULL},
    {"table CBC encrypt, 16 KiB", "cbc", AESLAB_ENCRYPT, LONG, 1, 0.95, "table"},
    {"table CBC decrypt, 16 KiB", "cbc", AESLAB_DECRYPT, LONG, 1, 0.9, "table"},
    {"aesni CBC encrypt, 16 KiB", "cbc", AESLAB_ENCRYPT, LONG, 1, 0.98, "aesni"},
    {"aesni CBC decrypt, 16 KiB", "cbc", AESLAB_DECRYPT, LONG, 1, 0.98, "aesni"},
};

static const peer *const peers[CONTENDERS] = {&aeslab_peer, &openssl_peer, &gcrypt_peer,
                                              &ipsec_mb_peer};

typedef struct {
    const peer *library;
    void *state; /* null if it takes no part */
    uint64_t calls;
    double cycles_per_byte[REPEATS];
} contender;

static _Alignas(64) uint8_t memory[PEER_MAX_STREAMS * STRIDE];

static void fill_memory(void) {
    srandom(1);
    for (size_t i = 0; i < sizeof memory; i++) {
        memory[i] = (uint8_t)random();
    }
}

static peer_task make_task(const row *work, const aeslab_backend *backend) {
    static const uint8_t iv[AESLAB_BLOCK] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    peer_task task = {.backend = backend,
                      .direction = work->direction,
                      .key_len = 32,
                      .len = work->len,
                      .streams = work->streams,
                      .iv = iv};
    check(aeslab_mode_find(work->mode, &task.mode));
    task.iv_len = task.mode >= AESLAB_GCM ? AESLAB_NONCE : AESLAB_BLOCK;
    for (size_t i = 0; i < task.streams; i++) {
        memset(task.keys[i], (int)i + 1, sizeof task.keys[i]);
        task.data[i] = memory + i * STRIDE;
    }
    return task;
}

static void check_outputs(const row *work, peer_task *task, const contender *all) {
    static uint8_t expected[sizeof memory];
    uint8_t expected_tag[AESLAB_TAG];
    for (size_t i = OURS; i < CONTENDERS; i++) {
        if (all[i].state == NULL) {
            continue;
        }
        fill_memory();
        memset(task->tag, 0, AESLAB_TAG);
        all[i].library->run(all[i].state, 1);
        if (i == OURS) {
            memcpy(expected, memory, sizeof memory);
            memcpy(expected_tag, task->tag, AESLAB_TAG);
        } else if (memcmp(expected, memory, sizeof memory) != 0 ||
                   memcmp(expected_tag, task->tag, AESLAB_TAG) != 0) {
            fail(EXIT_CHECK_FAILED, "%s: %s gives other output", work->label, all[i].library->name);
        }
    }
}

/* One clock rate serves a whole repeat, so that its ratios are ratios of time. */
static void time_repeat(contender *all, size_t repeat, size_t bytes_per_call, core_clock *clock) {
    size_t first = (size_t)random();
    size_t stride = random() % 2 == 0 ? 1 : CONTENDERS - 1;
    core_clock_start(clock);
    for (size_t turn = 0; turn < CONTENDERS; turn++) {
        contender *one = &all[(first + turn * stride) % CONTENDERS];
        if (one->state != NULL) {
            one->library->run(one->state, 1 + one->calls / 8);
            double start = monotonic_seconds();
            one->library->run(one->state, one->calls);
            double seconds = monotonic_seconds() - start;
            one->cycles_per_byte[repeat] = seconds / (double)(one->calls * bytes_per_call);
        }
    }
    double hertz = core_clock_stop(clock);
    for (size_t i = 0; i < CONTENDERS; i++) {
        all[i].cycles_per_byte[repeat] *= hertz;
    }
}

static double target_against(const row *work, unsigned lanes, size_t index) {
    if (work->backend != NULL) {
        return work->target;
    }
    if (lanes == 1) {
        return 0.95;
    }
    return lanes == 4 && index == IPSEC_MB ? 1.0 : work->target;
}

/* Judges against the peer that leaves the least margin over its target. */
static void print_verdict(const row *work, unsigned lanes, const contender *all) {
    char verdict[96] = "no peer";
    double least_margin = 1e9;
    for (size_t i = OPENSSL; i < CONTENDERS; i++) {
        if (all[i].state == NULL) {
            continue;
        }
        double ratios[REPEATS];
        for (size_t repeat = 0; repeat < REPEATS; repeat++) {
            ratios[repeat] = all[i].cycles_per_byte[repeat] / all[OURS].cycles_per_byte[repeat];
        }
        sort_ascending(ratios, REPEATS);
        const double *median = &ratios[REPEATS / 2];
        double target = target_against(work, lanes, i);
        if (*median / target < least_margin) {
            least_margin = *median / target;
            snprintf(verdict, sizeof verdict, "%-9s %.3f (%.3f-%.3f) %6.2f  %s",
                     all[i].library->name, *median, median[-INTERVAL_RANKS], median[INTERVAL_RANKS],
                     target, *median >= target ? "met" : "missed");
        }
    }
    printf("  %s\n", verdict);
}

static void print_row(const row *work, const peer_task *task, const contender *all,
                      core_clock *clock) {
    printf("%-26s", work->label);
    for (size_t i = OURS; i < CONTENDERS; i++) {
        contender sorted = all[i];
        sort_ascending(sorted.cycles_per_byte, REPEATS);
        if (sorted.state != NULL) {
            printf(" %9.3f", sorted.cycles_per_byte[REPEATS / 2]);
        } else {
            printf(" %9s", "-");
        }
    }
    instruction_rates rates;
    if (measure_rates(task->backend, clock, &rates)) {
        printf(" %6.3f", bound_cycles_per_byte(&rates, work->mode, work->direction, task->key_len,
                                               work->streams));
    } else {
        printf(" %6s", "-");
    }
    print_verdict(work, task->backend->parallel->lanes, all);
    fflush(stdout);
}

static void compare(const row *work, const aeslab_backend *backend, core_clock *clock) {
    peer_task task = make_task(work, backend);
    bool tables = work->backend != NULL && strcmp(work->backend, "table") == 0;
    contender all[CONTENDERS] = {0};
    for (size_t i = OURS; i <= (work->backend == NULL ? IPSEC_MB : OPENSSL); i++) {
        all[i].library = tables && i == OPENSSL ? &openssl_table_peer : peers[i];
        all[i].state = all[i].library->open != NULL ? all[i].library->open(&task) : NULL;
    }
    check_outputs(work, &task, all);
    for (size_t i = OURS; i < CONTENDERS; i++) {
        if (all[i].state != NULL) {
            all[i].calls = calls_lasting(all[i].library->run, all[i].state, SAMPLE_SECONDS);
        }
    }
    for (size_t repeat = 0; repeat < REPEATS; repeat++) {
        time_repeat(all, repeat, work->len * work->streams, clock);
    }
    print_row(work, &task, all, clock);
    for (size_t i = OURS; i < CONTENDERS; i++) {
        if (all[i].state != NULL) {
            all[i].library->close(all[i].state);
        }
    }
}

/* OpenSSL reads its capability masks as it loads, so the user's are replaced by starting again.
 * Ours clears only the hyper-threading bit, which would halve the speed of its table code. */
static void control_openssl(char **argv) {
    static const char mask[] = "~0x10000000:~0x0:~0x0:~0x0:~0x0";
    const char *current = getenv("OPENSSL_ia32cap");
    if (current == NULL || strcmp(current, mask) != 0 || getenv("OPENSSL_armcap") != NULL) {
        setenv("OPENSSL_ia32cap", mask, 1);
        unsetenv("OPENSSL_armcap");
        execv("/proc/self/exe", argv);
        refuse("cannot restart with OpenSSL's capability masks set");
    }
}

static void print_heading(const aeslab_backend *backend, const core_clock *clock) {
    printf("AES-256 in place on one core, back end %s; peers use vectors no wider than it does.\n"
           "Median cycles/byte (%s) of %d interleaved samples; outputs were checked equal.\n",
           aeslab_backend_name(backend), core_clock_source(clock), REPEATS);
    for (size_t i = OURS; i < CONTENDERS; i++) {
        if (peers[i]->open != NULL) {
            printf("  %s: %s\n", peers[i]->name, peers[i]->version());
        } else {
            printf("  %s: left out, install %s\n", peers[i]->name, peers[i]->package);
        }
    }
    printf("\n%-26s", "work");
    for (size_t i = OURS; i < CONTENDERS; i++) {
        printf(" %9s", peers[i]->name);
    }
    puts("  bound  against   speed ratio (95%)   target");
}

int main(int argc, char **argv) {
    control_openssl(argv);
    const char *name = argc > 1 ? argv[1] : "auto";
    const aeslab_backend *backend;
    if (aeslab_backend_find(name, &backend) != AESLAB_OK) {
        refuse("cannot use back end '%s': %s", name, aeslab_backend_obstacle(name));
    }
    gcrypt_limit_lanes(backend->parallel->lanes);
    ipsec_mb_limit_lanes(backend->parallel->lanes);
    int cpu;
    if (choose_cpus(NULL, 1, &cpu) == NULL) {
        pin_this_thread(cpu);
    }
    core_clock clock;
    core_clock_open(&clock);
    print_heading(backend, &clock);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const aeslab_backend *used = backend;
        if (rows[i].backend == NULL || aeslab_backend_find(rows[i].backend, &used) == AESLAB_OK) {
            compare(&rows[i], used, &clock);
        }
    }
    core_clock_close(&clock);
    return 0;
}
