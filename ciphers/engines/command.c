/* A user's program that encrypts stdin to stdout. One process handles one message. */
#include "engine.h"

#include "fail.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* How far the input of an endless stream may run ahead of the output. */
enum { MAX_LEAD = 1 << 26, PIECE = 1 << 16 };

struct session {
    const cipher *cipher;
    char key[2 * ENGINE_MAX_KEY + 1], iv[2 * ENGINE_MAX_IV + 1];
    pid_t child;
    int to_child, from_child;
    uint64_t sent, received;
    uint8_t *out; /* null if the output goes to `ends` */
    const stream_ends *ends;
    double child_seconds;
};

static session *create(const cipher *chosen, aeslab_direction direction) {
    if (direction != AESLAB_ENCRYPT) {
        refuse("a command can only encrypt");
    }
    session *self = allocate(sizeof *self);
    self->cipher = chosen;
    return self;
}

static void write_hex(char *text, const uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    }
}

static void set_key(session *self, const uint8_t *key) {
    write_hex(self->key, key, self->cipher->key_len);
}

static void start(session *self, const uint8_t *iv) {
    write_hex(self->iv, iv, self->cipher->iv_len);
}

static void launch(session *self) {
    const char *const *given = self->cipher->request.words;
    size_t count = 1;
    while (given[count] != NULL) {
        count++;
    }
    char **words = allocate((count + 1) * sizeof *words);
    words[0] = (char *)given[0];
    for (size_t i = 1; i < count; i++) {
        words[i] =
            substitute(given[i], (const char *[]){"{key}", self->key, "{iv}", self->iv, NULL});
    }
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) {
        refuse("cannot make a pipe: %s", strerror(errno));
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    int error = posix_spawnp(&self->child, words[0], &actions, NULL, words, environ);
    if (error != 0) {
        refuse("cannot start %s: %s", words[0], strerror(error));
    }
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 1; i < count; i++) {
        free(words[i]);
    }
    free((void *)words);
    close(input[0]);
    close(output[1]);
    fcntl(input[1], F_SETFL, O_NONBLOCK);
    self->to_child = input[1];
    self->from_child = output[0];
    self->sent = self->received = 0;
}

/* False once the command has closed its output. */
static bool receive(session *self) {
    uint8_t piece[PIECE];
    ssize_t len = read(self->from_child, piece, sizeof piece);
    if (len <= 0) {
        return false;
    }
    if (self->received + len > self->sent) {
        fail(EXIT_CHECK_FAILED,
             "wrong length: the command wrote more than the %" PRIu64
             " bytes it was given (it must add no padding, header or tag)",
             self->sent);
    }
    if (self->out != NULL) {
        memcpy(self->out + self->received, piece, len);
    } else if (!self->ends->emit(piece, len)) {
        exit(EXIT_SUCCESS);
    }
    self->received += len;
    return true;
}

/* False if the command will not take it all. */
static bool send_all(session *self, const uint8_t *data, size_t len) {
    self->sent += len;
    while (len > 0) {
        struct pollfd ends[] = {{self->to_child, POLLOUT, 0}, {self->from_child, POLLIN, 0}};
        poll(ends, 2, -1);
        if (ends[1].revents != 0 && !receive(self)) {
            return false;
        }
        ssize_t taken = ends[0].revents != 0 ? write(self->to_child, data, len) : 0;
        if (taken < 0 && errno != EAGAIN) {
            return false;
        }
        if (taken > 0) {
            data += taken;
            len -= taken;
        }
    }
    return true;
}

static void await_end(session *self) {
    close(self->to_child);
    while (receive(self)) {
    }
    close(self->from_child);
    int status = 0;
    struct rusage usage = {0};
    wait4(self->child, &status, 0, &usage);
    self->child_seconds += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    if (WIFSIGNALED(status)) {
        fail(EXIT_CHECK_FAILED, "the command crashed with signal %d (%s)", WTERMSIG(status),
             strsignal(WTERMSIG(status)));
    }
    if (WEXITSTATUS(status) != 0) {
        fail(EXIT_CHECK_FAILED, "the command exited with status %d", WEXITSTATUS(status));
    }
    if (self->received != self->sent) {
        fail(EXIT_CHECK_FAILED, "wrong length: the command wrote %" PRIu64 " bytes for %" PRIu64,
             self->received, self->sent);
    }
}

static void run_once(session *self, const uint8_t *in, uint8_t *out, size_t len) {
    self->out = out;
    launch(self);
    send_all(self, in, len);
    await_end(self);
}

static void pump(session *self, const stream_ends *ends) {
    self->ends = ends;
    self->out = NULL;
    launch(self);
    size_t len;
    const uint8_t *piece = ends->next(&len);
    while (piece != NULL && send_all(self, piece, len)) {
        if (ends->endless && self->sent - self->received > MAX_LEAD) {
            kill(self->child, SIGKILL);
            fail(EXIT_CHECK_FAILED, "the command read 64 MiB more than it wrote; for an endless "
                                    "stream it must write as it reads");
        }
        piece = ends->next(&len);
    }
    await_end(self);
}

static double child_seconds(const session *self) {
    return self->child_seconds;
}

static bool load(cipher *chosen) {
    survive_broken_pipes();
    chosen->create = create;
    chosen->set_key = set_key;
    chosen->start = start;
    chosen->crypt = run_once;
    chosen->pump = pump;
    chosen->child_seconds = child_seconds;
    return true;
}

const engine command_engine = {.name = "command",
                               .usage = "--word WORD --key-bytes N --iv-bytes N --block-bytes N",
                               .load = load};
