/* Times one cipher's whole messages at several sizes, both ways, and then its key set-up. One
 * process does them all, since starting one takes longer than timing a point. */
#include "cipher_options.h"
#include "measure.h"

#include <stdio.h>

enum { SAMPLES = 4 };

static void time_point(sampler_plan *plan, const char *operation) {
    char values[64];
    snprintf(values, sizeof values, "%s,%zu", operation, plan->spec.size);
    sampler_plan point = *plan;
    point.values = values;
    sampler_run(&point);
    plan->follows = true;
}

static int run(const options *given) {
    shift_heap();
    cipher chosen = option_cipher(given, NULL);
    sampler_plan plan = {
        .spec = {.cipher = &chosen, .streams = 1, .job = PACKETS},
        .threads = 1,
        .columns = "operation,size_bytes",
        .seconds = option_seconds(given),
        .samples = SAMPLES,
    };
    const char **sizes = option_repeated(given, "--size");
    for (size_t i = 0; sizes[i] != NULL; i++) {
        char *words[] = {"--size", (char *)sizes[i]};
        plan.spec.size = option_size(&(options){2, words, given->usage}, &chosen, 0, MAX_SIZE);
        plan.spec.direction = AESLAB_ENCRYPT;
        time_point(&plan, "encrypt");
        plan.spec.direction = AESLAB_DECRYPT;
        time_point(&plan, "decrypt");
    }
    plan.spec.job = KEY_SET_UP;
    plan.spec.direction = AESLAB_ENCRYPT;
    plan.spec.size = 1; /* so that `bytes` counts the keys */
    time_point(&plan, "key-setup");
    free((void *)sizes);
    return 0;
}

const command packets_command = {"packets",
                                 "time whole messages of each size, and the key set-up",
                                 "--size BYTES [--seconds S]\n    " BUILTIN_USAGE,
                                 "--mode gcm --size 64 --size 1420 --seconds 0.01",
                                 run,
                                 ENGINE_USAGE};
