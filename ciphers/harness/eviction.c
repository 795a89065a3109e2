#include "machine.h"

#include "fail.h"

#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { MAX_RANGES = 4096, MAX_EVICTED_BYTES = 1 << 24 };
/* Flushing more than this would leave time for too few samples. */
enum { SMALL_BYTES = 1 << 17, REHEARSAL_SECONDS = 2 };

typedef struct {
    size_t count;
    struct {
        uintptr_t start, end;
    } ranges[MAX_RANGES];
} range_list;

typedef struct {
    size_t next_object, first_object, end_object;
    size_t line_len, page_len;
    bool unordered_flush;
    range_list chosen;
    range_list *touched; /* shared with the rehearsal */
} eviction_plan;

/* On the heap, so that it is not itself evicted. */
static eviction_plan *plan;

static void add_range(range_list *list, uintptr_t start, uintptr_t end) {
    if (list->count == MAX_RANGES) {
        refuse("the cipher's static data is in too many pieces for a cold cache");
    }
    list->ranges[list->count].start = start;
    list->ranges[list->count++].end = end;
}

static size_t total_len(const range_list *list) {
    size_t len = 0;
    for (size_t i = 0; i < list->count; i++) {
        len += list->ranges[i].end - list->ranges[i].start;
    }
    return len;
}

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
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        add_range(&plan->chosen, start - start % plan->line_len, start + segment->p_memsz);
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

static bool protect(uintptr_t start, uintptr_t end, int access) {
    start -= start % plan->page_len;
    return syscall(SYS_mprotect, start, end - start, access) == 0;
}

static void note_touch(int number, siginfo_t *fault, void *context) {
    (void)number;
    (void)context;
    uintptr_t page = (uintptr_t)fault->si_addr / plan->page_len * plan->page_len;
    if (plan->touched->count == MAX_RANGES ||
        !protect(page, page + 1, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        _exit(1);
    }
    add_range(plan->touched, page, page + plan->page_len);
}

/* If the rehearsal fails, all stays chosen. */
static void keep_touched_pages(void (*work)(void *), void *argument) {
    plan->touched =
        mmap(NULL, sizeof(range_list), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = plan->touched != MAP_FAILED ? fork() : -1;
    if (child == 0) {
        alarm(REHEARSAL_SECONDS);
        work(argument); /* One-time initialisation touches pages that no later call does. */
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_touch, .sa_flags = SA_SIGINFO},
                  NULL);
        for (size_t i = 0; i < plan->chosen.count; i++) {
            protect(plan->chosen.ranges[i].start, plan->chosen.ranges[i].end, PROT_NONE);
        }
        work(argument);
        _exit(0);
    }
    int status;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0) {
        plan->chosen = *plan->touched;
    }
}

void eviction_choose(size_t objects_before, void (*work)(void *), void *argument) {
    bool has_library = loaded_objects() > objects_before;
    plan = allocate(sizeof *plan);
    plan->first_object = has_library ? objects_before : 0;
    plan->end_object = has_library ? loaded_objects() : 1;
    plan->page_len = (size_t)sysconf(_SC_PAGESIZE);
    inspect_cache();
    dl_iterate_phdr(add_object, NULL);
    if (has_library && total_len(&plan->chosen) > SMALL_BYTES) {
        keep_touched_pages(work, argument);
    }
    if (total_len(&plan->chosen) > MAX_EVICTED_BYTES) {
        refuse("the plug-in's static data is past the limit of 16 MiB for a cold cache");
    }
}

void evict(void) {
    const eviction_plan *own = plan;
    for (size_t i = 0; i < own->chosen.count; i++) {
        uintptr_t end = own->chosen.ranges[i].end;
        for (uintptr_t line = own->chosen.ranges[i].start; line < end; line += own->line_len) {
#if defined(__x86_64__)
            if (own->unordered_flush) {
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
