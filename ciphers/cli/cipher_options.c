#include "cipher_options.h"

#include "backend.h"
#include "fail.h"
#include "measure.h"

#include <stdio.h>

static const char *const schedule_names[] = {"outside", "inside", "on-the-fly", NULL};

bool is_cipher_mode(const mode_info *mode) {
    return !mode->hash_only;
}

bool is_bare_hash(const mode_info *mode) {
    return mode->hash_only;
}

static bool runs_on_the_fly(const mode_info *mode) {
    return mode->on_the_fly != NULL;
}

joined mode_names(mode_filter *wanted, const char *separator, const char *last) {
    const char *names[MAX_NAMES] = {NULL};
    for (size_t i = 0, count = 0; aeslab_modes[i] != NULL; i++) {
        if (wanted(aeslab_modes[i])) {
            names[count++] = aeslab_modes[i]->name;
        }
    }
    return join(names, separator, last);
}

const aeslab_backend *option_backend(const options *given) {
    const char *name = option_text(given, "--backend");
    const aeslab_backend *backend;
    int status = aeslab_backend_find(name, &backend);
    if (status == AESLAB_UNKNOWN_BACKEND) {
        const char *names[MAX_NAMES] = {NULL};
        for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
            names[i] = aeslab_backend_list(i);
        }
        refuse("cannot use back end '%.40s': %s (use %s)", name, aeslab_strerror(status),
               join(names, ", ", " or ").text);
    }
    if (status != AESLAB_OK) {
        refuse("cannot use back end '%.40s': %s", name, aeslab_backend_obstacle(name));
    }
    return backend;
}

const mode_info *option_mode(const options *given) {
    const char *names[MAX_NAMES] = {NULL};
    bool takes_hashes = strstr(given->usage, "{hashes}") != NULL;
    for (size_t i = 0; aeslab_modes[i] != NULL && (takes_hashes || !aeslab_modes[i]->hash_only);
         i++) {
        names[i] = aeslab_modes[i]->name;
    }
    option_required(given, "--mode");
    return aeslab_modes[option_choice(given, "--mode", names)];
}

const engine *option_engine(const options *given) {
    const char *names[MAX_NAMES] = {NULL};
    for (size_t i = 0; engines[i] != NULL; i++) {
        names[i] = engines[i]->name;
    }
    return engines[option_choice(given, "--engine", names)];
}

static cipher_request builtin_request(const options *given, uint8_t *key) {
    static const char *const key_bits[] = {"256", "192", "128", NULL};
    cipher_request request = {.mode = option_mode(given)};
    request.backend = option_backend(given);
    request.key_len = key != NULL ? option_key(given, request.mode, key)
                                  : 32 - 8 * option_choice(given, "--key-bits", key_bits);
    if (!takes_key(request.mode, request.key_len)) {
        refuse("%s has no %zu-bit keys", request.mode->name, 8 * request.key_len);
    }
    request.rounds = (unsigned)option_number(given, "--rounds", 0, 1, full_rounds(request.key_len));
    return request;
}

static cipher_request other_request(const engine *source, const options *given) {
    const char *usage = source->usage;
    cipher_request request = {0};
    request.library = usage_has(usage, "--library") ? option_required(given, "--library") : NULL;
    request.name = usage_has(usage, "--cipher") ? option_required(given, "--cipher") : NULL;
    request.key_len = option_number(given, "--key-bytes", 16, 1, ENGINE_MAX_KEY);
    request.iv_len = option_number(given, "--iv-bytes", 0, 0, ENGINE_MAX_IV);
    request.block_len = option_number(given, "--block-bytes", 1, 1, 64);
    request.tag_len = option_number(given, "--tag-bytes", 0, 0, ENGINE_MAX_TAG);
    request.block_mode = option_text(given, "--block-mode");
    request.rounds = (unsigned)option_number(given, "--block-rounds", 0, 1, UINT16_MAX);
    request.words = usage_has(usage, "--word") ? option_repeated(given, "--word") : NULL;
    return request;
}

/* Ignoring one, such as --rounds, would measure something other than what was asked for. */
static void refuse_foreign_options(const engine *source, const options *given) {
    static const char *const names[] = {
        "--mode",      "--backend",    "--key-bits",    "--rounds",   "--library",
        "--cipher",    "--word",       "--key-bytes",   "--iv-bytes", "--block-bytes",
        "--tag-bytes", "--block-mode", "--block-rounds"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!usage_has(source->usage, names[i]) && option_appears(given, names[i])) {
            refuse("the %s engine takes no %s", source->name, names[i]);
        }
    }
}

