/* `aestool enc` beside `openssl enc` on a large file under TMPDIR: time and peak memory.
 * A program of its own, because a child's peak memory starts at its parent's.
 * usage: file_speed AESTOOL [MEGABYTES] */
#include "clocks.h"
#include "fail.h"
#include "files.h"
#include "rates.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define IV "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"

enum { REPEATS = 5, MEGABYTE = 1000000, MEMORY_TARGET_MB = 16 };

typedef struct {
    char **arguments;
    const char *output;
    double seconds[REPEATS];
    double peak_mb;
} program;

static char folder[PATH_MAX];

static void remove_folder(void) {
    unlink("plain");
    unlink("ours");
    unlink("theirs");
    rmdir(folder);
}

static void enter_new_folder(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/aeslab-XXXXXX", parent != NULL ? parent : "/tmp");
    if (mkdtemp(folder) == NULL || chdir(folder) != 0) {
        refuse("cannot create %s", folder);
    }
    atexit(remove_folder);
}

static void write_plaintext(long megabytes) {
    static uint8_t data[MEGABYTE];
    for (size_t i = 0; i < sizeof data; i++) {
        data[i] = (uint8_t)random();
    }
    output file = {open("plain", O_WRONLY | O_CREAT, 0600), folder, NULL};
    for (long i = 0; i < megabytes; i++) {
        output_write(&file, data, sizeof data);
    }
    fsync(file.descriptor); /* or its write-back would run beside the first program */
    close(file.descriptor);
}

/* False if it could not be started or failed. */
static bool run(char **arguments, double *seconds, double *peak_mb) {
    pid_t child;
    int status;
    struct rusage usage;
    double start = monotonic_seconds();
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) != 0 ||
        wait4(child, &status, 0, &usage) != child) {
        return false;
    }
    *seconds = monotonic_seconds() - start;
    double megabytes = (double)usage.ru_maxrss * 1024 / MEGABYTE;
    *peak_mb = megabytes > *peak_mb ? megabytes : *peak_mb;
    return status == 0;
}

static void print_result(program *ours, program *theirs, long megabytes) {
    double ratios[REPEATS];
    for (size_t i = 0; i < REPEATS; i++) {
        ratios[i] = theirs->seconds[i] / ours->seconds[i];
    }
    sort_ascending(ratios, REPEATS);
    sort_ascending(ours->seconds, REPEATS);
    sort_ascending(theirs->seconds, REPEATS);
    printf(
        "\nAES-256-CBC, %ld MB from file to file, median of %d interleaved runs; outputs equal.\n",
        megabytes, REPEATS);
    printf("  aestool enc  %.2f s, peak memory %.1f MB\n", ours->seconds[REPEATS / 2],
           ours->peak_mb);
    printf("  openssl enc  %.2f s, peak memory %.1f MB\n", theirs->seconds[REPEATS / 2],
           theirs->peak_mb);
    printf("  speed ratio %.2f (range %.2f-%.2f), target 1.00: %s; memory under %d MB: %s\n",
           ratios[REPEATS / 2], ratios[0], ratios[REPEATS - 1],
           ratios[REPEATS / 2] >= 1 ? "met" : "missed", MEMORY_TARGET_MB,
           ours->peak_mb < MEMORY_TARGET_MB ? "met" : "missed");
}

int main(int argc, char **argv) {
    char aestool[PATH_MAX];
    long megabytes = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    if (argc < 2 || realpath(argv[1], aestool) == NULL || megabytes < 1 || megabytes > 100000) {
        refuse("usage: file_speed AESTOOL [MEGABYTES, 1 to 100000]");
    }
    char *ours[] = {aestool, "enc", "--mode", "cbc", "--key", KEY, "--iv",
                    IV,      "-i",  "plain",  "-o",  "ours",  NULL};
    char *theirs[] = {"openssl", "enc", "-aes-256-cbc", "-K",   KEY,      "-iv",
                      IV,        "-in", "plain",        "-out", "theirs", NULL};
    char *compare[] = {"cmp", "ours", "theirs", NULL};
    program programs[2] = {{.arguments = ours, .output = "ours"},
                           {.arguments = theirs, .output = "theirs"}};
    unsetenv("OPENSSL_ia32cap");
    unsetenv("OPENSSL_armcap");
    enter_new_folder();
    write_plaintext(megabytes);
    double unused = 0;
    if (!run(ours, &unused, &unused)) {
        fail(EXIT_CHECK_FAILED, "aestool enc failed");
    }
    if (!run(theirs, &unused, &unused)) {
        puts("\nThe file benchmark is left out: `openssl enc` did not run; install openssl.");
        return 0;
    }
    if (!run(compare, &unused, &unused)) {
        fail(EXIT_CHECK_FAILED, "aestool and openssl wrote different files");
    }
    for (size_t turn = 0; turn < 2 * (size_t)REPEATS; turn++) {
        program *next = &programs[(turn + turn / 2) % 2];
        unlink(programs[0].output);
        unlink(programs[1].output);
        if (!run(next->arguments, &next->seconds[turn / 2], &next->peak_mb)) {
            fail(EXIT_CHECK_FAILED, "%s failed", next->arguments[0]);
        }
    }
    print_result(&programs[0], &programs[1], megabytes);
    return 0;
}
