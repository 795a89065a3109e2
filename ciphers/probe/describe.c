/* `engines` and `describe`. */
#include "cipher_options.h"

#include <stdio.h>

static int list_engines(const options *given) {
    (void)given;
    for (size_t i = 0; engines[i] != NULL; i++) {
        printf("%s\"%s\"", i == 0 ? "[" : ", ", engines[i]->name);
    }
    puts("]");
    return 0;
}

static int describe(const options *given) {
    cipher chosen = option_cipher(given, NULL);
    putchar('{');
    print_json_field("name", chosen.name, ", ");
    print_json_field("mode", chosen.mode, ", ");
    if (chosen.partial_from > 0) {
        printf("\"partial_from\": %zu, ", chosen.partial_from);
    }
    if (chosen.max_len > 0) {
        printf("\"max_bytes\": %zu, ", chosen.max_len);
    }
    printf("\"key_bytes\": %zu, \"iv_bytes\": %zu, \"block_bytes\": %zu, \"tag_bytes\": %zu, "
           "\"decrypts\": %s, \"continues\": %s, \"facts\": {",
           chosen.key_len, chosen.iv_len, chosen.block_len, chosen.tag_len,
           json_bool(chosen.decrypts), json_bool(chosen.seal == NULL));
    for (size_t i = 0; i < ENGINE_MAX_FACTS && chosen.facts[i].name != NULL; i++) {
        fputs(i == 0 ? "" : ", ", stdout);
        print_json_field(chosen.facts[i].name, chosen.facts[i].value, "");
    }
    puts("}}");
    return 0;
}

const command engines_command = {"engines", "list the engines as JSON", "", "", list_engines, NULL};
const command describe_command = {
    "describe", "describe a cipher as JSON", BUILTIN_USAGE, "--mode gcm", describe, ENGINE_USAGE};
