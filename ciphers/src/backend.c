/* The table of back ends, and the choice among them. */
#include "backend.h"

static const architecture any = {"any", NULL};
static const architecture x86_64 = {"x86_64", "it needs an x86-64 system"};
static const architecture aarch64 = {"aarch64", "it needs a 64-bit ARM system"};

#if defined(__x86_64__)
#define ON_X86_64(...) __VA_ARGS__
#else
#define ON_X86_64(...) NULL, NULL, NULL
#endif
#if defined(__aarch64__)
#define ON_AARCH64(...) __VA_ARGS__
#else
#define ON_AARCH64(...) NULL, NULL, NULL
#endif

/* Slowest first. `aesni` comes in two encodings, since AVX saves register copies in GCM. */
static const aeslab_backend backends[] = {
    {"table", "table", &any, 1, 0, 0, &aeslab_table_serial, &aeslab_table_parallel,
     &aeslab_portable_hash},
    {"aesni", "hardware", &x86_64, 1, CPU_AESNI, CPU_PCLMUL,
     ON_X86_64(&aeslab_aesni_serial, &aeslab_aesni_parallel, &aeslab_aesni_hash)},
    {"aesni", "hardware", &x86_64, 1, CPU_AESNI | CPU_AVX, CPU_PCLMUL,
     ON_X86_64(&aeslab_aesni_serial, &aeslab_aesni_avx_parallel, &aeslab_aesni_avx_hash)},
    {"vaes256", "hardware", &x86_64, 2, CPU_AESNI | CPU_AVX2 | CPU_VAES, CPU_PCLMUL | CPU_VPCLMUL,
     ON_X86_64(&aeslab_aesni_serial, &aeslab_vaes256_parallel, &aeslab_vaes256_hash)},
    {"vaes512", "hardware", &x86_64, 4, CPU_AESNI | CPU_AVX2 | CPU_AVX512 | CPU_VAES,
     CPU_PCLMUL | CPU_VPCLMUL,
     ON_X86_64(&aeslab_aesni_serial, &aeslab_vaes512_parallel, &aeslab_vaes512_hash)},
    {"armv8", "hardware", &aarch64, 1, CPU_ARM_AES, CPU_ARM_PMULL,
     ON_AARCH64(&aeslab_armv8_serial, &aeslab_armv8_parallel, &aeslab_armv8_hash)},
};

/* The encoding that needs the least, or null. */
static const aeslab_backend *first_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        if (strcmp(name, backends[i].name) == 0) {
            return &backends[i];
        }
    }
    return NULL;
}

static const char *explain(unsigned lacking) {
    if (lacking & CPU_ARM_AES) {
        return "this CPU lacks the ARMv8 cryptography extension (as a Raspberry Pi 4 does)";
    }
    if (lacking & CPU_AESNI) {
        return "this CPU lacks AES-NI";
    }
    if (lacking & CPU_VAES) {
        return "this CPU lacks VAES, or the operating system does not save its registers";
    }
    if (lacking & CPU_AVX512) {
        return "this CPU lacks AVX-512, or the operating system does not save its registers";
    }
    return "this CPU lacks AVX2";
}

const aeslab_backend *aeslab_backend_row(size_t index) {
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        if (first_named(backends[i].name) == &backends[i] && index-- == 0) {
            return &backends[i];
        }
    }
    return NULL;
}

const char *aeslab_backend_list(size_t index) {
    const aeslab_backend *row = aeslab_backend_row(index);
    return row != NULL ? row->name : NULL;
}

const char *aeslab_backend_obstacle(const char *name) {
    const aeslab_backend *row;
    int status = aeslab_backend_find(name, &row);
    if (status != AESLAB_UNAVAILABLE_BACKEND) {
        return status == AESLAB_OK ? NULL : aeslab_strerror(status);
    }
    row = first_named(name);
    return row->serial == NULL ? row->architecture->obstacle
                               : explain(aeslab_cpu_lacks(row->needs));
}

int aeslab_backend_find(const char *name, const aeslab_backend **backend) {
    bool widest = name == NULL || strcmp(name, "auto") == 0;
    for (size_t i = COUNT_OF(backends); i-- > 0;) {
        const aeslab_backend *row = &backends[i];
        if ((widest || strcmp(name, row->name) == 0) && row->serial != NULL &&
            !aeslab_cpu_lacks(row->needs)) {
            *backend = row;
            return AESLAB_OK;
        }
    }
    return !widest && first_named(name) != NULL ? AESLAB_UNAVAILABLE_BACKEND
                                                : AESLAB_UNKNOWN_BACKEND;
}

const char *aeslab_backend_name(const aeslab_backend *backend) {
    return backend->name;
}

const hash_ops *aeslab_backend_hash(const aeslab_backend *backend) {
    return aeslab_cpu_lacks(backend->hash_needs) ? &aeslab_portable_hash : backend->hash;
}
