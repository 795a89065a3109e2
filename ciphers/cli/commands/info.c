#include "build_info.h"
#include "commands.h"

#include <stdio.h>

#if defined(__clang__)
#define COMPILER __VERSION__
#else
#define COMPILER "gcc " __VERSION__
#endif

static void print_field(const char *name, const char *value) {
    printf("\"%s\": \"", name);
    for (const unsigned char *c = (const unsigned char *)value; *c != '\0'; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\') {
            printf("\\u%04x", *c);
        } else {
            putchar(*c);
        }
    }
    fputs("\", ", stdout);
}

static void print_json(const char *default_name) {
    putchar('{');
    print_field("version", AESLAB_VERSION);
    print_field("architecture", BUILD_ARCHITECTURE);
    print_field("compiler", COMPILER);
    print_field("flags", BUILD_FLAGS);
    print_field("default", default_name);
    fputs("\"backends\": [", stdout);
    for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
        const char *obstacle = aeslab_backend_obstacle(aeslab_backend_list(i));
        fputs(i == 0 ? "{" : ", {", stdout);
        print_field("name", aeslab_backend_list(i));
        if (obstacle != NULL) {
            print_field("reason", obstacle);
        }
        printf("\"available\": %s}", obstacle == NULL ? "true" : "false");
    }
    puts("]}");
}

static void print_text(const char *default_name) {
    printf("aestool %s for %s, built by %s with %s\n", AESLAB_VERSION, BUILD_ARCHITECTURE, COMPILER,
           BUILD_FLAGS);
    for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
        const char *obstacle = aeslab_backend_obstacle(aeslab_backend_list(i));
        printf("  %-8s %s%s\n", aeslab_backend_list(i),
               obstacle == NULL ? "available" : "unavailable: ", obstacle == NULL ? "" : obstacle);
    }
    printf("default: %s\n", default_name);
}

static int run(const options *given) {
    const char *default_name = aeslab_backend_name(option_backend(given));
    if (option_given(given, "--json")) {
        print_json(default_name);
    } else {
        print_text(default_name);
    }
    return 0;
}

const command info_command = {"info", "list the back ends and how this program was built",
                              "[--json]", "--json", run};
