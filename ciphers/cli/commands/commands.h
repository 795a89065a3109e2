#ifndef AESTOOL_COMMANDS_H
#define AESTOOL_COMMANDS_H

#include "options.h"

typedef struct {
    const char *name;
    const char *summary;
    const char *usage; /* also defines the options: see parse_options() */
    const char *example;
    int (*run)(const options *given);
} command;

extern const command info_command, enc_command, dec_command, stream_command, bench_command,
    bound_command, count_command, selftest_command;

#endif
