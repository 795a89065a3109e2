/* A user's program that encrypts stdin to stdout. One process handles one message. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cli/fail.h"
#include "cli/files.h"
#include "cpu_time.h"
#include "engine.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* How far the input of an endless stream may run ahead of the output. */
enum { MAX_LEAD = 1 << 26, PIECE = 1 << 16 };

static char **template_words;
static size_t key_len, iv_len;

typedef struct {
    char key[2 * ENGINE_MAX_KEY + 1], iv[2 * ENGINE_MAX_IV + 1];
    pid_t child;
    int to_child, from_child;
    uint64_t sent, received;
    uint64_t wanted; /* still to go to standard output */
    uint8_t *out;    /* null for standard output */
} session;

static void *open_session(void) {
    return allocate(sizeof(session));
}

static void write_hex(char *text, const uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    }
}

static void start(void *opaque, const uint8_t *key, const uint8_t *iv, aeslab_direction direction) {
    session *self = opaque;
    if (direction != AESLAB_ENCRYPT) {
        refuse("a command can only encrypt");
    }
    write_hex(self->key, key, key_len);
    write_hex(self->iv, iv, iv_len);
}

static char *fill_in(const session *self, const char *word) {
    char *filled = NULL;
    size_t len = 0;
    FILE *text = open_memstream(&filled, &len);
    if (text == NULL) {
        refuse("not enough memory");
    }
    while (*word != '\0') {
        if (strncmp(word, "{key}", strlen("{key}")) == 0) {
            fputs(self->key, text);
            word += strlen("{key}");
        } else if (strncmp(word, "{iv}", strlen("{iv}")) == 0) {
            fputs(self->iv, text);
            word += strlen("{iv}");
        } else {
            fputc(*word++, text);
        }
    }
    fclose(text);
    return filled;
}

static void launch(session *self) {
    size_t count = 1;
    while (template_words[count] != NULL) {
        count++;
    }
    char **words = allocate((count + 1) * sizeof *words);
    words[0] = template_words[0];
    for (size_t i = 1; i < count; i++) {
        words[i] = fill_in(self, template_words[i]);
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
    } else {
        size_t kept = self->wanted < (uint64_t)len ? self->wanted : (size_t)len;
        self->wanted -= kept;
        if (!write_all(STDOUT_FILENO, piece, kept)) {
            exit(errno == EPIPE ? EXIT_SUCCESS : EXIT_BAD_INPUT);
        }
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
    charge_child(&usage);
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

static void crypt_message(void *opaque, const uint8_t *in, uint8_t *out, size_t len) {
    session *self = opaque;
    self->out = out;
    launch(self);
    send_all(self, in, len);
    await_end(self);
}

static void stream(void *opaque, const uint8_t *(*next)(size_t *len), uint64_t limit) {
    session *self = opaque;
    self->wanted = limit;
    self->out = NULL;
    launch(self);
    size_t len;
    const uint8_t *piece = next(&len);
    while (piece != NULL && send_all(self, piece, len)) {
        if (limit == UINT64_MAX && self->sent - self->received > MAX_LEAD) {
            kill(self->child, SIGKILL);
            fail(EXIT_CHECK_FAILED, "the command read 64 MiB more than it wrote; for an endless "
                                    "stream it must write as it reads");
        }
        piece = next(&len);
    }
    await_end(self);
}

engine command_engine(const options *given, char **words) {
    engine cipher = engine_of_given_shape(given);
    template_words = words;
    key_len = cipher.key_len;
    iv_len = cipher.iv_len;
    cipher.open = open_session;
    cipher.start = start;
    cipher.crypt = crypt_message;
    cipher.stream = stream;
    return cipher;
}
