/* The command line. Every function here exits with one line on bad input. */
#ifndef AESTOOL_OPTIONS_H
#define AESTOOL_OPTIONS_H

#include "aeslab.h"

#include <stdbool.h>

/* The words after the subcommand, checked against its usage text. */
typedef struct {
    int count;
    char **words;
    const char *usage;
} options;

/* An option exists if the usage text has it, and takes a value if a word follows it there.
 * For --help, prints the usage and the example, which may be null, and exits. */
options parse_options(const char *command, const char *usage, const char *example, int count,
                      char **words);

/* Null if the option is absent. */
const char *option_text(const options *given, const char *name);
const char *option_required(const options *given, const char *name);
bool option_given(const options *given, const char *name);
uint64_t option_number(const options *given, const char *name, uint64_t fallback, uint64_t least,
                       uint64_t most);

/* The value's index in `choices`, which ends with null. The first is the default. */
size_t option_choice(const options *given, const char *name, const char *const *choices);

const aeslab_backend *option_backend(const options *given);
aeslab_mode option_mode(const options *given);

#endif
