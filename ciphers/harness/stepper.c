#include "measure.h"

#include "tracee.h"

#include <string.h>

#if defined(__x86_64__)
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

static unsigned vector_bits(const uint8_t *code) {
    if (code[0] == 0x62) {
        return 128U << (code[3] >> 5 & 3);
    }
    return code[0] == 0xc4 ? 128U << (code[2] >> 2 & 1) : 128;
}

bool has_vector_index(const uint8_t *code) {
    code += *code == 0x67 || *code == 0x64 || *code == 0x65; /* address size, FS or GS */
    int opcode = opcode_in(MAP_0F38, code);
    return opcode >> 2 == 0x90 >> 2 || opcode >> 2 == 0xa0 >> 2 || opcode >> 1 == 0xc6 >> 1;
}
#elif defined(__aarch64__)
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

static unsigned vector_bits(const uint8_t *code) {
    (void)code;
    return 128;
}
#endif

/* x86 traps after each repetition of a `rep` instruction, which is still one. */
static void count_instruction(const tracee *child, uintptr_t *previous, step_counts *counts) {
#ifdef TRACEE_HAS_REGISTERS
    step now = tracee_look(child);
    if (program_counter(&now) == *previous) {
        return;
    }
    *previous = program_counter(&now);
    instruction_kind kind = classify(now.code);
    counts->of_kind[kind]++;
    if (kind == AES_ROUND && vector_bits(now.code) > counts->aes_bits) {
        counts->aes_bits = vector_bits(now.code);
    }
#else
    (void)child;
    (void)previous;
#endif
    counts->total++;
}

static bool has_enough(const step_counts *counts, const step_counts *enough) {
    bool has_each = enough->of_kind[AES_ROUND] > 0;
    for (size_t kind = 0; kind < KINDS; kind++) {
        has_each &= counts->of_kind[kind] >= enough->of_kind[kind];
    }
    return has_each || counts->total == enough->total;
}

typedef struct {
    workload *work;
    uint64_t calls;
} stepped_work;

static void run_calls(void *argument) {
    const stepped_work *stepped = argument;
    workload_run(stepped->work, stepped->calls);
}

step_counts single_step(workload *work, uint64_t calls, step_counts enough) {
    step_counts counts = {0};
    uintptr_t previous = 0;
    tracee child = tracee_start(NULL, run_calls, &(stepped_work){work, calls});
    while (child.state == PAUSED && !has_enough(&counts, &enough)) {
        count_instruction(&child, &previous, &counts);
        tracee_step(&child);
    }
    tracee_end(&child);
    return child.state == PAUSED || child.state == RETURNED ? counts : (step_counts){0};
}
