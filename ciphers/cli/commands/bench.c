#include "cipher_options.h"
#include "fail.h"
#include "measure.h"

#define MAX_TOTAL_BYTES (UINT64_C(1) << 30)
#define MAX_TOTAL_STREAMS 65536

static int run(const options *given) {
    shift_heap();
    cipher chosen = option_cipher(given, NULL);
    work_spec spec = option_work(given, &chosen);
    size_t threads = option_number(given, "--threads", 1, 1, SAMPLER_MAX_THREADS);
    joined values = work_values(&spec, threads);
    sampler_plan plan = {
        .spec = spec,
        .threads = threads,
        .cpus = option_text(given, "--cpus"),
        .columns = WORK_COLUMNS,
        .values = values.text,
        .seconds = option_seconds(given),
        .no_cycles = option_given(given, "--no-cycles"),
        .handshake = option_given(given, "--handshake"),
    };
    if ((uint64_t)spec.size * spec.streams * threads > MAX_TOTAL_BYTES) {
        refuse("--size times --streams times --threads is past the limit of 1 GiB");
    }
    if (spec.streams * threads > MAX_TOTAL_STREAMS) {
        refuse("--streams times --threads is past the limit of %d", MAX_TOTAL_STREAMS);
    }
    sampler_run(&plan);
    return 0;
}

const command bench_command = {
    "bench",
    "time a mode and print the samples as CSV",
    WORK_USAGE " [--threads N] [--cpus LIST]\n    [--seconds S] [--no-cycles] [--handshake]",
    "--mode cbc --streams 16 --size 16384 --seconds 0.1",
    run,
    " [--restart] [--messages] [--packets]" ENGINE_USAGE};
