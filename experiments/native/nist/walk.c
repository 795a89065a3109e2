/* One pass over the random walk serves the cumulative sums and both excursion tests. */
#include <assert.h>
#include <stdlib.h>

#include "sequence.h"

enum { CYCLE_REACH = 4, VISIT_REACH = 9, VISIT_CLASSES = 6, MIN_CYCLES = 500 };

/* The arrays are indexed by state plus reach. */
struct walk {
    int64_t position, highest, lowest;
    size_t cycles;
    size_t visits[2 * VISIT_REACH + 1];
    size_t visits_before_cycle[2 * CYCLE_REACH + 1];
    size_t cycles_by_visits[2 * CYCLE_REACH + 1][VISIT_CLASSES];
};

static void end_cycle(struct walk *walk) {
    for (int state = 0; state <= 2 * CYCLE_REACH; state++) {
        size_t total = walk->visits[state + VISIT_REACH - CYCLE_REACH];
        size_t visits = total - walk->visits_before_cycle[state];
        walk->cycles_by_visits[state][smaller(visits, VISIT_CLASSES - 1)]++;
        walk->visits_before_cycle[state] = total;
    }
    walk->cycles++;
}

/* Takes all the steps at once, unless they could set a record or come near the origin. */
INLINE bool leap(struct walk *walk, uint64_t steps, int width) {
    int ups = __builtin_popcountll(steps);
    int64_t top = walk->position + ups;
    int64_t bottom = top - width;
    bool near_origin = bottom <= VISIT_REACH && top >= -VISIT_REACH;
    if (near_origin || top > walk->highest || bottom < walk->lowest) {
        return false;
    }
    walk->position = bottom + ups;
    return true;
}

INLINE void step_through(struct walk *walk, uint64_t steps, int width) {
    int64_t position = walk->position;
    int64_t highest = walk->highest;
    int64_t lowest = walk->lowest;
    while (width--) {
        position += 2 * (int64_t)(steps >> width & 1) - 1;
        highest = position > highest ? position : highest;
        lowest = position < lowest ? position : lowest;
        if (llabs(position) <= VISIT_REACH) {
            walk->visits[position + VISIT_REACH]++;
            if (position == 0) {
                end_cycle(walk);
            }
        }
    }
    walk->position = position;
    walk->highest = highest;
    walk->lowest = lowest;
}

CLONED static void follow(struct sequence sequence, struct walk *walk) {
    size_t start = 0;
    for (; start + 64 <= sequence.bits; start += 64) {
        uint64_t word = word_at(sequence, start);
        if (leap(walk, word, 64)) {
            continue;
        }
        for (int shift = 48; shift >= 0; shift -= 16) {
            uint64_t steps = word >> shift & 0xffff;
            if (!leap(walk, steps, 16)) {
                step_through(walk, steps, 16);
            }
        }
    }
    if (start < sequence.bits) {
        size_t rest = sequence.bits - start;
        step_through(walk, bits_at(sequence, start, rest), (int)rest);
    }
    if (walk->position != 0) {
        end_cycle(walk);
    }
}

/* The sum over k of the normal probability between (4k + offset -/+ 1) units. */
static double normal_bands(int64_t first, int64_t last, int offset, double unit) {
    /* Bands beyond 40 standard deviations add exactly nothing. */
    int64_t reach = (int64_t)(10 / unit) + 2;
    double sum = 0;
    for (int64_t k = first > -reach ? first : -reach; k <= last && k <= reach; k++) {
        double middle = (double)(4 * k + offset);
        sum += erfc((middle - 1) * unit / sqrt(2)) - erfc((middle + 1) * unit / sqrt(2));
    }
    return sum / 2;
}

static struct nist_result cumulative_sums(size_t bits, int64_t rise, int64_t fall) {
    int64_t farthest = rise > fall ? rise : fall;
    assert(farthest > 0);
    int64_t ratio = (int64_t)bits / farthest;
    double unit = (double)farthest / sqrt((double)bits);
    /* The limits truncate toward zero, as in sts-2.1.2. */
    int64_t last = (ratio - 1) / 4;
    return p_value(1 - normal_bands((1 - ratio) / 4, last, 0, unit) +
                   normal_bands((-ratio - 3) / 4, last, 2, unit));
}

static struct nist_result excursions(const struct walk *walk, int state) {
    double leave = 1.0 / (2 * abs(state));
    double probabilities[VISIT_CLASSES] = {1 - leave};
    double at_least = leave;
    for (int visits = 1; visits < VISIT_CLASSES - 1; visits++) {
        probabilities[visits] = at_least * leave;
        at_least *= 1 - leave;
    }
    probabilities[VISIT_CLASSES - 1] = at_least;
    return goodness_of_fit(walk->cycles_by_visits[state + CYCLE_REACH], probabilities,
                           VISIT_CLASSES);
}

static struct nist_result excursions_variant(const struct walk *walk, int state) {
    double cycles = (double)walk->cycles;
    double excess = (double)walk->visits[state + VISIT_REACH] - cycles;
    return p_value(erfc(fabs(excess) / sqrt(2 * cycles * (4 * abs(state) - 2))));
}

void test_walk(struct sequence sequence, struct nist_result *results) {
    struct walk walk = {0};
    follow(sequence, &walk);
    results[ROW_CUMULATIVE_SUMS] = cumulative_sums(sequence.bits, walk.highest, -walk.lowest);
    results[ROW_CUMULATIVE_SUMS + 1] =
        cumulative_sums(sequence.bits, walk.highest - walk.position, walk.position - walk.lowest);
    /* The other condition, 0.005 sqrt(n) cycles, binds only from 10^10 bits. */
    if (walk.cycles < MIN_CYCLES) {
        return;
    }
    for (int state = -VISIT_REACH; state <= VISIT_REACH; state++) {
        int place = state > 0 ? state - 1 : state;
        if (state != 0) {
            results[ROW_EXCURSIONS_VARIANT + VISIT_REACH + place] =
                excursions_variant(&walk, state);
        }
        if (state != 0 && abs(state) <= CYCLE_REACH) {
            results[ROW_EXCURSIONS + CYCLE_REACH + place] = excursions(&walk, state);
        }
    }
}
