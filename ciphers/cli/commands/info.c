#include "backend.h"
#include "build_info.h"
#include "cipher_options.h"

#include <stdio.h>

#if defined(__clang__)
#define COMPILER __VERSION__
#else
#define COMPILER "gcc " __VERSION__
#endif

static void print_backend(const aeslab_backend *backend) {
    const char *obstacle = aeslab_backend_obstacle(backend->name);
    print_json_field("name", backend->name, ", ");
    print_json_field("role", backend->role, ", ");
    print_json_field("architecture", backend->architecture->name, ", ");
    if (obstacle != NULL) {
        print_json_field("reason", obstacle, ", ");
    }
    printf("\"lanes\": %u, \"available\": %s}", backend->lanes, json_bool(obstacle == NULL));
}

static void print_mode(const mode_info *mode) {
    print_json_field("name", mode->name, ", \"key_bits\": [");
    for (size_t i = 0; i < key_size_count(mode); i++) {
        printf("%s%zu", i == 0 ? "" : ", ", 8 * mode->keys[i].len);
    }
    printf("], \"iv_bytes\": %zu, \"block_bytes\": %zu, \"tag_bytes\": %zu, \"multi_stream\": %s, "
           "\"on_the_fly\": %s}",
           mode->iv_len, mode->block_len, mode->tag_len, json_bool(mode->encrypt_streams != NULL),
           json_bool(mode->on_the_fly != NULL));
}

static void print_json(const char *default_name) {
    putchar('{');
    print_json_field("version", AESLAB_VERSION, ", ");
    print_json_field("architecture", BUILD_ARCHITECTURE, ", ");
    print_json_field("compiler", COMPILER, ", ");
    print_json_field("flags", BUILD_FLAGS, ", ");
    print_json_field("default", default_name, ", ");
    for (size_t i = 0; aeslab_backend_row(i) != NULL; i++) {
        fputs(i == 0 ? "\"backends\": [{" : ", {", stdout);
        print_backend(aeslab_backend_row(i));
    }
    for (size_t i = 0; is_cipher_mode(aeslab_modes[i]); i++) {
        fputs(i == 0 ? "], \"modes\": [{" : ", {", stdout);
        print_mode(aeslab_modes[i]);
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

const command info_command = {
    "info", "list the back ends and how this program was built", "[--json]", "--json", run, NULL};
