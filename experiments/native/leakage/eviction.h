/* Makes a cipher's static data cold, by flushing it from every level of cache. */
#ifndef LEAKAGE_EVICTION_H
#define LEAKAGE_EVICTION_H

#include <stddef.h>

/* This program and its shared libraries, so far. */
size_t loaded_objects(void);

/* Chooses the data of objects `first` to `end` - 1, in order of loading; 0 is this program. */
void eviction_choose(size_t first, size_t end);

/* Follow it with settle_memory(). */
void evict(void);

#endif
