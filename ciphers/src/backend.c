/* The list of back ends, and the choice among them. */
#include "backend.h"

static const char *const names[] = {"table", "aesni", "vaes256", "vaes512", "armv8"};

/* Slowest first. `aesni` comes in two encodings, since AVX saves register copies in GCM. */
static const aeslab_backend built[] = {
    {"table", 0, 0, &aeslab_table_serial, &aeslab_table_parallel, &aeslab_portable_hash},
#if defined(__x86_64__)
    {"aesni", CPU_AESNI, CPU_PCLMUL, &aeslab_aesni_serial, &aeslab_aesni_parallel,
     &aeslab_aesni_hash},
    {"aesni", CPU_AESNI | CPU_AVX, CPU_PCLMUL, &aeslab_aesni_serial, &aeslab_aesni_avx_parallel,
     &aeslab_aesni_avx_hash},
    {"vaes256", CPU_AESNI | CPU_AVX2 | CPU_VAES, CPU_PCLMUL | CPU_VPCLMUL, &aeslab_aesni_serial,
     &aeslab_vaes256_parallel, &aeslab_vaes256_hash},
    {"vaes512", CPU_AESNI | CPU_AVX2 | CPU_AVX512 | CPU_VAES, CPU_PCLMUL | CPU_VPCLMUL,
     &aeslab_aesni_serial, &aeslab_vaes512_parallel, &aeslab_vaes512_hash},
#elif defined(__aarch64__)
    {"armv8", CPU_ARM_AES, CPU_ARM_PMULL, &aeslab_armv8_serial, &aeslab_armv8_parallel,
     &aeslab_armv8_hash},
#endif
};

static bool is_known(const char *name) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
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

const char *aeslab_backend_list(size_t index) {
    return index < COUNT_OF(names) ? names[index] : NULL;
}

const char *aeslab_backend_obstacle(const char *name) {
    const aeslab_backend *backend;
    int status = aeslab_backend_find(name, &backend);
    if (status != AESLAB_UNAVAILABLE_BACKEND) {
        return status == AESLAB_OK ? NULL : aeslab_strerror(status);
    }
    for (size_t i = 0; i < COUNT_OF(built); i++) {
        if (strcmp(name, built[i].name) == 0) {
            return explain(aeslab_cpu_lacks(built[i].needs));
        }
    }
    return strcmp(name, "armv8") == 0 ? "it needs a 64-bit ARM system"
                                      : "it needs an x86-64 system";
}

int aeslab_backend_find(const char *name, const aeslab_backend **backend) {
    bool any = name == NULL || strcmp(name, "auto") == 0;
    for (size_t i = COUNT_OF(built); i-- > 0;) {
        if ((any || strcmp(name, built[i].name) == 0) && !aeslab_cpu_lacks(built[i].needs)) {
            *backend = &built[i];
            return AESLAB_OK;
        }
    }
    return any || is_known(name) ? AESLAB_UNAVAILABLE_BACKEND : AESLAB_UNKNOWN_BACKEND;
}

const char *aeslab_backend_name(const aeslab_backend *backend) {
    return backend->name;
}

const hash_ops *aeslab_backend_hash(const aeslab_backend *backend) {
    return aeslab_cpu_lacks(backend->hash_needs) ? &aeslab_portable_hash : backend->hash;
}
