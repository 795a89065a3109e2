#include "engine.h"
#include "program.h"

/* No other, so that aestool needs only libc. */
const engine *const engines[] = {&builtin_engine, NULL};

int main(int argc, char **argv) {
    static const command *const commands[] = {
        &info_command,   &enc_command,      &dec_command,
        &stream_command, &bench_command,    &bound_command,
        &count_command,  &selftest_command, NULL,
    };
    return run_program(commands, argc, argv);
}
