/* Signals every process below this one, whatever its group or session. */
#ifndef PROBE_DESCENDANTS_H
#define PROBE_DESCENDANTS_H

#include <stddef.h>

/* Gives how many processes took the signal. Unless
 * `report` is -1, each is written there as "NAME\0", after "+" if it took the signal, else "-". */
size_t signal_descendants(int number, int report);

#endif
