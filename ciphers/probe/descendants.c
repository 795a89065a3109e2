#include "descendants.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char name[64];
    char state;
    pid_t parent;
} process;

/* The file begins "PID (NAME) STATE PARENT", and the name may hold anything. */
static bool read_process(pid_t id, process *found) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    ssize_t len = read(file, text, sizeof text - 1);
    close(file);
    text[len > 0 ? len : 0] = '\0';
    const char *opening = strchr(text, '(');
    const char *closing = strrchr(text, ')');
    if (opening == NULL || closing == NULL || strlen(closing) < 5) {
        return false;
    }
    snprintf(found->name, sizeof found->name, "%.*s", (int)(closing - opening - 1), opening + 1);
    found->state = closing[2];
    found->parent = (pid_t)strtol(closing + 3, NULL, 10);
    return true;
}

static bool is_descendant(process each) {
    while (each.parent != getpid()) {
        if (!read_process(each.parent, &each)) {
            return false;
        }
    }
    return true;
}

size_t signal_descendants(int number, int report) {
    size_t count = 0;
    DIR *all = opendir("/proc");
    if (all == NULL) {
        return 0;
    }
    for (const struct dirent *entry = readdir(all); entry != NULL; entry = readdir(all)) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        process each;
        if (id <= 0 || !read_process(id, &each) || !is_descendant(each)) {
            continue;
        }
        /* A zombie gets the signal too, since its other threads may still run. */
        bool taken = kill(id, number) == 0;
        count += taken;
        if (report >= 0 && each.state != 'Z' && (taken || errno == EPERM)) {
            dprintf(report, "%c%s%c", taken ? '+' : '-', each.name, '\0');
        }
    }
    closedir(all);
    return count;
}
