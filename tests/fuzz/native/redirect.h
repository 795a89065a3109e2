/* Compiled into aestool's own files with -include, so that whatever its arguments say, it touches
 * no real file and returns to the fuzzer instead of exiting. */
#ifndef FUZZ_REDIRECT_H
#define FUZZ_REDIRECT_H

#include "sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#undef stderr
#define stderr sandbox_errors
#define main aestool_main
#define exit(status) sandbox_exit(status)
#define atexit(handler) sandbox_atexit(handler)
#define signal(number, handler) ((void)(number), (void)(handler), SIG_DFL)

/* Not function-like, since a cipher has a member of this name too. */
#define open sandbox_open
#define stat(path, info) sandbox_stat(path, info)
#define readlink(path, target, len) ((ssize_t)-1)
#define access(path, mode) 0
#define mkstemp(path) sandbox_scratch_file()
#define memfd_create(name, flags) sandbox_scratch_file()
#define rename(from, to) 0
#define unlink(path) (void)(path)
#define write(descriptor, data, len) sandbox_write(descriptor, data, len)
#define close(descriptor) sandbox_close(descriptor)

#define posix_memalign(memory, alignment, len) sandbox_allocate(memory, alignment, len)
#define strdup(text) sandbox_copy(text)
#define realpath(path, buffer) sandbox_copy(path)
#define free(memory) sandbox_free(memory)

#endif
