#include "program.h"

#include "cipher_options.h"
#include "fail.h"
#include "patterns.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_help(const command *const *commands) {
    printf("usage: %s COMMAND [OPTIONS]\n\n", program_name);
    for (size_t i = 0; commands[i] != NULL; i++) {
        printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    }
    printf("\n`%s COMMAND --help` lists a command's options.\n\n"
           "example:\n  %s bench --mode ctr --size 16384 --seconds 0.1\n",
           program_name, program_name);
}

static void print_usage(const command *chosen, const char *usage) {
    joined modes = mode_names(is_cipher_mode, "|", "|");
    joined hashes = mode_names(is_bare_hash, "|", "|");
    joined patterns = join(pattern_names, "|", "|");
    char *text = substitute(usage, (const char *[]){"{modes}", modes.text, "{hashes}", hashes.text,
                                                    "{patterns}", patterns.text, NULL});
    printf("usage: %s %s %s\n", program_name, chosen->name, text);
    printf("\nexample:\n  %s %s %s\n", program_name, chosen->name, chosen->example);
    free(text);
}

static int run_command(const command *chosen, int count, char **words) {
    char usage[1024];
    bool has_engines = engines[1] != NULL && chosen->engine_usage != NULL;
    snprintf(usage, sizeof usage, "%s%s", chosen->usage, has_engines ? chosen->engine_usage : "");
    options given = {count, words, usage};
    if (asks_for_help(&given)) {
        print_usage(chosen, usage);
        return 0;
    }
    return chosen->run(&given);
}

static int dispatch(const command *const *commands, const char *name, int count, char **words) {
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(commands);
        return 0;
    }
    if (strcmp(name, "--version") == 0) {
        printf("%s " AESLAB_VERSION "\n", program_name);
        return 0;
    }
    for (size_t i = 0; commands[i] != NULL; i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            return run_command(commands[i], count, words);
        }
    }
    refuse("unknown command '%.40s'; see %s --help", name, program_name);
}

int run_program(const command *const *commands, int argc, char **argv) {
    if (argc < 2) {
        refuse("no command given; see %s --help", program_name);
    }
    int exit_status = dispatch(commands, argv[1], argc - 2, argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        refuse("cannot write standard output: %s", strerror(errno));
    }
    return exit_status;
}
