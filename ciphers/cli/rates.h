/* How fast this CPU runs the bare instructions, and the bounds that follow. */
#ifndef AESTOOL_RATES_H
#define AESTOOL_RATES_H

#include "aeslab.h"
#include "clocks.h"

typedef struct {
    unsigned lanes; /* blocks in one instruction */
    double latency_cycles;
    double instructions_per_cycle;
    double multiplies_per_cycle; /* carry-less; 0 if the CPU has none */
} instruction_rates;

/* False for a back end without AES instructions. */
bool measure_rates(const aeslab_backend *backend, core_clock *clock, instruction_rates *rates);

/* The fewest cycles a byte. `mode` may be "ghash" or "polyval". SIZE_MAX streams is "many". */
double bound_cycles_per_byte(const instruction_rates *rates, const char *mode,
                             aeslab_direction direction, size_t key_len, size_t streams);

void sort_ascending(double *values, size_t count);

#endif
