/* Input and output. Every function but write_all() exits with one line on failure. */
#ifndef AESTOOL_FILES_H
#define AESTOOL_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int descriptor;
    const char *name;
    bool regular;   /* if so, it can be read again, and the rest is known */
    uint64_t start; /* the offset at which reading began */
    uint64_t len;   /* from `start` */
} input;

/* Null and "-" are standard input. */
input input_open(const char *path);

/* Gives less than `len` only at the end. */
size_t input_read(const input *in, uint8_t *buffer, size_t len);

void input_seek(const input *in, uint64_t offset);

/* A private, nameless copy of the rest of `in`: in memory, or else under TMPDIR. The copy stops
 * soon after `limit` bytes. */
input input_copy(const input *in, bool in_memory, uint64_t limit);

typedef struct {
    int descriptor;
    const char *name;
    char *final_path; /* if not null, the data goes to a temporary file until output_commit() */
} output;

/* Null and "-" are standard output. One at a time. */
output output_open(const char *path);
void output_write(const output *out, const uint8_t *data, size_t len);
void output_commit(output *out);

/* To call before any input is opened, which would take the number of a closed descriptor. */
void check_output_is_open(const char *path);

/* Whether the two lead to one regular file, however they are spelled. */
bool would_overwrite(const char *output_path, const char *input_path);

/* Whether reading one input would use up the other, as with "-" and /dev/stdin. */
bool share_one_stream(const char *input_path, const char *other_path);

/* False on failure, with the cause in errno. */
bool write_all(int descriptor, const uint8_t *data, size_t len);

#endif
