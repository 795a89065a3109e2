#include "harness.h"

#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { GUARD = 128, GUARD_BYTE = 0xa5 };

static char current_case[512];

void failed(const char *file, int line, const char *condition) {
    fflush(stdout);
    fprintf(stderr, "\nFAILED %s:%d: %s\n  in %s\n", file, line, condition, current_case);
    exit(EXIT_FAILURE);
}

void describe(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void skip(const char *format, ...) {
    const char *ci = getenv("CI");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
    printf("SKIPPED: %s\n", current_case);
    bool skipping_is_allowed = ci == NULL || strcmp(ci, "true") != 0;
    EXPECT(skipping_is_allowed);
}

size_t random_below(size_t limit) {
    return (size_t)random() % limit;
}

void random_fill(uint8_t *bytes, size_t len) {
    uint64_t state = (uint64_t)random();
    for (size_t i = 0; i < len; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        bytes[i] = (uint8_t)(state >> 56);
    }
}

size_t random_length(size_t limit) {
    size_t kind = random_below(4);
    size_t len = kind == 0   ? random_below(70)
                 : kind == 1 ? random_below(1100)
                 : kind == 2 ? 128 * (1 + random_below(20)) + random_below(35) - 17
                             : random_below(limit + 1);
    return min_size(len, limit);
}

guarded guarded_new(const uint8_t *content, size_t len) {
    size_t before = GUARD + random_below(64);
    guarded buffer = {.len = len, .allocation = allocate(before + len + GUARD)};
    buffer.data = buffer.allocation + before;
    memset(buffer.allocation, GUARD_BYTE, before + len + GUARD);
    if (content != NULL) {
        memcpy(buffer.data, content, len);
    } else {
        random_fill(buffer.data, len);
    }
    ASAN_POISON_MEMORY_REGION(buffer.allocation, before);
    ASAN_POISON_MEMORY_REGION(buffer.data + len, GUARD);
    return buffer;
}

void guarded_free(guarded buffer) {
    ASAN_UNPOISON_MEMORY_REGION(buffer.data - GUARD, GUARD + buffer.len + GUARD);
    for (size_t i = 0; i < GUARD; i++) {
        EXPECT((buffer.data - GUARD)[i] == GUARD_BYTE && buffer.data[buffer.len + i] == GUARD_BYTE);
    }
    free(buffer.allocation);
}

int run_mode(const mode_info *mode, const aeslab_backend *backend, aeslab_direction direction,
             const uint8_t *key, size_t key_len, unsigned rounds, const message *m) {
    mode_state state;
    EXPECT_OK(mode->set_key(&state, &(key_spec){backend, direction, key_len, rounds}, key));
    return mode_message(mode, &state, direction, m);
}
