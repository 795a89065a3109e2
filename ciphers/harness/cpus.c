#include "machine.h"

#include "fail.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>

/* Gives -1 if there is no number. */
static long read_cpu(char **text) {
    return isdigit((unsigned char)**text) ? strtol(*text, text, 10) : -1;
}

static void from_list(char *list, const cpu_set_t *allowed, size_t threads, int *cpus) {
    size_t count = 0;
    do {
        long first = read_cpu(&list);
        long last = first;
        if (*list == '-') {
            list++;
            last = read_cpu(&list);
        }
        if (first < 0 || last < first || (*list != ',' && *list != '\0')) {
            refuse("--cpus must be a list such as 0,2-3");
        }
        for (long cpu = first; cpu <= last; cpu++, count++) {
            if (cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, allowed)) {
                refuse("--cpus names a CPU outside this process's affinity mask");
            }
            if (count < threads) {
                cpus[count] = (int)cpu;
            }
        }
    } while (*list++ == ',');
    if (count < threads) {
        refuse("--cpus names fewer CPUs than there are threads");
    }
}

/* The scheduler's choice is likely to be an idle CPU. But it cannot see another virtual machine on
 * the core's other hyper-thread, which slows work up to twofold, for seconds on end. */
static int least_shared_cpu(const cpu_set_t *allowed) {
    enum { MOST_OTHERS = 3 };
    const double clearly_wider = 1.1;
    const int first = sched_getcpu();
    int chosen = first;
    double widest = first < 0 || CPU_COUNT(allowed) < 2 ? 0 : issue_width(calibrate_hertz());
    for (int step = 1, tried = 0; widest > 0 && step < CPU_SETSIZE && tried < MOST_OTHERS; step++) {
        int cpu = (first + step) % CPU_SETSIZE;
        if (CPU_ISSET(cpu, allowed) && pin_thread(pthread_self(), cpu)) {
            double width = issue_width(calibrate_hertz());
            if (width > clearly_wider * widest) {
                widest = width;
                chosen = cpu;
            }
            tried++;
        }
    }
    sched_setaffinity(0, sizeof *allowed, allowed);
    return chosen;
}

void choose_cpus(const char *list, size_t threads, int *cpus) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        refuse("cannot read the affinity mask");
    }
    if (list != NULL) {
        from_list((char *)list, &allowed, threads, cpus);
        return;
    }
    int cpu = threads == 1 ? least_shared_cpu(&allowed) : 0;
    for (size_t count = 0; count < threads; cpu = (cpu + 1) % CPU_SETSIZE) {
        if (cpu >= 0 && CPU_ISSET(cpu, &allowed)) {
            cpus[count++] = cpu;
        }
    }
}

bool pin_thread(pthread_t thread, int cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return pthread_setaffinity_np(thread, sizeof only, &only) == 0;
}

void pin_to_current_cpu(void) {
    int cpu = sched_getcpu();
    if (cpu >= 0) {
        pin_thread(pthread_self(), cpu);
    }
}
