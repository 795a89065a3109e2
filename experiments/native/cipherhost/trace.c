/* Shows which code a library really runs, by looking at each instruction of one encryption. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cli/fail.h"
#include "commands.h"

#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* Enough for a few blocks of any AES code, and few enough to take well under a second. */
enum { MAX_STEPS = 6000 };

typedef enum { OTHER, AES_ROUND, BYTE_SHUFFLE, KINDS } instruction_kind;

#if defined(__x86_64__)
#define PROGRAM_COUNTER rip

/* The opcode if the instruction is in map 0F38, in its legacy, VEX or EVEX form; else -1. */
static int opcode_in_0f38(const uint8_t *code) {
    if (code[0] == 0xc4) {
        return (code[1] & 0x1f) == 2 ? code[3] : -1;
    }
    if (code[0] == 0x62) {
        return (code[1] & 0x07) == 2 ? code[4] : -1;
    }
    if (code[0] != 0x66) {
        return -1;
    }
    code += (code[1] & 0xf0) == 0x40 ? 2 : 1; /* REX */
    return code[0] == 0x0f && code[1] == 0x38 ? code[2] : -1;
}

static instruction_kind classify(const uint8_t *code) {
    int opcode = opcode_in_0f38(code);
    if (opcode >= 0xdc && opcode <= 0xdf) { /* AESENC to AESDECLAST */
        return AES_ROUND;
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
    return (word & 0xbfe08c00) == 0x0e000000 ? BYTE_SHUFFLE : OTHER; /* TBL, TBX */
}
#endif

#ifdef PROGRAM_COUNTER
static bool has_stopped(pid_t child, int by_signal) {
    int status;
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
           WSTOPSIG(status) == by_signal;
}

/* The child is a copy of this process, so its code is at the same addresses here. */
static bool count_steps(pid_t child, unsigned counts[KINDS]) {
    if (!has_stopped(child, SIGSTOP)) {
        return false;
    }
    for (unsigned step = 0; step < MAX_STEPS; step++) {
        struct user_regs_struct registers;
        struct iovec place = {&registers, sizeof registers};
        if (ptrace(PTRACE_GETREGSET, child, (long)NT_PRSTATUS, &place) != 0 ||
            ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) != 0) {
            return false;
        }
        const uint8_t *code;
        memcpy((void *)&code, &registers.PROGRAM_COUNTER, sizeof code);
        counts[classify(code)]++;
        if (!has_stopped(child, SIGTRAP)) {
            break;
        }
    }
    return true;
}
#else
static bool count_steps(pid_t child, unsigned counts[KINDS]) {
    (void)child;
    (void)counts;
    return false;
}
#endif

void run_trace(const engine *cipher, const options *given) {
    static uint8_t key[ENGINE_MAX_KEY] = {1};
    static uint8_t iv[ENGINE_MAX_IV];
    size_t size = option_size(cipher, given);
    uint8_t *data = allocate(2 * size);
    void *session = cipher->open();
    /* The first message resolves symbols, which is not part of the cipher. */
    engine_message(cipher, session, key, iv, AESLAB_ENCRYPT, data, data + size, size);
    cipher->start(session, key, iv, AESLAB_ENCRYPT);
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) {
            raise(SIGSTOP);
            cipher->crypt(session, data, data + size, size);
        }
        raise(SIGKILL);
    }
    unsigned counts[KINDS] = {0};
    if (child > 0 && count_steps(child, counts)) {
        printf("aes_rounds=%u\nbyte_shuffles=%u\n", counts[AES_ROUND], counts[BYTE_SHUFFLE]);
    }
    if (child > 0 && waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
    }
    free(data);
}
