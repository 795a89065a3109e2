/* aeslab beside OpenSSL, libgcrypt and intel-ipsec-mb: AES-256 on one core, interleaved.
 * usage: compare [BACKEND] */
#include "backend.h"
#include "fail.h"
#include "measure.h"
#include "peers.h"

#include <stdio.h>
#include <stdlib.h>

/* Of 201 sorted ratios, those 14 either side of the middle bound the median with 95% confidence. */
enum { REPEATS = 201, INTERVAL_RANKS = 14 };
enum { LONG = 16384, SHORT = 1024, MAX_ROW_STREAMS = 16, KEY_LEN = 32 };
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

typedef struct {
    cipher cipher;
    workload *work; /* null if it takes no part */
    uint64_t calls;
    double cycles_per_byte[REPEATS];
} contender;

/* Runs a new workload once. Ours goes first, and the others must give the same output. */
static void check_output(const row *work, workload *run, size_t index) {
    static uint8_t expected[MAX_ROW_STREAMS][LONG];
    static uint8_t expected_tags[MAX_ROW_STREAMS][AESLAB_TAG];
    workload_run(run, 1);
    for (size_t i = 0; i < work->streams; i++) {
        const message *m = &run->messages[i];
        if (index == OURS) {
            memcpy(expected[i], m->out, m->len);
            memcpy(expected_tags[i], m->tag, AESLAB_TAG);
        } else if (memcmp(expected[i], m->out, m->len) != 0 ||
                   memcmp(expected_tags[i], m->tag, AESLAB_TAG) != 0) {
            fail(EXIT_CHECK_FAILED, "%s: %s gives other output", work->label, peers[index].name);
        }
    }
}

/* One clock rate serves a whole repeat, so that its ratios are ratios of time. */
static void time_repeat(contender *all, size_t repeat, size_t bytes_per_call) {
    size_t first = (size_t)random();
    size_t stride = random() % 2 == 0 ? 1 : PEERS - 1;
    core_clock_start();
    for (size_t turn = 0; turn < PEERS; turn++) {
        contender *one = &all[(first + turn * stride) % PEERS];
        if (one->work != NULL) {
            workload_run(one->work, 1 + one->calls / 8);
            double start = monotonic_seconds();
            workload_run(one->work, one->calls);
            double seconds = monotonic_seconds() - start;
            one->cycles_per_byte[repeat] = seconds / (double)(one->calls * bytes_per_call);
        }
    }
    double hertz = core_clock_stop();
    for (size_t i = 0; i < PEERS; i++) {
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
    for (size_t i = OPENSSL; i < PEERS; i++) {
        if (all[i].work == NULL) {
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
            snprintf(verdict, sizeof verdict, "%-9s %.3f (%.3f-%.3f) %6.2f  %s", peers[i].name,
                     *median, median[-INTERVAL_RANKS], median[INTERVAL_RANKS], target,
                     *median >= target ? "met" : "missed");
        }
    }
    printf("  %s\n", verdict);
}

static void print_row(const row *work, const aeslab_backend *backend, const contender *all) {
    printf("%-26s", work->label);
    for (size_t i = OURS; i < PEERS; i++) {
        contender sorted = all[i];
        sort_ascending(sorted.cycles_per_byte, REPEATS);
        if (sorted.work != NULL) {
            printf(" %9.3f", sorted.cycles_per_byte[REPEATS / 2]);
        } else {
            printf(" %9s", "-");
        }
    }
    instruction_rates rates;
    if (measure_rates(backend, &rates)) {
        printf(" %6.3f", bound_cycles_per_byte(&rates, aeslab_mode_named(work->mode),
                                               work->direction, KEY_LEN, work->streams));
    } else {
        printf(" %6s", "-");
    }
    print_verdict(work, backend->lanes, all);
    fflush(stdout);
}

static void compare(const row *work, const aeslab_backend *backend) {
    contender all[PEERS] = {0};
    work_spec spec = {.direction = work->direction,
                      .size = work->len,
                      .streams = work->streams,
                      .whole_messages = true};
    for (size_t i = OURS; i <= (work->backend == NULL ? IPSEC_MB : OPENSSL); i++) {
        peer source = peers[i];
        if (i == OPENSSL && work->backend != NULL && strcmp(backend->role, "table") == 0) {
            source.engine = &openssl_table_engine;
        }
        if (load_aes(&source, aeslab_mode_named(work->mode), KEY_LEN, backend, &all[i].cipher)) {
            spec.cipher = &all[i].cipher;
            all[i].work = workload_create(&spec);
            spec.memory = all[i].work->memory;
            check_output(work, all[i].work, i);
            all[i].calls = calls_lasting(all[i].work, SAMPLE_SECONDS);
        }
    }
    for (size_t repeat = 0; repeat < REPEATS; repeat++) {
        time_repeat(all, repeat, work->len * work->streams);
    }
    print_row(work, backend, all);
    for (size_t i = OURS; i < PEERS; i++) {
        if (all[i].work != NULL) {
            workload_destroy(all[i].work);
        }
    }
}

static void print_heading(const aeslab_backend *backend) {
    printf("AES-256 in place on one core, back end %s; peers use vectors no wider than it does.\n"
           "Median cycles/byte (%s) of %d interleaved samples; outputs were checked equal.\n",
           aeslab_backend_name(backend), core_clock_source(), REPEATS);
    for (size_t i = OURS; i < PEERS; i++) {
        cipher sample;
        if (load_aes(&peers[i], aeslab_mode_named(rows[0].mode), KEY_LEN, backend, &sample)) {
            printf("  %s: %s\n", peers[i].name, sample.facts[0].value);
        } else {
            printf("  %s: left out, install %s\n", peers[i].name, peers[i].package);
        }
    }
    printf("\n%-26s", "work");
    for (size_t i = OURS; i < PEERS; i++) {
        printf(" %9s", peers[i].name);
    }
    puts("  bound  against   speed ratio (95%)   target");
}

int main(int argc, char **argv) {
    /* OpenSSL reads its capability masks as it loads, so the user's are replaced first. Ours clears
     * only the hyper-threading bit, which would halve the speed of its table code. */
    setenv("OPENSSL_ia32cap", "~0x10000000:~0x0:~0x0:~0x0:~0x0", 1);
    unsetenv("OPENSSL_armcap");
    const char *name = argc > 1 ? argv[1] : "auto";
    const aeslab_backend *backend;
    if (aeslab_backend_find(name, &backend) != AESLAB_OK) {
        refuse("cannot use back end '%s': %s", name, aeslab_backend_obstacle(name));
    }
    pin_to_current_cpu();
    print_heading(backend);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const aeslab_backend *used = backend;
        if (rows[i].backend == NULL || aeslab_backend_find(rows[i].backend, &used) == AESLAB_OK) {
            compare(&rows[i], used);
        }
    }
    return 0;
}
