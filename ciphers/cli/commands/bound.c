#include "commands.h"
#include "cpus.h"
#include "rates.h"

#include <stdio.h>

static const char *const modes[] = {"cbc", "ctr", "ecb", "gcm", "gcm-siv", "polyval", "ghash"};

/* Prints the bounds for one stream and for many. */
static void print_bounds(const instruction_rates *rates, const char *mode,
                         aeslab_direction direction, size_t key_len, bool json) {
    const char *direction_name = direction == AESLAB_ENCRYPT ? "encrypt" : "decrypt";
    double one = bound_cycles_per_byte(rates, mode, direction, key_len, 1);
    double many = bound_cycles_per_byte(rates, mode, direction, key_len, SIZE_MAX);
    if (!json) {
        printf("  %-8s %-9s %8zu %11.4f %13.4f\n", mode, direction_name, key_len * 8, one, many);
        return;
    }
    for (int is_many = 0; is_many < 2; is_many++) {
        printf("%s\n  {\"mode\": \"%s\", \"direction\": \"%s\", \"key_bits\": %zu, "
               "\"streams\": %s, \"cycles_per_byte\": %.6g}",
               is_many ? "," : "", mode, direction_name, key_len * 8, is_many ? "\"many\"" : "1",
               is_many ? many : one);
    }
}

static bool has_bound(const instruction_rates *rates, const char *name, aeslab_direction direction,
                      size_t key_len) {
    aeslab_mode mode;
    if (aeslab_mode_find(name, &mode) != AESLAB_OK) {
        return direction == AESLAB_ENCRYPT && rates->multiplies_per_cycle > 0;
    }
    return mode != AESLAB_GCM_SIV || key_len != 24;
}

static void print_all_bounds(const instruction_rates *rates, bool json) {
    const char *separator = "";
    for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++) {
        for (aeslab_direction way = AESLAB_ENCRYPT; way <= AESLAB_DECRYPT; way++) {
            for (size_t key_len = 16; key_len <= 32; key_len += 8) {
                if (has_bound(rates, modes[i], way, key_len)) {
                    fputs(separator, stdout);
                    print_bounds(rates, modes[i], way, key_len, json);
                    separator = json ? "," : "";
                }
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
    int cpu;
    if (choose_cpus(NULL, 1, &cpu) == NULL) {
        pin_this_thread(cpu);
    }
    core_clock clock;
    core_clock_open(&clock);
    printf(json ? "{\"cycle_source\": \"%s\", \"backends\": [" : "Bounds in cycles/byte (%s)\n",
           core_clock_source(&clock));
    size_t measured = 0;
    for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
        const aeslab_backend *backend;
        instruction_rates rates;
        if (aeslab_backend_find(aeslab_backend_list(i), &backend) == AESLAB_OK &&
            measure_rates(backend, &clock, &rates)) {
            fputs(json && measured > 0 ? "," : "", stdout);
            print_backend(aeslab_backend_list(i), &rates, json);
            measured++;
        }
    }
    core_clock_close(&clock);
    if (json) {
        puts("]}");
    } else if (measured == 0) {
        puts("None: this CPU has no AES instructions.");
    }
    return 0;
}

const command bound_command = {"bound",
                               "measure the AES instruction, and the best speed that it allows",
                               "[--json]", "--json", run};
