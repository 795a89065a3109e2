#include "tracee.h"

#include "fail.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The call lies between two of these signals. SIGSTOP would be mistaken for a user's pause. */
enum { MARK = SIGUSR1, PTRACE_REFUSED = 125 };

#ifdef TRACEE_HAS_REGISTERS
/* Reading an instruction takes three system calls. */
enum { KEPT = 1 << 13 };
static struct {
    uintptr_t address;
    uint8_t code[CODE_LEN];
} * kept;
#endif

/* Set in the copy before each mark, which a subject's own signal would otherwise pass for. */
static volatile long is_at_mark;

/* The stack's start is random, and its alignment can decide a cache line or a branch. */
static _Noreturn __attribute__((noinline)) void call_between_marks(traced_function *call,
                                                                   void *argument) {
    _Alignas(4096) volatile pid_t self = getpid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) {
        is_at_mark = true;
        kill(self, MARK);
        is_at_mark = false;
        call(argument);
        is_at_mark = true;
        kill(self, MARK);
    }
    _exit(PTRACE_REFUSED);
}

static bool is_fatal(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGSYS;
}

/* False after a signal from outside, which is dropped: nothing has run, so resume it again. */
static bool await_state(tracee *self) {
    int status = 0;
    if (waitpid(self->process, &status, 0) != self->process || !WIFSTOPPED(status)) {
        self->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        bool is_refused = self->signal == SIGSYS || /* as a seccomp filter may refuse */
                          (WIFEXITED(status) && WEXITSTATUS(status) == PTRACE_REFUSED);
        self->state = is_refused ? FORBIDDEN : DIED;
        self->process = 0;
    } else if (status >> 16 != 0) {
        self->state = SPAWNED;
    } else if (WSTOPSIG(status) == MARK &&
               ptrace(PTRACE_PEEKDATA, self->process, &is_at_mark, NULL)) {
        self->state = RETURNED;
    } else if (is_fatal(WSTOPSIG(status))) {
        self->signal = WSTOPSIG(status);
        self->state = DIED;
    } else {
        return WSTOPSIG(status) == SIGTRAP;
    }
    return true;
}

static void resume(tracee *self, int request) {
    do {
        if (ptrace(request, self->process, NULL, NULL) != 0) {
            self->state = FORBIDDEN;
            return;
        }
    } while (!await_state(self));
}

tracee tracee_start(traced_function *prepare, traced_function *call, void *argument) {
#ifdef TRACEE_HAS_REGISTERS
    kept = kept != NULL ? kept : allocate(KEPT * sizeof *kept); /* before the first copy */
#endif
    tracee self = {.process = fork(), .state = PAUSED};
    if (self.process < 0) {
        fail(EXIT_INCONCLUSIVE, "cannot start a process to trace");
    }
    if (self.process == 0) {
        if (prepare != NULL) {
            prepare(argument);
        }
        call_between_marks(call, argument);
    }
    if (!await_state(&self)) {
        resume(&self, PTRACE_CONT);
    }
    if (self.state == RETURNED) {
        long options =
            PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
        bool is_set = ptrace(PTRACE_SETOPTIONS, self.process, NULL, options) == 0;
        self.state = is_set ? PAUSED : FORBIDDEN;
    }
    return self;
}

void tracee_end(tracee *self) {
    unsigned long spawned = 0;
    if (self->state == SPAWNED) {
        ptrace(PTRACE_GETEVENTMSG, self->process, NULL, &spawned);
    }
    /* A process cannot be reaped before its traced threads are. */
    pid_t tasks[] = {(pid_t)spawned, self->process};
    for (size_t i = 0; i < 2; i++) {
        int status;
        while (tasks[i] > 0 && kill(tasks[i], SIGKILL) == 0 &&
               waitpid(tasks[i], &status, __WALL) == tasks[i] && WIFSTOPPED(status)) {
        }
    }
    self->process = 0;
}

#ifdef TRACEE_HAS_REGISTERS
#if defined(__x86_64__)
static const uint8_t trap = 0xcc; /* INT3 */
#else
static const uint32_t trap = 0xd4200000; /* BRK */
#endif

static bool move_registers(const tracee *self, int request, long kind, void *bytes, size_t len) {
    struct iovec place = {bytes, len};
    return ptrace(request, self->process, kind, &place) == 0;
}

/* By aligned words, which never straddle the end of a mapping. */
static void read_memory(const tracee *self, uintptr_t address, uint8_t *bytes, size_t len) {
    for (size_t done = 0, part; done < len; done += part) {
        size_t skipped = (address + done) % sizeof(long);
        long word = ptrace(PTRACE_PEEKTEXT, self->process, address + done - skipped, NULL);
        part = sizeof word - skipped < len - done ? sizeof word - skipped : len - done;
        memcpy(bytes + done, (uint8_t *)&word + skipped, part);
    }
}

/* Of bytes that lie within one word. */
static void write_memory(const tracee *self, uintptr_t address, const void *bytes, size_t len) {
    size_t skipped = address % sizeof(long);
    long word = ptrace(PTRACE_PEEKTEXT, self->process, address - skipped, NULL);
    memcpy((uint8_t *)&word + skipped, bytes, len);
    ptrace(PTRACE_POKETEXT, self->process, address - skipped, word);
}

