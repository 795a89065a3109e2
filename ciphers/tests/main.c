/* Runs every C test on each back end.
 * usage: tests VECTOR_FOLDER RANDOM_CASES [BACKEND...] */
#include "harness.h"
#include "peers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *vectors; /* null if they are absent */
    size_t cases;
    char **chosen; /* ends with null; empty for all */
    size_t tested;
} plan;

static bool is_chosen(const plan *run, const char *name) {
    for (char **chosen = run->chosen; *chosen != NULL; chosen++) {
        if (strcmp(*chosen, name) == 0) {
            return true;
        }
    }
    return run->chosen[0] == NULL;
}

static void test_backend(plan *run, const aeslab_backend *backend) {
    if (!is_chosen(run, backend->name)) {
        return;
    }
    printf("%s:", backend->name);
    fflush(stdout);
    srandom(1);
    describe("the back end's row");
    EXPECT(backend->lanes == backend->parallel->lanes);
    test_errors(backend);
    test_features(backend, run->cases);
    test_against_peers(backend, run->cases);
    test_gcm_lengths(backend, run->cases);
    if (run->vectors != NULL) {
        test_vectors(backend, run->vectors);
    }
    puts(" ok");
    run->tested++;
}

/* What dispatch would pick on CPUs that have less than this one. */
static void test_fallbacks(plan *run, const aeslab_backend *best) {
    if (best->hash == &aeslab_portable_hash) {
        return;
    }
    aeslab_backend variant = *best;
    variant.name = "without-clmul";
    variant.hash_needs = CPU_PCLMUL | CPU_ARM_PMULL; /* no CPU has both */
    test_backend(run, &variant);
#if defined(__x86_64__)
    variant = *best;
    variant.name = "aesni-sse";
    variant.lanes = 1;
    variant.hash_needs = CPU_PCLMUL;
    variant.parallel = &aeslab_aesni_parallel;
    variant.hash = &aeslab_aesni_hash;
    test_backend(run, &variant);
#endif
}

static void report_missing(plan *run) {
    if (access(run->vectors, R_OK) != 0) {
        skip("the NIST vectors, as %s is absent", run->vectors);
        run->vectors = NULL;
    }
    for (size_t i = OPENSSL; i <= GCRYPT; i++) {
        /* A cross build has no peers. It is compared with `table`, which the native run checks. */
        if (!is_installed(&peers[i]) && getenv("AESLAB_CROSS_BUILD") == NULL) {
            skip("the comparison with %s; install %s", peers[i].name, peers[i].package);
        }
    }
}

int main(int argc, char **argv) {
    EXPECT(argc >= 3);
    plan run = {argv[1], strtoul(argv[2], NULL, 10), argv + 3, 0};
    const aeslab_backend *backend;
    report_missing(&run);
    for (size_t i = 0; aeslab_backend_list(i) != NULL; i++) {
        const char *name = aeslab_backend_list(i);
        if (aeslab_backend_find(name, &backend) == AESLAB_OK) {
            test_backend(&run, backend);
        } else if (is_chosen(&run, name)) {
            printf("%s: not run, %s\n", name, aeslab_backend_obstacle(name));
        }
    }
    EXPECT_OK(aeslab_backend_find("auto", &backend));
    test_fallbacks(&run, backend);
    test_backend(&run, &standin_backend);
    describe("the back ends that were asked for by name");
    EXPECT(run.tested >= (size_t)argc - 3);
    return 0;
}
