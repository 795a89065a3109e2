/* Preloaded into the stock `dieharder -g 200`, which otherwise spends most of its time in one
 * locked fread for every four bytes. It serves the same words from a buffer and touches no test.
 * It is valid with that generator alone, since it ignores the generator that it is handed. */
#undef _FORTIFY_SOURCE /* it would define fread itself */
#define _DEFAULT_SOURCE

#include "unit_interval.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Few system calls, yet small enough to stay in a level 2 cache. */
enum { BUFFER_WORDS = 32768 };

static _Alignas(64) uint32_t words[BUFFER_WORDS];
static const uint32_t *next = words;
static const uint32_t *end = words;

/* The stock program's message and status, so that callers need not know which one ran. */
static _Noreturn void stop(const char *cause) {
    (void)fprintf(stderr, "# stdin_input_raw(): Error: %s\n", cause);
    exit(0);
}

static __attribute__((noinline, cold)) uint32_t refill_and_take(void) {
    static bool announced;
    if (!announced) {
        /* The loader only warns if it cannot preload, so the start-up check looks for this. */
        (void)fputs("# input buffer in use\n", stderr);
        announced = true;
    }
    size_t filled = 0;
    while (filled == 0 || filled % sizeof *words != 0) {
        ssize_t count = read(STDIN_FILENO, (char *)words + filled, sizeof words - filled);
        if (count > 0) {
            filled += (size_t)count;
        } else if (count == 0 && filled >= sizeof *words) {
            break;
        } else if (count == 0) {
            stop("EOF");
        } else if (errno != EINTR) {
            stop(strerror(errno));
        }
    }
    next = words + 1;
    end = words + filled / sizeof *words;
    return words[0];
}

static inline uint32_t take(void) {
    return __builtin_expect(next != end, 1) ? *next++ : refill_and_take();
}

/* Out of line, so that the usual path of gsl_rng_uniform needs no stack frame. */
static __attribute__((noinline, cold)) double refill_and_take_uniform(void) {
    return unit_interval(refill_and_take());
}

unsigned long gsl_rng_get(const void *generator) {
    (void)generator;
    return take();
}

/* The lagged sums call this 56 thousand million times; it fits one cache line. */
__attribute__((aligned(64))) double gsl_rng_uniform(const void *generator) {
    (void)generator;
    if (__builtin_expect(next == end, 0)) {
        return refill_and_take_uniform();
    }
    return unit_interval(*next++);
}

/* Every other way to the generator ends here, one word at a time. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
size_t fread(void *restrict to, size_t size, size_t count, FILE *restrict stream) {
    if (stream != stdin || size != sizeof *words || count != 1) {
        return (fread_unlocked)(to, size, count, stream);
    }
    uint32_t word = take();
    memcpy(to, &word, sizeof word);
    return 1;
}
