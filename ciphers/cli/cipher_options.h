/* The options that choose a cipher and its work. Every function exits with one line on bad input.
 */
#ifndef CLI_CIPHER_OPTIONS_H
#define CLI_CIPHER_OPTIONS_H

#include "program.h"
#include "text.h"
#include "workload.h"

#define ENGINE_USAGE                                                                               \
    "\n    [--engine NAME] [--library FILE] [--cipher NAME] [--word WORD]\n"                       \
    "    [--key-bytes N] [--iv-bytes N] [--block-bytes N] [--tag-bytes N]\n"                       \
    "    [--block-mode NAME] [--block-rounds N]"

#define BUILTIN_USAGE "[--mode {modes}] [--backend NAME] [--key-bits 128|192|256] [--rounds N]"

#define WORK_USAGE                                                                                 \
    "--mode {modes}|{hashes} [--decrypt] [--key-bits 128|192|256]\n"                               \
    "    [--size BYTES] [--streams N] [--backend NAME] [--misalign N]\n"                           \
    "    [--key-schedule outside|inside|on-the-fly]"

#define WORK_COLUMNS                                                                               \
    "backend,mode,direction,key_bits,size_bytes,streams,threads,key_schedule,misalign"

enum { DEFAULT_SIZE = 16384, MAX_SIZE = 1 << 28 };

typedef bool mode_filter(const mode_info *mode);
mode_filter is_cipher_mode, is_bare_hash;
joined mode_names(mode_filter *wanted, const char *separator, const char *last);

const aeslab_backend *option_backend(const options *given);

/* A bare hash only if the usage text has {hashes}. */
const mode_info *option_mode(const options *given);

const engine *option_engine(const options *given);

/* Gives the number of bytes. `what` names the value in a message, which never quotes it. */
size_t decode_hex(const char *what, const char *text, uint8_t *out, size_t capacity);

/* From --key or --key-file. Gives its length: one that `mode` takes, or without a mode any up to
 * ENGINE_MAX_KEY. */
size_t option_key(const options *given, const mode_info *mode, uint8_t *key);

/* From --iv, which must be `len` bytes. */
void option_iv(const options *given, uint8_t *iv, size_t len);

/* With `key`, which has room for ENGINE_MAX_KEY, also reads --key or --key-file into it. */
cipher option_cipher(const options *given, uint8_t *key);

/* --size, which must be whole blocks. */
size_t option_size(const options *given, const cipher *chosen, size_t fallback, size_t most);

double option_seconds(const options *given);

work_spec option_work(const options *given, const cipher *chosen);

/* The cells of WORK_COLUMNS. */
joined work_values(const work_spec *spec, size_t threads);

#endif
