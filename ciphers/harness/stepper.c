#include "measure.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#define PROGRAM_COUNTER rip

enum { MAP_0F38 = 2, MAP_0F3A = 3 };

/* The opcode if the instruction is in that map, in its legacy, VEX or EVEX form; else -1. */
static int opcode_in(int map, const uint8_t *code) {
    if (code[0] == 0xc4) {
        return (code[1] & 0x1f) == map ? code[3] : -1;
    }
    if (code[0] == 0x62) {
        return (code[1] & 0x07) == map ? code[4] : -1;
    }
    if (code[0] != 0x66) {
        return -1;
    }
    code += (code[1] & 0xf0) == 0x40 ? 2 : 1; /* REX */
    return code[0] == 0x0f && code[1] == (map == MAP_0F38 ? 0x38 : 0x3a) ? code[2] : -1;
}

static instruction_kind classify(const uint8_t *code) {
    int opcode = opcode_in(MAP_0F38, code);
    if (opcode >= 0xdc && opcode <= 0xdf) { /* AESENC to AESDECLAST */
        return AES_ROUND;
    }
    if (opcode_in(MAP_0F3A, code) == 0x44) { /* PCLMULQDQ */
        return CARRYLESS_MULTIPLY;
    }
    return opcode == 0 ? BYTE_SHUFFLE : OTHER; /* PSHUFB */
}
#elif defined(__aarch64__)
#define PROGRAM_COUNTER pc

static instruction_kind classify(const uint8_t *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    if ((word & 0xffffec00) == 0x4e284800) { /* AESE, AESD */
        return AES_ROUND;
    }
    if ((word & 0xbf20fc00) == 0x0e20e000) { /* PMULL, of bytes or of double words */
        return CARRYLESS_MULTIPLY;
    }
    return (word & 0xbfe08c00) == 0x0e000000 ? BYTE_SHUFFLE : OTHER; /* TBL, TBX */
}
#endif

/* x86 traps after each repetition of a `rep` instruction, which is still one. The child is a copy
 * of this process, so its code can be read here. */
static void count_instruction(pid_t child, const uint8_t **previous, step_counts *counts) {
#ifdef PROGRAM_COUNTER
    const uint8_t *code;
    struct user_regs_struct registers = {0};
    struct iovec place = {&registers, sizeof registers};
    ptrace(PTRACE_GETREGSET, child, (long)NT_PRSTATUS, &place);
    memcpy((void *)&code, &registers.PROGRAM_COUNTER, sizeof code);
    if (code != NULL && code == *previous) {
        return;
    }
    *previous = code;
    if (code != NULL) {
        counts->of_kind[classify(code)]++;
    }
#else
    (void)child;
    (void)previous;
#endif
    counts->total++;
}

/* The signal that stopped the child, or 0 if it has ended. */
static int await_stop(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static bool has_enough(const step_counts *counts, const step_counts *enough) {
    bool has_each = enough->of_kind[AES_ROUND] > 0;
    for (size_t kind = 0; kind < KINDS; kind++) {
        has_each &= counts->of_kind[kind] >= enough->of_kind[kind];
    }
    return has_each || counts->total == enough->total;
}

/* The work lies between two SIGSTOPs. */
step_counts single_step(workload *work, uint64_t calls, step_counts enough) {
    step_counts counts = {0};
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
        return counts;
    }
    ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
    const uint8_t *previous = NULL;
    int stop = SIGTRAP;
    bool is_enough = false;
    while (!is_enough && stop != 0 && stop != SIGSTOP &&
           ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0) {
        stop = await_stop(child);
        if (stop == SIGTRAP) {
            count_instruction(child, &previous, &counts);
            is_enough = has_enough(&counts, &enough);
        }
    }
    if (stop != 0) {
        kill(child, SIGKILL);
        await_stop(child);
    }
    return stop == SIGSTOP || is_enough ? counts : (step_counts){0};
}