step tracee_look(const tracee *self) {
    step now = {0};
    move_registers(self, PTRACE_GETREGSET, NT_PRSTATUS, &now.registers, sizeof now.registers);
    uintptr_t address = program_counter(&now);
    if (kept[address % KEPT].address != address) {
        kept[address % KEPT].address = address;
        read_memory(self, address, kept[address % KEPT].code, CODE_LEN);
    }
    memcpy(now.code, kept[address % KEPT].code, CODE_LEN);
    return now;
}

/* Runs the instruction under the breakpoint that was reached. False if that leads somewhere new. */
static bool step_over(tracee *self, breakpoint *points, size_t count) {
    step now = {0};
    move_registers(self, PTRACE_GETREGSET, NT_PRSTATUS, &now.registers, sizeof now.registers);
#if defined(__x86_64__)
    now.registers.rip -= sizeof trap;
#endif
    breakpoint *point = points;
    while (point < points + count && point->address != program_counter(&now)) {
        point++;
    }
    if (point == points + count || point->usual_next == 0) {
        return false;
    }
    write_memory(self, point->address, &point->code, sizeof trap);
    move_registers(self, PTRACE_SETREGSET, NT_PRSTATUS, &now.registers, sizeof now.registers);
    resume(self, PTRACE_SINGLESTEP);
    move_registers(self, PTRACE_GETREGSET, NT_PRSTATUS, &now.registers, sizeof now.registers);
    if (point->repeats-- > 0) {
        write_memory(self, point->address, &trap, sizeof trap);
    }
    return self->state == PAUSED && program_counter(&now) == point->usual_next;
}

void tracee_run_to(tracee *self, breakpoint *points, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (points[i].usual_next != 0) {
            read_memory(self, points[i].address, (uint8_t *)&points[i].code, sizeof trap);
        }
        write_memory(self, points[i].address, &trap, sizeof trap);
    }
    do {
        resume(self, PTRACE_CONT);
    } while (self->state == PAUSED && step_over(self, points, count));
}
#endif

#if defined(__x86_64__)
#include <cpuid.h>

uintptr_t program_counter(const step *now) {
    return now->registers.rip;
}

/* Where XSAVE puts a component differs between makers, and CPUID is slow in a virtual machine. */
static size_t xsave_offset(unsigned component) {
    static unsigned offsets[8];
    static bool is_known;
    for (unsigned each = 2; !is_known && each < 8; each++) {
        unsigned unused;
        __get_cpuid_count(0xd, each, &unused, &offsets[each], &unused, &unused);
    }
    is_known = true;
    return offsets[component];
}

bool tracee_vectors(const tracee *self, vector_registers *vectors) {
    enum { XMM_OFFSET = 160, YMM_HIGH = 2, OPMASK = 5, ZMM_HIGH = 6, UPPER_ZMM = 7 };
    uint8_t state[4096] = {0};
    if (!move_registers(self, PTRACE_GETREGSET, NT_X86_XSTATE, state, sizeof state)) {
        return false;
    }
    bool has_avx512 = xsave_offset(UPPER_ZMM) != 0;
    memset(vectors, 0, sizeof *vectors);
    for (size_t i = 0; i < 16; i++) {
        memcpy(vectors->zmm[i], state + XMM_OFFSET + 16 * i, 16);
        memcpy(vectors->zmm[i] + 16, state + xsave_offset(YMM_HIGH) + 16 * i, 16);
        if (has_avx512) {
            memcpy(vectors->zmm[i] + 32, state + xsave_offset(ZMM_HIGH) + 32 * i, 32);
            memcpy(vectors->zmm[16 + i], state + xsave_offset(UPPER_ZMM) + 64 * i, 64);
        }
    }
    if (has_avx512) {
        memcpy(vectors->opmask, state + xsave_offset(OPMASK), sizeof vectors->opmask);
    }
    return true;
}
#elif defined(__aarch64__)
uintptr_t program_counter(const step *now) {
    return now->registers.pc;
}

static uint64_t register_or(const step *now, uint32_t field, uint64_t for_31) {
    return field % 32 == 31 ? for_31 : now->registers.regs[field % 32];
}

/* Each step clears the exclusive monitor, so STXR or STXP would fail and its loop never end. With
 * one thread it may simply succeed. False for any other instruction. */
static bool emulate_exclusive_store(const tracee *self) {
    step now = tracee_look(self);
    uint32_t word;
    memcpy(&word, now.code, sizeof word);
    bool is_pair = (word & 0xbfe00000) == 0x88200000;
    if (!is_pair && (word & 0x3fe00000) != 0x08000000) {
        return false;
    }
    size_t len = (size_t)1 << (word >> 30);
    uint64_t address = register_or(&now, word >> 5, now.registers.sp);
    uint64_t values[] = {register_or(&now, word, 0), register_or(&now, word >> 10, 0)};
    for (size_t i = 0; i <= is_pair; i++) {
        write_memory(self, address + i * len, &values[i], len);
    }
    if ((word >> 16) % 32 != 31) {
        now.registers.regs[(word >> 16) % 32] = 0;
    }
    now.registers.pc += sizeof word;
    return move_registers(self, PTRACE_SETREGSET, NT_PRSTATUS, &now.registers,
                          sizeof now.registers);
}
#endif

void tracee_step(tracee *self) {
#if defined(__aarch64__)
    if (emulate_exclusive_store(self)) {
        return;
    }
#endif
    resume(self, PTRACE_SINGLESTEP);
}
