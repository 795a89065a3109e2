/* Which CPU each thread runs on. */
#ifndef TIMING_CPUS_H
#define TIMING_CPUS_H

#include <stdbool.h>
#include <stddef.h>

/* Fills cpus[0 .. threads - 1] from a list such as "0,2-3", or from the affinity mask (round and
 * round) if `list` is null. Returns null, or a sentence on what is wrong with the list. */
const char *choose_cpus(const char *list, size_t threads, int *cpus);

bool pin_this_thread(int cpu);

#endif
