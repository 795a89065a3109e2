/* Runs a user's command as a shell would, and answers for all that it starts.
 *
 * The command stays in the caller's process group, so the terminal treats it as part of the same
 * job. This process adopts its orphans, which makes their CPU time count, and ends what is left
 * when the command exits or the caller closes the socket. It writes the leftovers to the socket
 * (see descendants.h), and then one JSON object. */
#include "descendants.h"
#include "fail.h"
#include "machine.h"
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define FINISHING_SECONDS 0.25 /* for the end of a pipeline, or a handler of Ctrl-C */
#define TERMINATING_SECONDS 2.0
#define KILLING_SECONDS 0.05
enum { KILLING_ROUNDS = 100 };

typedef struct {
    int caller, child_events;
    pid_t command;
    int status, start_error;
    bool exited, paused;
} supervisor;

static void start(supervisor *self, const char *path, char *const *words) {
    sigset_t all;
    sigset_t users_mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &users_mask);
    void (*users_action)(int) = signal(SIGCHLD, SIG_DFL);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    self->child_events = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    int ends[2];
    if (self->child_events < 0 || fcntl(self->caller, F_SETFD, FD_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        refuse("cannot supervise a command: %s", strerror(errno));
    }
    self->command = fork();
    if (self->command < 0) {
        refuse("cannot start a process: %s", strerror(errno));
    }
    if (self->command == 0) {
        close(ends[0]);
        recv(ends[1], &(char){0}, 1, 0);
        signal(SIGCHLD, users_action);
        sigprocmask(SIG_SETMASK, &users_mask, NULL);
        execv(path, words);
        send(ends[1], &(int){errno}, sizeof(int), 0);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    /* Out of the job, so as to outlive a SIGKILL of its whole group. A mere group of our own would
     * change whether the kernel sees the job as orphaned, and so who gets SIGHUP. */
    setsid();
    shutdown(ends[0], SHUT_WR);
    recv(ends[0], &self->start_error, sizeof self->start_error, 0);
    close(ends[0]);
}

/* Whether any child is left. */
static bool reap(supervisor *self) {
    struct signalfd_siginfo event;
    while (read(self->child_events, &event, sizeof event) == sizeof event) {
        self->paused |= event.ssi_code == CLD_STOPPED || event.ssi_code == CLD_CONTINUED;
        if (event.ssi_code == CLD_STOPPED && event.ssi_status == SIGTTIN) {
            /* The caller has been stopped with it, and cannot say so. */
            fputs("the command waits for the terminal, which a job in the background cannot read\n",
                  stderr);
        }
    }
    for (;;) {
        int status;
        pid_t ended = waitpid(-1, &status, WNOHANG);
        if (ended <= 0) {
            return ended == 0;
        }
        if (ended == self->command && !self->exited) {
            self->exited = true;
            self->status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
}

static void await_command(supervisor *self) {
    struct pollfd events[] = {{self->child_events, POLLIN, 0}, {self->caller, POLLIN, 0}};
    while (reap(self) && !self->exited && events[1].revents == 0) {
        poll(events, 2, -1);
    }
}

static bool all_end_within(supervisor *self, double seconds) {
    double deadline = monotonic_seconds() + seconds;
    while (reap(self)) {
        double left = deadline - monotonic_seconds();
        if (left <= 0) {
            return false;
        }
        poll(&(struct pollfd){self->child_events, POLLIN, 0}, 1, 1 + (int)(1000 * left));
    }
    return true;
}

static void end_leftovers(supervisor *self) {
    if (all_end_within(self, FINISHING_SECONDS)) {
        return;
    }
    /* Named before any is signalled, or one could go unnamed by following its parent. */
    signal_descendants(0, self->caller);
    bool paused = self->paused; /* a stopped leftover has to be continued to hear SIGTERM */
    if (signal_descendants(SIGTERM, -1) > 0) {
        signal_descendants(SIGCONT, -1);
        bool ended = all_end_within(self, TERMINATING_SECONDS);
        /* Again and again, since they may fork meanwhile. */
        for (int i = 0; !ended && i < KILLING_ROUNDS && signal_descendants(SIGKILL, -1) > 0; i++) {
            ended = all_end_within(self, KILLING_SECONDS);
        }
    }
    self->paused = paused;
}

static int run(const options *given) {
    option_required(given, "--socket");
    supervisor self = {.caller = (int)option_number(given, "--socket", 0, 0, INT_MAX)};
    const char **words = option_repeated(given, "--word");
    double started = monotonic_seconds();
    start(&self, option_required(given, "--path"), (char *const *)words);
    free((void *)words);
    await_command(&self);
    end_leftovers(&self);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    double cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    dprintf(self.caller,
            "{\"start_error\": %d, \"status\": %d, \"seconds\": %.6f, \"cpu_seconds\": %.6f, "
            "\"paused\": %s}",
            self.start_error, self.status, monotonic_seconds() - started, cpu_seconds,
            self.paused ? "true" : "false");
    return 0;
}

const command supervise_command = {"supervise",
                                   "run a command, count its descendants and end what is left",
                                   "--socket DESCRIPTOR --path FILE --word WORD",
                                   "--socket 3 --path /bin/sleep --word sleep --word 1",
                                   run,
                                   NULL};
