#include "measure.h"
#include "program.h"

#include <stdio.h>

/* Prints the bounds for one stream and for many. */
static void print_bounds(const instruction_rates *rates, const mode_info *mode,
                         aeslab_direction direction, size_t key_len, bool json) {
    const char *direction_name = direction == AESLAB_ENCRYPT ? "encrypt" : "decrypt";
    double one = bound_cycles_per_byte(rates, mode, direction, key_len, 1);
    double many = bound_cycles_per_byte(rates, mode, direction, key_len, SIZE_MAX);
    if (!json) {
        printf("  %-8s %-9s %8zu %11.4f %13.4f\n", mode->name, direction_name, key_len * 8, one,
               many);
        return;
    }
    for (int is_many = 0; is_many < 2; is_many++) {
        printf("%s\n  {\"mode\": \"%s\", \"direction\": \"%s\", \"key_bits\": %zu, "
               "\"streams\": %s, \"cycles_per_byte\": %.6g}",
               is_many ? "," : "", mode->name, direction_name, key_len * 8,
               is_many ? "\"many\"" : "1", is_many ? many : one);
    }
}

static void print_all_bounds(const instruction_rates *rates, bool json) {
    const char *separator = "";
    for (size_t i = 0; aeslab_modes[i] != NULL; i++) {
        const mode_info *mode = aeslab_modes[i];
        for (aeslab_direction way = AESLAB_ENCRYPT; way <= AESLAB_DECRYPT; way++) {
            bool has_bound =
                !mode->hash_only || (way == AESLAB_ENCRYPT && rates->multiplies_per_cycle > 0);
            for (size_t key = 0; has_bound && key < key_size_count(mode); key++) {
                fputs(separator, stdout);
                print_bounds(rates, mode, way, mode->keys[key].len, json);
                separator = json ? "," : "";
            }
        }
    }
}

static void print_backend(const char *name, const instruction_rates *rates, bool json) {
    if (json) {
        printf("\n {\"name\": \"%s\", \"lanes\": %u, \"latency_cycles\": %.6g, "
               "\"instructions_per_cycle\": %.6g, \"multiplies_per_cycle\": %.6g, \"bounds\": [",
               name, rates->lanes, rates->latency_cycles, rates->instructions_per_cycle,
               rates->multiplies_per_cycle);
    } else {
        printf(
            "\n%s: %u-bit vectors; an AES round takes %.2f cycles; each cycle starts %.2f rounds "
            "or %.2f carry-less multiplies\n  mode     direction key bits  one stream  many "
            "streams\n",
            name, rates->lanes * 128, rates->latency_cycles, rates->instructions_per_cycle,
            rates->multiplies_per_cycle);
    }
    print_all_bounds(rates, json);
    fputs(json ? "]}" : "", stdout);
}

static int run(const options *given) {
    bool json = option_given(given, "--json");
    pin_to_current_cpu();
    printf(json ? "{\"cycle_source\": \"%s\", \"backends\": [" : "Bounds in cycles/byte (%s)\n",
           core_clock_source());
    size_t measured = 0;
    for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
        const aeslab_backend *backend;
        instruction_rates rates;
        if (aeslab_backend_find(aeslab_backend_list(i), &backend) == AESLAB_OK &&
            measure_rates(backend, &rates)) {
            fputs(json && measured > 0 ? "," : "", stdout);
            print_backend(aeslab_backend_list(i), &rates, json);
            measured++;
        }
    }
    if (json) {
        puts("]}");
    } else if (measured == 0) {
        puts("None: this CPU has no AES instructions.");
    }
    return 0;
}

const command bound_command = {
    "bound",    "measure the AES instruction, and the best speed that it allows",
    "[--json]", "--json",
    run,        NULL};
