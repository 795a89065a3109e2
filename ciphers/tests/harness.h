/* What the C tests share. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "backend.h"
#include "modes/descriptor.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, len) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, len) ((void)0)
#endif

/* Ends the run, naming the place and the current case, unless the condition holds. */
#define EXPECT(condition) ((condition) ? (void)0 : failed(__FILE__, __LINE__, #condition))
#define EXPECT_OK(call) EXPECT((call) == AESLAB_OK)
#define EXPECT_SAME(a, b, len) EXPECT((len) == 0 || memcmp(a, b, len) == 0)

_Noreturn void failed(const char *file, int line, const char *condition);

/* Names the current case, for the message if it fails. */
void describe(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says that something was not tested. With CI=true that is a failure. */
void skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The sequence is the same on every run. */
size_t random_below(size_t limit);
void random_fill(uint8_t *bytes, size_t len);

/* Mostly short, often next to a multiple of a batch, now and then up to `limit`. */
size_t random_length(size_t limit);

/* A randomly aligned buffer between guard bytes, which ASan also forbids reading. */
typedef struct {
    uint8_t *data;
    size_t len;
    uint8_t *allocation;
} guarded;

/* Holds a copy of `content`, or random bytes if that is null. */
guarded guarded_new(const uint8_t *content, size_t len);

/* Fails if a guard byte was written. */
void guarded_free(guarded buffer);

/* One whole message through a mode's row, under a new key. Gives the status. */
int run_mode(const mode_info *mode, const aeslab_backend *backend, aeslab_direction direction,
             const uint8_t *key, size_t key_len, unsigned rounds, const message *m);

/* The kernel of vaes512 over portable 512-bit operations. */
extern const aeslab_backend standin_backend;

void test_vectors(const aeslab_backend *backend, const char *folder);
void test_against_peers(const aeslab_backend *backend, size_t cases);
void test_gcm_lengths(const aeslab_backend *backend, size_t cases);
void test_features(const aeslab_backend *backend, size_t cases);
void test_errors(const aeslab_backend *backend);

#endif
