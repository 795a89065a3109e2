#include "sandbox.h"

#include "measure.h"
#include "program.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_HELD = 256, MAX_MEMORY = 1 << 20 };

FILE *sandbox_errors;

/* All that one run holds, to be given back however it ends. */
static struct {
    jmp_buf end;
    outcome *result;
    int input;
    int descriptors[MAX_HELD];
    size_t descriptor_count;
    void *blocks[MAX_HELD];
    size_t block_count;
    size_t memory;
    void (*handlers[MAX_HELD])(void);
    size_t handler_count;
} run;

void sandbox_exit(int status) {
    run.result->status = status;
    longjmp(run.end, 1);
}

int sandbox_atexit(void (*handler)(void)) {
    run.handlers[run.handler_count++] = handler;
    return 0;
}

static int hold(int descriptor) {
    REQUIRE(descriptor >= 0 && run.descriptor_count < MAX_HELD);
    run.descriptors[run.descriptor_count++] = descriptor;
    return descriptor;
}

int sandbox_scratch_file(void) {
    return hold(memfd_create("scratch", 0));
}

static bool exists(const char *path) {
    errno = ENOENT;
    return strcmp(path, INPUT_FILE) == 0;
}

int sandbox_open(const char *path, int flags) {
    (void)flags;
    return exists(path) && lseek(run.input, 0, SEEK_SET) == 0 ? hold(dup(run.input)) : -1;
}

int sandbox_stat(const char *path, struct stat *info) {
    return exists(path) ? fstat(run.input, info) : -1;
}

ssize_t sandbox_write(int descriptor, const void *data, size_t len) {
    if (descriptor != STDOUT_FILENO) {
        return write(descriptor, data, len);
    }
    if (len > MAX_OUTPUT - run.result->len) {
        errno = EPIPE;
        return -1;
    }
    memcpy(run.result->output + run.result->len, data, len);
    run.result->len += len;
    return (ssize_t)len;
}

int sandbox_close(int descriptor) {
    return descriptor >= 0 ? 0 : -1;
}

int sandbox_allocate(void **memory, size_t alignment, size_t len) {
    if (run.block_count == MAX_HELD || len > MAX_MEMORY - run.memory) {
        return ENOMEM;
    }
    REQUIRE(posix_memalign(memory, alignment, len) == 0);
    run.blocks[run.block_count++] = *memory;
    run.memory += len;
    return 0;
}

char *sandbox_copy(const char *text) {
    void *copy = NULL;
    size_t len = strlen(text) + 1;
    return sandbox_allocate(&copy, sizeof copy, len) == 0 ? memcpy(copy, text, len) : NULL;
}

void sandbox_free(void *memory) {
    for (size_t i = 0; i < run.block_count; i++) {
        run.blocks[i] = run.blocks[i] == memory ? NULL : run.blocks[i];
    }
    free(memory);
}

/* `bench` does its work once, and starts no thread. */
void sampler_run(const sampler_plan *plan) {
    static int cpus[SAMPLER_MAX_THREADS];
    workload *work = workload_create(&plan->spec);
    workload_run(work, 1);
    workload_destroy(work);
    choose_cpus(plan->cpus, plan->threads, cpus);
}

void shift_heap(void) {}

/* These two take seconds or trace a child. `bench` parses all that they parse. */
static int left_out(const options *given) {
    return given == NULL;
}

const command bound_command = {"bound", "", "", "", left_out, NULL};
const command count_command = {"count", "", "", "", left_out, NULL};

static void supply(const uint8_t *input, size_t len) {
    int ends[2];
    size_t piped = len <= PIPE_CAPACITY ? len : 0;
    run.input = sandbox_scratch_file();
    REQUIRE(write(run.input, input, len) == (ssize_t)len);
    REQUIRE(pipe(ends) == 0 && write(ends[1], input, piped) == (ssize_t)piped);
    dup2(hold(ends[0]), STDIN_FILENO);
    close(ends[1]);
}

static void give_back(void) {
    while (run.handler_count > 0) {
        run.handlers[--run.handler_count]();
    }
    while (run.descriptor_count > 0) {
        close(run.descriptors[--run.descriptor_count]);
    }
    while (run.block_count > 0) {
        free(run.blocks[--run.block_count]);
    }
    run.memory = 0;
}

void run_aestool(char **words, const uint8_t *input, size_t len, outcome *result) {
    static char errors[1 << 14];
    errors[0] = '\0';
    sandbox_errors = fmemopen(errors, sizeof errors, "w");
    run.result = result;
    result->len = 0;
    supply(input, len);
    if (setjmp(run.end) == 0) {
        int count = 0;
        while (words[count] != NULL) {
            count++;
        }
        result->status = aestool_main(count, words);
    }
    give_back();
    fclose(sandbox_errors);
    const char *line_end = strchr(errors, '\n');
    REQUIRE(result->status >= 0 && result->status <= 2);
    REQUIRE(result->status == 0 ? errors[0] == '\0' : line_end != NULL && line_end[1] == '\0');
}
