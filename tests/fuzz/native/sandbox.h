/* Runs aestool's main() inside the fuzzer's process. */
#ifndef FUZZ_SANDBOX_H
#define FUZZ_SANDBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/* The one file that exists. It holds the input, as standard input does if that fits in a pipe. */
#define INPUT_FILE "data"

enum { MAX_OUTPUT = 1 << 18, PIPE_CAPACITY = 1 << 16 };

typedef struct {
    int status;
    size_t len;
    uint8_t output[MAX_OUTPUT];
} outcome;

/* `words` ends with null. Aborts unless the status is a documented one, and the program printed
 * one line to stderr if it failed and none if it did not. */
void run_aestool(char **words, const uint8_t *input, size_t len, outcome *result);

/* Ends the fuzzer with a finding. */
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

/* What redirect.h puts in place of the C library. */
extern FILE *sandbox_errors;
int aestool_main(int argc, char **argv);
_Noreturn void sandbox_exit(int status);
int sandbox_atexit(void (*handler)(void));
int sandbox_open(const char *path, int flags);
int sandbox_stat(const char *path, struct stat *info);
int sandbox_scratch_file(void);
ssize_t sandbox_write(int descriptor, const void *data, size_t len);
int sandbox_close(int descriptor);
int sandbox_allocate(void **memory, size_t alignment, size_t len);
char *sandbox_copy(const char *text);
void sandbox_free(void *memory);

#endif
