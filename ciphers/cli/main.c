#include "commands/commands.h"
#include "fail.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const command *const commands[] = {
    &info_command,   &enc_command,      &dec_command,
    &stream_command, &bench_command,    &bound_command,
    &count_command,  &selftest_command, NULL,
};

static int print_help(void) {
    puts("usage: aestool COMMAND [OPTIONS]\n");
    for (size_t i = 0; commands[i] != NULL; i++) {
        printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    }
    puts("\n`aestool COMMAND --help` lists a command's options.\n\n"
         "example:\n  aestool bench --mode ctr --size 16384 --seconds 0.1");
    return 0;
}

static int dispatch(const char *name, int count, char **words) {
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        return print_help();
    }
    if (strcmp(name, "--version") == 0) {
        puts("aestool " AESLAB_VERSION);
        return 0;
    }
    for (size_t i = 0; commands[i] != NULL; i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            options given =
                parse_options(name, commands[i]->usage, commands[i]->example, count, words);
            return commands[i]->run(&given);
        }
    }
    refuse("unknown command '%.40s'; see aestool --help", name);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        refuse("no command given; see aestool --help");
    }
    int exit_status = dispatch(argv[1], argc - 2, argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        refuse("cannot write standard output: %s", strerror(errno));
    }
    return exit_status;
}
