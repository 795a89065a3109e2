#include "fail.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *program_name = "aestool";

__attribute__((format(printf, 1, 0))) static void print_line(const char *format,
                                                             va_list arguments) {
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    /* A file name may hold a line break or an escape sequence. */
    for (char *c = line; *c != '\0'; c++) {
        if (iscntrl((unsigned char)*c)) {
            *c = '?';
        }
    }
    fprintf(stderr, "%s: %s\n", program_name, line);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void fail(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    exit(exit_status);
}

void fail_with_status(int status) {
    fail(exit_status_for(status), "%s", aeslab_strerror(status));
}

static void ignore(int number) {
    (void)number;
}

/* Unlike SIG_IGN, a handler is not passed on to a child's program. */
void survive_broken_pipes(void) {
    signal(SIGPIPE, ignore);
}

void *allocate(size_t len) {
    void *memory = NULL;
    if (posix_memalign(&memory, 64, len + 1) != 0) {
        refuse("not enough memory for %zu bytes", len);
    }
    return memset(memory, 0, len);
}
