#include "commands.h"
#include "fail.h"
#include "sampler.h"
#include "workload.h"

#include <stdlib.h>

#define MAX_TOTAL_BYTES (UINT64_C(1) << 30)
#define MAX_TOTAL_STREAMS 65536

static double option_seconds(const options *given) {
    const char *text = option_text(given, "--seconds");
    if (text == NULL) {
        return 1;
    }
    char *end;
    double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds >= SAMPLER_MIN_SECONDS && seconds <= SAMPLER_MAX_SECONDS)) {
        refuse("--seconds must be a number from %g to %g, not '%.40s'", SAMPLER_MIN_SECONDS,
               SAMPLER_MAX_SECONDS, text);
    }
    return seconds;
}

static int run(const options *given) {
    static void *states[SAMPLER_MAX_THREADS];
    work_spec spec = option_work(given);
    size_t threads = option_number(given, "--threads", 1, 1, SAMPLER_MAX_THREADS);
    sampler_plan plan = {
        .work = workload_run,
        .states = states,
        .threads = threads,
        .bytes_per_call = (uint64_t)spec.size * spec.streams,
        .cpus = option_text(given, "--cpus"),
        .columns = WORK_COLUMNS,
        .values = work_values(&spec, threads),
        .seconds = option_seconds(given),
        .no_cycles = option_given(given, "--no-cycles"),
        .handshake = option_given(given, "--handshake"),
    };
    if (plan.bytes_per_call * threads > MAX_TOTAL_BYTES) {
        refuse("--size times --streams times --threads is past the limit of 1 GiB");
    }
    if (spec.streams * threads > MAX_TOTAL_STREAMS) {
        refuse("--streams times --threads is past the limit of %d", MAX_TOTAL_STREAMS);
    }
    for (size_t i = 0; i < threads; i++) {
        states[i] = workload_create(&spec);
    }
    const char *failure = sampler_run(&plan);
    for (size_t i = 0; i < threads; i++) {
        workload_destroy(states[i]);
    }
    if (failure != NULL) {
        refuse("%s", failure);
    }
    return 0;
}

const command bench_command = {
    "bench", "time a mode and print the samples as CSV",
    WORK_USAGE " [--threads N] [--cpus LIST]\n    [--seconds S] [--no-cycles] [--handshake]",
    "--mode cbc --streams 16 --size 16384 --seconds 0.1", run};