cipher option_cipher(const options *given, uint8_t *key) {
    const engine *source = option_engine(given);
    bool is_builtin = source == &builtin_engine;
    refuse_foreign_options(source, given);
    cipher_request request =
        is_builtin ? builtin_request(given, key) : other_request(source, given);
    cipher chosen;
    if (!load_cipher(source, &request, &chosen)) {
        fail(EXIT_INCONCLUSIVE, "this %s has no cipher '%.80s'", source->name, request.name);
    }
    if (key != NULL && !is_builtin && option_key(given, NULL, key) != chosen.key_len) {
        refuse("the key must be %zu bytes for this cipher", chosen.key_len);
    }
    return chosen;
}

size_t option_size(const options *given, const cipher *chosen, size_t fallback, size_t most) {
    size_t size = option_number(given, "--size", fallback, 1, most);
    bool may_end_within = chosen->partial_from > 0 && size >= chosen->partial_from;
    if (size % chosen->block_len != 0 && !may_end_within) {
        refuse("--size must be a multiple of %zu for %s, not %zu", chosen->block_len,
               chosen->mode[0] != '\0' ? chosen->mode : "this cipher", size);
    }
    if (chosen->max_len > 0 && size > chosen->max_len) {
        refuse("--size must be at most %zu for this cipher, not %zu", chosen->max_len, size);
    }
    return size;
}

double option_seconds(const options *given) {
    const char *text = option_text(given, "--seconds");
    if (text == NULL) {
        return 1;
    }
    char *end;
    double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds >= SAMPLER_MIN_SECONDS && seconds <= SAMPLER_MAX_SECONDS)) {
        refuse("--seconds must be a number from %g to %g, not '%.40s'", SAMPLER_MIN_SECONDS,
               SAMPLER_MAX_SECONDS, text);
    }
    return seconds;
}

static void check_on_the_fly(const options *given, const work_spec *spec) {
    if (spec->cipher->on_the_fly[AESLAB_ENCRYPT] == NULL || spec->streams > 1) {
        refuse("on-the-fly key expansion is for one stream of %s%s",
               mode_names(runs_on_the_fly, ", ", " or ").text,
               option_engine(given) == &builtin_engine ? "" : " on the builtin engine");
    }
    if (spec->cipher->on_the_fly[spec->direction] == NULL) {
        refuse("on-the-fly key expansion cannot decrypt, which needs the last round key first");
    }
}

work_spec option_work(const options *given, const cipher *chosen) {
    work_spec spec = {
        .cipher = chosen,
        .direction = option_given(given, "--decrypt") ? AESLAB_DECRYPT : AESLAB_ENCRYPT,
        .size = option_size(given, chosen, DEFAULT_SIZE, MAX_SIZE),
        .streams = option_number(given, "--streams", 1, 1, MAX_WORK_STREAMS),
        .schedule = (key_schedule)option_choice(given, "--key-schedule", schedule_names),
        .misalign = option_number(given, "--misalign", 0, 0, CACHE_LINE - 1),
        .whole_messages = option_given(given, "--messages"),
        .restart = option_given(given, "--restart"),
        .job = option_given(given, "--packets") ? PACKETS : PLAIN_LOOP,
    };
    if (spec.job == PACKETS &&
        (spec.streams > 1 || spec.schedule != SCHEDULE_OUTSIDE || spec.restart)) {
        refuse("--packets is for one stream, whose key is set once");
    }
    if (spec.schedule == SCHEDULE_ON_THE_FLY) {
        check_on_the_fly(given, &spec);
    }
    return spec;
}

joined work_values(const work_spec *spec, size_t threads) {
    joined values;
    snprintf(values.text, sizeof values.text, "%s,%s,%s,%zu,%zu,%zu,%zu,%s,%zu",
             spec->cipher->implementation, spec->cipher->mode,
             spec->direction == AESLAB_ENCRYPT ? "encrypt" : "decrypt", spec->cipher->key_len * 8,
             spec->size, spec->streams, threads, schedule_names[spec->schedule], spec->misalign);
    return values;
}
