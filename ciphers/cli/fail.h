/* How aestool ends when something is wrong. */
#ifndef AESTOOL_FAIL_H
#define AESTOOL_FAIL_H

#include <stddef.h>

/* Other programs share the option and error code. */
#ifndef PROGRAM_NAME
#define PROGRAM_NAME "aestool"
#endif

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_INCONCLUSIVE = 3 };

/* Prints one line to stderr and exits. */
_Noreturn void fail(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define refuse(...) fail(EXIT_BAD_INPUT, __VA_ARGS__)

/* Exits with the library's sentence, unless the status is AESLAB_OK. */
void check(int status);

/* Zeroed and aligned to a cache line. Exits if there is no memory. */
void *allocate(size_t len) __attribute__((returns_nonnull));

#endif
