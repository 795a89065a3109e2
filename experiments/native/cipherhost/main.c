/* Runs a cipher that is not ours in a process of its own, with aestool's protocols. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cli/fail.h"
#include "commands.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static void run_describe(const engine *cipher, const options *given) {
    printf("key_bytes=%zu\niv_bytes=%zu\n", cipher->key_len, cipher->iv_len);
    printf("block_bytes=%zu\ndecrypts=%d\n", cipher->block_len, cipher->decrypts);
    if (option_given(given, "--libcrypto")) {
        openssl_describe();
    }
}

static const struct {
    const char *name;
    const char *usage;
    void (*run)(const engine *cipher, const options *given);
} commands[] = {
    {"describe", ENGINE_USAGE, run_describe},
    {"trace", ENGINE_USAGE " [--size BYTES]", run_trace},
    {"batch", ENGINE_USAGE " --size BYTES [--round-trip]", run_batch},
    {"stream", ENGINE_USAGE " --key HEX [--iv HEX] [--input PATTERN] [--bytes N]", run_stream},
    {"bench",
     ENGINE_USAGE " [--size BYTES] [--decrypt] [--streams N] [--threads N] [--cpus LIST]\n"
                  "    [--key-schedule outside|inside] [--restart] [--misalign N] [--seconds S]\n"
                  "    [--no-cycles] [--handshake]",
     run_bench},
};

size_t option_size(const engine *cipher, const options *given) {
    size_t size = option_number(given, "--size", 16384, 1, ENGINE_MAX_MESSAGE);
    if (size % cipher->block_len != 0) {
        refuse("--size must be a multiple of %zu for this cipher, not %zu", cipher->block_len,
               size);
    }
    return size;
}

/* A user's command comes before the subcommand, as `--command COUNT WORD...`, so that callers can
 * append options. Gives its words, ending with null, and moves *first past them. */
static char **take_command(int argc, char **argv, int *first) {
    if (argc < 3 || strcmp(argv[1], "--command") != 0) {
        return NULL;
    }
    options leading = {2, argv + 1, "--command COUNT"};
    size_t count = option_number(&leading, "--command", 0, 1, argc - 3);
    char **words = allocate((count + 1) * sizeof *words);
    memcpy((void *)words, (void *)(argv + 3), count * sizeof *words);
    *first = 3 + (int)count;
    return words;
}

static engine choose_engine(const options *given, char **command) {
    if (command != NULL) {
        return command_engine(given, command);
    }
    return option_given(given, "--plugin") ? plugin_engine(given) : openssl_engine(given);
}

/* Unlike SIG_IGN, a handler is not passed on to a user's command. */
static void ignore(int number) {
    (void)number;
}

int main(int argc, char **argv) {
    int first = 1;
    char **command = take_command(argc, argv, &first);
    struct sigaction on_broken_pipe = {.sa_handler = ignore};
    sigaction(SIGPIPE, &on_broken_pipe, NULL);
    for (size_t i = 0; first < argc && i < sizeof commands / sizeof commands[0]; i++) {
        if (strcmp(argv[first], commands[i].name) == 0) {
            options given = parse_options(argv[first], commands[i].usage, NULL, argc - first - 1,
                                          argv + first + 1);
            engine cipher = choose_engine(&given, command);
            commands[i].run(&cipher, &given);
            return fflush(stdout) == 0 ? 0 : EXIT_BAD_INPUT;
        }
    }
    refuse("usage: [--command COUNT WORD...] describe|trace|batch|stream|bench [OPTIONS]");
}
