#include "files.h"

#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard(const char *path) {
    return path == NULL || strcmp(path, "-") == 0;
}

static _Noreturn void cannot(const char *verb, const char *name) {
    refuse("cannot %s %s: %s", verb, name, strerror(errno));
}

input input_open(const char *path) {
    input in = {.descriptor = STDIN_FILENO, .name = "standard input"};
    if (!is_standard(path)) {
        in.descriptor = open(path, O_RDONLY);
        in.name = path;
    }
    struct stat info;
    if (in.descriptor < 0 || fstat(in.descriptor, &info) != 0) {
        cannot("read", in.name);
    }
    /* Files in /proc and /sys state a size of 0 or one page, whatever they hold. */
    off_t start = lseek(in.descriptor, 0, SEEK_CUR);
    bool size_is_real = info.st_blocks > 0 || info.st_size > sysconf(_SC_PAGESIZE);
    if (S_ISREG(info.st_mode) && size_is_real && start >= 0 && start <= info.st_size) {
        in.regular = true;
        in.start = (uint64_t)start;
        in.len = (uint64_t)(info.st_size - start);
    }
    return in;
}

size_t input_read(const input *in, uint8_t *buffer, size_t len) {
    size_t done = 0;
    while (done < len) {
        ssize_t count = read(in->descriptor, buffer + done, len - done);
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            cannot("read", in->name);
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return done;
}

void input_seek(const input *in, uint64_t offset) {
    if (lseek(in->descriptor, (off_t)(in->start + offset), SEEK_SET) < 0) {
        cannot("read", in->name);
    }
}

static int open_nameless(const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/aestool-XXXXXX", folder);
    int descriptor = mkstemp(path);
    if (descriptor >= 0) {
        unlink(path);
    }
    return descriptor;
}

input input_copy(const input *in, bool in_memory, uint64_t limit) {
    uint8_t buffer[1 << 16];
    const char *folder = getenv("TMPDIR");
    if (folder == NULL || folder[0] == '\0') {
        folder = "/tmp";
    }
    input copy = {.name = in->name, .regular = true};
    copy.descriptor = in_memory ? memfd_create("aestool", 0) : open_nameless(folder);
    size_t len = sizeof buffer;
    while (len == sizeof buffer && copy.len <= limit) {
        len = input_read(in, buffer, sizeof buffer);
        if (copy.descriptor < 0 || !write_all(copy.descriptor, buffer, len)) {
            cannot("keep a copy of the input in", in_memory ? "memory" : folder);
        }
        copy.len += len;
    }
    return copy;
}

static bool is_output(const char *output_path, const struct stat *file) {
    struct stat out;
    int status = is_standard(output_path) ? fstat(STDOUT_FILENO, &out) : stat(output_path, &out);
    return status == 0 && S_ISREG(out.st_mode) && out.st_dev == file->st_dev &&
           out.st_ino == file->st_ino;
}

bool would_overwrite(const char *output_path, const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && is_output(output_path, &file);
}

/* Global, so that an exit or a signal can remove it. */
static char *temporary_path;
static volatile sig_atomic_t temporary_exists;

static void remove_temporary(void) {
    if (temporary_exists) {
        unlink(temporary_path);
    }
}

static void remove_temporary_and_die(int signal_number) {
    remove_temporary();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_temporary_at_any_end(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    atexit(remove_temporary);
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a message */
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++) {
        if (signal(signals[i], remove_temporary_and_die) == SIG_IGN) {
            signal(signals[i], SIG_IGN);
        }
    }
}

static int open_temporary_beside(const char *path, mode_t permissions) {
    const char *slash = strrchr(path, '/');
    int folder_len = slash == NULL ? 0 : (int)(slash - path) + 1;
    temporary_path = allocate(PATH_MAX);
    snprintf(temporary_path, PATH_MAX, "%.*s.aestool-XXXXXX", folder_len, path);
    remove_temporary_at_any_end();
    temporary_exists = true;
    int descriptor = mkstemp(temporary_path);
    temporary_exists = descriptor >= 0;
    if (descriptor >= 0) {
        fchmod(descriptor, permissions); /* some file systems have none, which is no failure */
    }
    return descriptor;
}

static mode_t new_file_permissions(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

output output_open(const char *path, const input *in) {
    struct stat info;
    if (fstat(in->descriptor, &info) == 0 && is_output(path, &info)) {
        refuse("the input and the output are the same file: %s", in->name);
    }
    if (is_standard(path) || strcmp(path, "/dev/stdout") == 0) {
        return (output){STDOUT_FILENO, "standard output", NULL};
    }
    output out = {-1, path, NULL};
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        out.descriptor = open(path, O_WRONLY);
    } else if (exists ? access(path, W_OK) == 0 : errno == ENOENT && path[0] != '\0') {
        out.final_path = exists ? realpath(path, NULL) : strdup(path);
    }
    if (out.final_path != NULL) {
        mode_t permissions = exists ? info.st_mode & 0777 : new_file_permissions();
        out.descriptor = open_temporary_beside(out.final_path, permissions);
    }
    if (out.descriptor < 0) {
        cannot("write", path);
    }
    return out;
}

bool write_all(int descriptor, const uint8_t *data, size_t len) {
    for (size_t done = 0; done < len;) {
        ssize_t count = write(descriptor, data + done, len - done);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

void output_write(const output *out, const uint8_t *data, size_t len) {
    if (!write_all(out->descriptor, data, len)) {
        cannot("write", out->name);
    }
}

void output_commit(output *out) {
    if (out->final_path == NULL) {
        return;
    }
    if (close(out->descriptor) != 0 || rename(temporary_path, out->final_path) != 0) {
        cannot("write", out->name);
    }
    temporary_exists = false;
    free(out->final_path);
    out->final_path = NULL;
}
