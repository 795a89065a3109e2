/* CPU time that includes the commands which a thread has run. */
#ifndef CIPHERHOST_CPU_TIME_H
#define CIPHERHOST_CPU_TIME_H

#include <sys/resource.h>

void charge_child(const struct rusage *usage);

/* module.mk makes the sampler call this in place of thread_cpu_seconds(). */
double thread_and_child_cpu_seconds(void);

#endif
