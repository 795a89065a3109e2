#include "machine.h"

#include "fail.h"

#include <link.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { MAX_RANGES = 256, MAX_EVICTED_BYTES = 1 << 24 };

typedef struct {
    size_t next_object, first_object, end_object;
    size_t line_len, total_len;
    bool unordered_flush;
    size_t count;
    struct {
        uintptr_t start, end;
    } ranges[MAX_RANGES];
} eviction_plan;

/* On the heap, so that it is not itself evicted. */
static eviction_plan *plan;

static int count_object(struct dl_phdr_info *object, size_t size, void *count) {
    (void)object;
    (void)size;
    ++*(size_t *)count;
    return 0;
}

size_t loaded_objects(void) {
    size_t count = 0;
    dl_iterate_phdr(count_object, &count);
    return count;
}

static size_t read_only_segments(const struct dl_phdr_info *object) {
    size_t count = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        count += object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags == PF_R;
    }
    return count;
}

static int add_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    size_t index = plan->next_object++;
    if (index < plan->first_object || index >= plan->end_object) {
        return 0;
    }
    /* Some linkers, ARM's among them, put constants in the code's segment; then that goes too. */
    bool spare_code = read_only_segments(object) > 0;
    /* Where this program has two, the first holds only the dynamic loader's tables. */
    bool spare_first = index == 0 && read_only_segments(object) > 1;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (spare_code && (segment->p_flags & PF_X) != 0) ||
            (spare_first && segment->p_offset == 0)) {
            continue;
        }
        plan->total_len += segment->p_memsz;
        if (plan->count == MAX_RANGES || plan->total_len > MAX_EVICTED_BYTES) {
            refuse("the plug-in's static data is past the limit of 16 MiB for a cold cache");
        }
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        plan->ranges[plan->count].start = start - start % plan->line_len;
        plan->ranges[plan->count++].end = start + segment->p_memsz;
    }
    return 0;
}

static void inspect_cache(void) {
#if defined(__x86_64__)
    unsigned registers[4] = {0};
    __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]);
    plan->unordered_flush = (registers[1] & bit_CLFLUSHOPT) != 0;
    plan->line_len = 64;
#elif defined(__aarch64__)
    uint64_t cache_type;
    __asm__ volatile("mrs %0, ctr_el0" : "=r"(cache_type));
    plan->line_len = (size_t)4 << (cache_type >> 16 & 0xf);
#else
    refuse("a cold cache needs x86-64 or 64-bit ARM");
#endif
}

void eviction_choose(size_t objects_before) {
    bool has_library = loaded_objects() > objects_before;
    plan = allocate(sizeof *plan);
    plan->first_object = has_library ? objects_before : 0;
    plan->end_object = has_library ? loaded_objects() : 1;
    inspect_cache();
    dl_iterate_phdr(add_object, NULL);
}

void evict(void) {
    const eviction_plan *chosen = plan;
    for (size_t i = 0; i < chosen->count; i++) {
        uintptr_t end = chosen->ranges[i].end;
        for (uintptr_t line = chosen->ranges[i].start; line < end; line += chosen->line_len) {
#if defined(__x86_64__)
            if (chosen->unordered_flush) {
                __asm__ volatile("clflushopt (%0)" : : "r"(line));
            } else {
                __asm__ volatile("clflush (%0)" : : "r"(line));
            }
#elif defined(__aarch64__)
            __asm__ volatile("dc civac, %0" : : "r"(line));
#endif
        }
    }
}
