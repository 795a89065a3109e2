#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cpus.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>

static bool read_number(const char **text, long *number) {
    if (!isdigit((unsigned char)**text)) {
        return false;
    }
    char *end;
    *number = strtol(*text, &end, 10);
    *text = end;
    return true;
}

static bool read_range(const char **text, long *first, long *last) {
    if (!read_number(text, first)) {
        return false;
    }
    *last = *first;
    if (**text != '-') {
        return true;
    }
    ++*text;
    return read_number(text, last) && *last >= *first;
}

static const char *from_list(const char *list, const cpu_set_t *allowed, size_t threads,
                             int *cpus) {
    size_t count = 0;
    do {
        long first;
        long last;
        if (!read_range(&list, &first, &last) || (*list != ',' && *list != '\0')) {
            return "--cpus must be a list such as 0,2-3";
        }
        for (long cpu = first; cpu <= last; cpu++, count++) {
            if (cpu >= CPU_SETSIZE || !CPU_ISSET(cpu, allowed)) {
                return "--cpus names a CPU outside this process's affinity mask";
            }
            if (count < threads) {
                cpus[count] = (int)cpu;
            }
        }
    } while (*list++ == ',');
    return count < threads ? "--cpus names fewer CPUs than there are threads" : NULL;
}

const char *choose_cpus(const char *list, size_t threads, int *cpus) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return "cannot read the affinity mask";
    }
    if (list != NULL) {
        return from_list(list, &allowed, threads, cpus);
    }
    /* A lone thread stays where the scheduler put it, which is likely to be an idle CPU. */
    int cpu = threads == 1 ? sched_getcpu() : 0;
    for (size_t count = 0; count < threads; cpu = (cpu + 1) % CPU_SETSIZE) {
        if (cpu >= 0 && CPU_ISSET(cpu, &allowed)) {
            cpus[count++] = cpu;
        }
    }
    return NULL;
}

bool pin_this_thread(int cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}
