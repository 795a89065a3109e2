#include "clocks.h"
#include "commands.h"
#include "fail.h"
#include "workload.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* Single-stepping takes microseconds for each instruction. */
enum { MAX_COUNTED_BYTES = 1 << 20 };

/* Interrupts add to a hardware count now and then, so the least of several is taken. */
static uint64_t count_with_pmu(int counter, workload *work, uint64_t calls) {
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < 15; attempt++) {
        uint64_t before = pmu_read(counter);
        workload_run(work, calls);
        uint64_t count = pmu_read(counter) - before;
        least = count < least ? count : least;
    }
    return least;
}

/* x86 traps after each repetition of a `rep` instruction, which is still one instruction. */
static bool has_moved(pid_t child, uint64_t *address) {
#if defined(__x86_64__)
    struct user_regs_struct registers = {0};
    struct iovec place = {&registers, sizeof registers};
    uint64_t previous = *address;
    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &place);
    *address = registers.rip;
    return *address != previous;
#else
    (void)child;
    ++*address;
    return true;
#endif
}

/* The signal that stopped the child, or 0 if it has ended. */
static int await_stop(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* Steps a child from one SIGSTOP to the next. Gives 0 if that is not possible. */
static uint64_t count_by_stepping(workload *work, uint64_t calls) {
    pid_t child = fork();
    if (child == 0) {
        pid_t self = getpid();
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) {
            kill(self, SIGSTOP);
            workload_run(work, calls);
            kill(self, SIGSTOP);
        }
        _exit(0);
    }
    if (child < 0 || await_stop(child) == 0) {
        return 0;
    }
    ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
    uint64_t count = 0;
    uint64_t address = 0;
    int stop = SIGTRAP;
    while (stop != 0 && stop != SIGSTOP && ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0) {
        stop = await_stop(child);
        count += stop == SIGTRAP && has_moved(child, &address);
    }
    if (stop != 0) {
        kill(child, SIGKILL);
        await_stop(child);
    }
    return stop == SIGSTOP ? count : 0;
}

static int run(const options *given) {
    work_spec spec = option_work(given);
    if ((uint64_t)spec.size * spec.streams > MAX_COUNTED_BYTES) {
        refuse("--size times --streams is past the limit of %d bytes", MAX_COUNTED_BYTES);
    }
    workload *work = workload_create(&spec);
    workload_run(work, 1); /* resolves lazily bound symbols */
    /* A run of no calls holds everything that is not the call. */
    int counter = pmu_open(PMU_INSTRUCTIONS);
    uint64_t counts[2];
    for (uint64_t calls = 0; calls < 2; calls++) {
        counts[calls] =
            counter >= 0 ? count_with_pmu(counter, work, calls) : count_by_stepping(work, calls);
    }
    workload_destroy(work);
    if (counts[0] == 0 || counts[1] <= counts[0]) {
        fail(EXIT_INCONCLUSIVE, "cannot count instructions: there is no PMU, and ptrace cannot "
                                "single-step here (an emulator, or a sandbox that forbids it)");
    }
    printf(WORK_COLUMNS ",instructions,method\n%s,%" PRIu64 ",%s\n", work_values(&spec, 1),
           counts[1] - counts[0], counter >= 0 ? "pmu" : "single-step");
    return 0;
}

const command count_command = {"count", "count the instructions of one call", WORK_USAGE,
                               "--mode ctr --key-bits 128 --size 1024", run};
