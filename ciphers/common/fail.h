/* How a program ends when something is wrong. */
#ifndef COMMON_FAIL_H
#define COMMON_FAIL_H

#include "aeslab.h"

/* Begins every message. */
extern const char *program_name;

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_INCONCLUSIVE = 3 };

/* Prints one line to stderr. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, and exits. */
_Noreturn void fail(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define refuse(...) fail(EXIT_BAD_INPUT, __VA_ARGS__)

static inline int exit_status_for(int status) {
    return status == AESLAB_BAD_TAG ? EXIT_CHECK_FAILED : EXIT_BAD_INPUT;
}

_Noreturn void fail_with_status(int status);

/* Exits with the library's sentence, unless the status is AESLAB_OK. */
static inline void check(int status) {
    if (status != AESLAB_OK) {
        fail_with_status(status);
    }
}

/* Makes a write to a closed pipe give EPIPE. */
void survive_broken_pipes(void);

/* Zeroed and aligned to a cache line. Exits if there is no memory. */
void *allocate(size_t len) __attribute__((returns_nonnull));

#endif
