/* Berlekamp-Massey on 256 blocks at once: bit i of every slice belongs to block i. */
#include <stdlib.h>

#include "sequence.h"

enum { WORDS = 4, LANES = 64 * WORDS, COUNTER_BITS = 14, CLASSES = 7 };

typedef uint64_t slice __attribute__((vector_size(8 * WORDS)));

/* The first should be 0.010417, but sts-2.1.2 has this. */
static const double PROBABILITIES[CLASSES] = {0.01047, 0.03125, 0.125, 0.5, 0.25, 0.0625, 0.020833};

/* Each array has `room` slices, which is enough for the block and one more word. */
struct workspace {
    size_t block_bits, room;
    slice *bits, *connection, *previous;
};

/* Transposes each 64 x 64 square, with rows counted down from the most significant bit. */
INLINE void transpose(slice *rows) {
    uint64_t mask = 0xffffffff;
    for (size_t half = 32; half; half /= 2, mask ^= mask << half) {
        for (size_t row = 0; row < 64; row = (row + half + 1) & ~half) {
            slice difference = (rows[row] ^ rows[row + half] >> half) & mask;
            rows[row] ^= difference;
            rows[row + half] ^= difference << half;
        }
    }
}

/* Spare lanes repeat the last block: zeros there would keep the polynomials long. */
INLINE void load_blocks(struct sequence sequence, size_t first, size_t used,
                        const struct workspace *work) {
    for (size_t done = 0; done < work->block_bits; done += 64) {
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t start = (first + smaller(lane, used - 1)) * work->block_bits;
            work->bits[done + lane % 64][lane / 64] = word_at(sequence, start + done);
        }
        transpose(work->bits + done);
    }
}

INLINE bool is_zero(const slice *value) {
    return !((*value)[0] | (*value)[1] | (*value)[2] | (*value)[3]);
}

/* Leaves in `slack` the bits read minus twice the complexity, in two's complement. */
INLINE void berlekamp_massey(const struct workspace *work, slice *slack) {
    const slice ones = ~(slice){0};
    slice *restrict connection = work->connection;
    memset(connection, 0, work->room * sizeof(slice));
    memset(work->previous, 0, work->room * sizeof(slice));
    /* Moving this pointer down multiplies the earlier polynomial by x in every lane. */
    slice *restrict previous = work->previous + work->block_bits;
    connection[0] = previous[1] = ones;
    size_t degree = 1;
    slice discrepancy = work->bits[0];
    for (size_t step = 0; step < work->block_bits; step++) {
        slice grows = discrepancy & ~slack[COUNTER_BITS - 1];
        const slice *next_bit = work->bits + step + 1;
        slice next_discrepancy = {0};
        for (size_t i = 0; i <= degree; i++) {
            slice updated = connection[i] ^ (previous[i] & discrepancy);
            /* Where the complexity grows, this leaves the old connection polynomial. */
            previous[i] ^= updated & grows;
            connection[i] = updated;
            next_discrepancy ^= updated & *(next_bit - i);
        }
        discrepancy = next_discrepancy;
        previous--;
        degree++;
        while (is_zero(&connection[degree]) && is_zero(&previous[degree])) {
            degree--;
        }
        /* Growth turns the slack s into -s - 1; otherwise it gains one. */
        slice carry = ~grows;
        for (size_t bit = 0; bit < COUNTER_BITS; bit++) {
            slice before = slack[bit];
            slack[bit] ^= grows | carry;
            carry &= before;
        }
    }
}

INLINE size_t class_of(const slice *slack, size_t lane, size_t block_bits) {
    long value = 0;
    for (size_t bit = 0; bit < COUNTER_BITS; bit++) {
        long set = (long)(slack[bit][lane / 64] >> (63 - lane % 64) & 1) << bit;
        value += bit == COUNTER_BITS - 1 ? -set : set;
    }
    long deviation = block_bits % 2 ? (value + 1) / 2 : -value / 2;
    return deviation < -3 ? 0 : smaller((size_t)(deviation + 3), CLASSES - 1);
}

CLONED static void count_classes(struct sequence sequence, const struct workspace *work,
                                 size_t *counts) {
    size_t blocks = sequence.bits / work->block_bits;
    for (size_t first = 0; first < blocks; first += LANES) {
        size_t used = smaller(LANES, blocks - first);
        slice slack[COUNTER_BITS] = {0};
        load_blocks(sequence, first, used, work);
        berlekamp_massey(work, slack);
        for (size_t lane = 0; lane < used; lane++) {
            counts[class_of(slack, lane, work->block_bits)]++;
        }
    }
}

bool test_linear_complexity(struct sequence sequence, size_t block_bits,
                            struct nist_result *results) {
    size_t room = block_bits + 64;
    slice *memory = aligned_alloc(sizeof(slice), 3 * room * sizeof(slice));
    if (!memory) {
        return false;
    }
    memset(memory, 0, room * sizeof(slice));
    struct workspace work = {block_bits, room, memory, memory + room, memory + 2 * room};
    size_t counts[CLASSES] = {0};
    count_classes(sequence, &work, counts);
    free(memory);
    results[ROW_LINEAR_COMPLEXITY] = goodness_of_fit(counts, PROBABILITIES, CLASSES);
    return true;
}
