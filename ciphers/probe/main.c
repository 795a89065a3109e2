/* Does whatever must happen on the measured machine, for any engine. See docs/probe.md. */
#include "fail.h"
#include "program.h"

extern const command engines_command, describe_command, trace_command, batch_command,
    leakage_command, supervise_command, identify_command, seal_command, packets_command,
    record_command, serve_command, lock_command, sample_command, plaintext_command;

int main(int argc, char **argv) {
    static const command *const commands[] = {
        &engines_command,  &identify_command,  &describe_command,
        &trace_command,    &batch_command,     &seal_command,
        &packets_command,  &stream_command,    &bench_command,
        &leakage_command,  &count_command,     &bound_command,
        &selftest_command, &supervise_command, &record_command,
        &info_command,     &serve_command,     &lock_command,
        &sample_command,   &plaintext_command, NULL,
    };
    program_name = "probe";
    return run_program(commands, argc, argv);
}
