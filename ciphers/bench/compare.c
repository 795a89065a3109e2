/* aeslab beside other libraries on one core: Debian's three, and each LIBRARY, which is a file.
 * usage: compare [BACKEND [LIBRARY...]] */
#include "backend.h"
#include "duel.h"
#include "fail.h"

#include <stdio.h>

enum { LONG = 16384, SHORT = 1024, MAX_PEERS = 16 };

typedef struct {
    const char *label;
    contest contest;
    double target;       /* of our throughput over a peer's */
    const char *backend; /* if not null, this one, and against the system's OpenSSL alone */
} row;

#define AES_256(mode, way, len, count)                                                             \
    {                                                                                              \
        mode, 32, {                                                                                \
            .direction = (way), .size = (len), .streams = (count), .whole_messages = true          \
        }                                                                                          \
    }

static const row rows[] = {
    {"CBC encrypt, 16 KiB", AES_256("cbc", AESLAB_ENCRYPT, LONG, 1), 0.98, NULL},
    {"CBC decrypt, 16 KiB", AES_256("cbc", AESLAB_DECRYPT, LONG, 1), 0.97, NULL},
    {"CTR, 16 KiB", AES_256("ctr", AESLAB_ENCRYPT, LONG, 1), 0.97, NULL},
    {"CBC decrypt, 1 KiB", AES_256("cbc", AESLAB_DECRYPT, SHORT, 1), 1.1, NULL},
    {"CTR, 1 KiB", AES_256("ctr", AESLAB_ENCRYPT, SHORT, 1), 1.1, NULL},
    {"CBC encrypt, 16 x 16 KiB", AES_256("cbc", AESLAB_ENCRYPT, LONG, 16), 1.6, NULL},
    {"GCM-SIV, 16 KiB", AES_256("gcm-siv", AESLAB_ENCRYPT, LONG, 1), 1.25, NULL},
    {"table CBC encrypt, 16 KiB", AES_256("cbc", AESLAB_ENCRYPT, LONG, 1), 0.95, "table"},
    {"table CBC decrypt, 16 KiB", AES_256("cbc", AESLAB_DECRYPT, LONG, 1), 0.9, "table"},
    {"aesni CBC encrypt, 16 KiB", AES_256("cbc", AESLAB_ENCRYPT, LONG, 1), 0.98, "aesni"},
    {"aesni CBC decrypt, 16 KiB", AES_256("cbc", AESLAB_DECRYPT, LONG, 1), 0.98, "aesni"},
};

static const size_t packet_sizes[] = {64, 576, 1420, LONG};

typedef struct {
    peer all[MAX_PEERS];
    size_t count;
} field;

static double target_against(const row *work, unsigned lanes, const peer *rival) {
    if (work->backend != NULL || work->contest.spec.job == PACKETS) {
        return work->target;
    }
    if (lanes == 1) {
        return 0.95;
    }
    return lanes == 4 && rival->engine == peers[IPSEC_MB].engine ? 1.0 : work->target;
}

static void print_bound(const contest *work, const aeslab_backend *backend) {
    instruction_rates rates;
    if (measure_rates(backend, &rates)) {
        printf(" %6.3f",
               bound_cycles_per_byte(&rates, aeslab_mode_named(work->mode), work->spec.direction,
                                     work->key_len, work->spec.streams));
    } else {
        printf(" %6s", "-");
    }
}

static void compare(const row *work, const aeslab_backend *backend, const field *rivals) {
    outcome closest = {0};
    size_t fastest = 0;
    bool met = true;
    printf("%-26s", work->label);
    for (size_t i = 0; i < rivals->count; i++) {
        peer rival = rivals->all[i];
        if (strcmp(backend->role, "table") == 0 && rival.engine == peers[OPENSSL].engine) {
            rival.engine = &openssl_table_engine;
        }
        outcome result = {0};
        if (work->backend == NULL || rival.file == peers[OPENSSL].file) {
            result = duel(&work->contest, backend, &rival);
        }
        if (result.ratio == 0) {
            printf(" %5s", "-");
            continue;
        }
        printf(" %5.2f", result.ratio);
        met &= result.ratio >= target_against(work, backend->lanes, &rival);
        if (closest.ratio == 0 || result.ratio < closest.ratio) {
            closest = result;
            fastest = i;
        }
    }
    if (closest.ratio == 0) {
        puts("  no peer");
        return;
    }
    printf("  %c %.3f (%.3f-%.3f) %7.3f", (int)('A' + fastest), closest.ratio, closest.low,
           closest.high, closest.cycles_per_byte);
    print_bound(&work->contest, backend);
    printf(" %6.2f  %s\n", target_against(work, backend->lanes, &rivals->all[fastest]),
           met ? "met" : "missed");
}

static void compare_packets(const aeslab_backend *backend, const field *rivals, size_t key_len) {
    for (size_t i = 0; i < 2 * COUNT_OF(packet_sizes); i++) {
        char label[64];
        work_spec spec = {.job = PACKETS, .size = packet_sizes[i / 2], .streams = 1};
        spec.direction = i % 2 == 0 ? AESLAB_ENCRYPT : AESLAB_DECRYPT;
        snprintf(label, sizeof label, "AES-%zu-GCM %s, %zu B", 8 * key_len,
                 i % 2 == 0 ? "seal" : "open", spec.size);
        compare(&(row){label, {"gcm", key_len, spec}, 1.0, NULL}, backend, rivals);
    }
}

static void enter(field *rivals, const char *file, const char *package) {
    identity found = identify(file);
    if (found.engine == NULL && package == NULL) {
        refuse("%s is not a library that an engine can load", file);
    }
    if (found.engine == NULL) {
        printf("  left out: %s; install %s\n", file, package);
        return;
    }
    if (rivals->count == MAX_PEERS) {
        refuse("the limit is %d libraries", MAX_PEERS);
    }
    printf("  %c: %s\n", (int)('A' + rivals->count), found.version);
    rivals->all[rivals->count++] = (peer){file, package, file, found.engine};
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "auto";
    const aeslab_backend *backend;
    if (aeslab_backend_find(name, &backend) != AESLAB_OK) {
        refuse("cannot use back end '%s': %s", name, aeslab_backend_obstacle(name));
    }
    pin_to_current_cpu();
    printf(
        "Our speed over each peer's, on one core, with back end %s; peers use no wider vectors.\n"
        "Medians of %d interleaved pairs; outputs were checked equal. Cycles are %s.\n"
        "GCM is whole messages, with a new nonce and %d bytes of associated data.\n"
        "The rest is AES-256, in place.\n",
        aeslab_backend_name(backend), DUEL_PAIRS, core_clock_source(), PACKET_AAD);
    field rivals = {0};
    for (size_t i = OPENSSL; i < PEERS; i++) {
        enter(&rivals, peers[i].file, peers[i].package);
    }
    for (int i = 2; i < argc; i++) {
        enter(&rivals, argv[i], NULL);
    }
    printf("\n%-26s", "work");
    for (size_t i = 0; i < rivals.count; i++) {
        printf(" %5c", (int)('A' + i));
    }
    puts("  the fastest (95%)     our c/B  bound target");
    compare_packets(backend, &rivals, 16);
    compare_packets(backend, &rivals, 32);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const aeslab_backend *used = backend;
        if (rows[i].backend == NULL || aeslab_backend_find(rows[i].backend, &used) == AESLAB_OK) {
            compare(&rows[i], used, &rivals);
        }
    }
    return 0;
}
