#include "cpu_time.h"

#include "timing/clocks.h"

static _Thread_local double child_seconds;

void charge_child(const struct rusage *usage) {
    child_seconds += (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec);
    child_seconds += (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e-6;
}

double thread_and_child_cpu_seconds(void) {
    return thread_cpu_seconds() + child_seconds;
}
