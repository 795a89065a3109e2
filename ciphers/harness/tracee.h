/* A copy of this process that runs one function under ptrace. */
#ifndef HARNESS_TRACEE_H
#define HARNESS_TRACEE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#if defined(__x86_64__) || defined(__aarch64__)
#include <sys/user.h>
#define TRACEE_HAS_REGISTERS

enum { CODE_LEN = 16 };

/* The state before one instruction. */
typedef struct {
    struct user_regs_struct registers;
    uint8_t code[CODE_LEN];
} step;
#endif

/* The probe reports these letters. */
typedef enum {
    PAUSED = 'P',    /* before an instruction, or at a breakpoint */
    RETURNED = 'R',  /* from the function */
    FORBIDDEN = 'F', /* ptrace cannot do it here */
    SPAWNED = 'T',   /* a thread or a process, whose instructions would go unseen */
    DIED = 'D'
} tracee_state;

typedef struct {
    pid_t process;
    tracee_state state;
    int signal; /* that it died of, or 0 if it exited */
} tracee;

typedef void traced_function(void *argument);

/* The copy runs `prepare`, if that is not null, and pauses a few instructions before `call`. Copies
 * of one unchanged process have the same heap and stack, and so touch the same addresses. */
tracee tracee_start(traced_function *prepare, traced_function *call, void *argument);

/* Runs one instruction, or one repetition of a `rep` instruction. */
void tracee_step(tracee *self);

void tracee_end(tracee *self);

#ifdef TRACEE_HAS_REGISTERS
/* The code is kept by its address, so it must not change while this program runs. */
step tracee_look(const tracee *self);

uintptr_t program_counter(const step *now);

/* One on a branch has a `usual_next`, and stops the run only if the branch goes elsewhere. It is
 * watched once, and then so many `repeats`. */
typedef struct {
    uint64_t address, usual_next;
    uint32_t repeats, code;
} breakpoint;

/* Runs at full speed until a breakpoint stops it, and can then only be ended. */
void tracee_run_to(tracee *self, breakpoint *points, size_t count);
#endif

#if defined(__x86_64__)
typedef struct {
    uint8_t zmm[32][64];
    uint64_t opmask[8];
} vector_registers;

/* Those that the CPU lacks are zero. False if they cannot be read. */
bool tracee_vectors(const tracee *self, vector_registers *vectors);
#endif

#endif
