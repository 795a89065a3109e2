#include "duel.h"

#include "backend.h"
#include "library.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of 201 sorted ratios, those 14 either side of the middle bound the median with 95% confidence. */
enum { INTERVAL_RANKS = 14 };
#define SAMPLE_SECONDS 0.0003

typedef union {
    identity identity;
    outcome outcome;
} answer;

/* Null in the parent, once the child has filled in `given` and ended. */
static answer *in_a_child(answer *given) {
    answer *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(stdout);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        return shared;
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status)) {
        fail(EXIT_CHECK_FAILED, "a peer's process did not start, or crashed");
    }
    if (WEXITSTATUS(status) != 0) {
        exit(WEXITSTATUS(status));
    }
    *given = *shared;
    munmap(shared, sizeof *shared);
    return NULL;
}

identity identify(const char *file) {
    answer given;
    answer *shared = in_a_child(&given);
    if (shared == NULL) {
        return given.identity;
    }
    identity *found = &shared->identity;
    void *library = dlopen(file, RTLD_NOW);
    for (const engine *const *source = engines; library != NULL && *source != NULL; source++) {
        const char *version = library_version(library, *source);
        if (version != NULL && found->engine == NULL) {
            found->engine = *source;
            snprintf(found->version, sizeof found->version, "%s", version);
        }
    }
    _exit(0);
}

/* For OpenSSL and its forks. The first word clears the hyper-threading bit, which would halve the
 * speed of its table code. The second is leaf 7 of CPUID; BoringSSL ignores it if more follow. */
static void limit_vectors(unsigned lanes) {
    const uint64_t avx512 = 0xd0230000;
    const uint64_t vaes_and_vpclmul = UINT64_C(3) << 41;
    char mask[80];
    snprintf(mask, sizeof mask, "~0x10000000:~0x%" PRIx64,
             (lanes < 4 ? avx512 : 0) | (lanes < 2 ? vaes_and_vpclmul : 0));
    setenv("OPENSSL_ia32cap", mask, 1);
    unsetenv("OPENSSL_armcap");
}

/* Runs a new workload once, and gives a copy of each output and its tag. */
static uint8_t *first_output(workload *work, size_t *len) {
    const work_spec *spec = &work->spec;
    size_t each = spec->size + spec->cipher->tag_len;
    uint8_t *copy = allocate(*len = spec->streams * each);
    workload_run(work, 1);
    for (size_t i = 0; i < spec->streams; i++) {
        const message *m = &work->messages[i];
        memcpy(copy + i * each, m->out, m->len);
        memcpy(copy + i * each + m->len, m->tag, spec->cipher->tag_len);
    }
    return copy;
}

static double seconds_for_a_call(workload *work, uint64_t calls) {
    workload_run(work, 1 + calls / 8);
    double start = monotonic_seconds();
    workload_run(work, calls);
    return (monotonic_seconds() - start) / (double)calls;
}

static outcome time_pairs(workload *const *work) {
    const uint64_t calls[] = {calls_lasting(work[0], SAMPLE_SECONDS),
                              calls_lasting(work[1], SAMPLE_SECONDS)};
    double ratios[DUEL_PAIRS];
    double cycles[DUEL_PAIRS];
    for (size_t pair = 0; pair < DUEL_PAIRS; pair++) {
        double seconds[2];
        size_t first = (size_t)random() % 2;
        core_clock_start();
        seconds[first] = seconds_for_a_call(work[first], calls[first]);
        seconds[!first] = seconds_for_a_call(work[!first], calls[!first]);
        cycles[pair] = seconds[0] * core_clock_stop();
        ratios[pair] = seconds[1] / seconds[0];
    }
    sort_ascending(ratios, DUEL_PAIRS);
    sort_ascending(cycles, DUEL_PAIRS);
    const double *median = &ratios[DUEL_PAIRS / 2];
    return (outcome){*median, median[-INTERVAL_RANKS], median[INTERVAL_RANKS],
                     cycles[DUEL_PAIRS / 2] / (double)(work[0]->spec.size * work[0]->spec.streams)};
}

outcome duel(const contest *work, const aeslab_backend *backend, const peer *rival) {
    answer given;
    answer *shared = in_a_child(&given);
    if (shared == NULL) {
        return given.outcome;
    }
    limit_vectors(backend->lanes);
    const peer *sides[] = {&peers[OURS], rival};
    cipher ciphers[2];
    workload *loops[2];
    uint8_t *outputs[2];
    size_t len;
    work_spec spec = work->spec;
    for (size_t i = 0; i < 2; i++) {
        if (!load_aes(sides[i], aeslab_mode_named(work->mode), work->key_len, backend,
                      &ciphers[i])) {
            _exit(0);
        }
        spec.cipher = &ciphers[i];
        loops[i] = workload_create(&spec);
        spec.memory = loops[i]->memory; /* so that its layout favours neither */
        outputs[i] = first_output(loops[i], &len);
    }
    if (memcmp(outputs[0], outputs[1], len) != 0) {
        fail(EXIT_CHECK_FAILED, "%s gives other output in %s", rival->name, ciphers[0].name);
    }
    shared->outcome = time_pairs(loops);
    _exit(0);
}
