// Starting programs and waiting for them, and who this process is.
#include "internal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wasi/libc-environ.h>

static struct tellin_identity identity(void) {
    struct tellin_identity own = {0};
    __tellin_identity(0, &own);
    return own;
}

pid_t getpid(void) { return identity().pid; }
pid_t getppid(void) { return identity().parent; }
pid_t getpgrp(void) { return identity().group; }
uid_t getuid(void) { return identity().uid; }
uid_t geteuid(void) { return identity().uid; }
gid_t getgid(void) { return identity().gid; }
gid_t getegid(void) { return identity().gid; }

int getgroups(int room, gid_t groups[]) {
    if (room > 0) groups[0] = getgid();
    return 1;
}

pid_t getpgid(pid_t pid) {
    struct tellin_identity other;
    return checked(__tellin_identity(pid, &other)) ? -1 : other.group;
}

int setpgid(pid_t pid, pid_t group) { return checked(__tellin_set_group(pid, group)); }

// The machine has no sessions. What callers want of one is a group of their own.
pid_t setsid(void) { return setpgid(0, 0) ? -1 : getpid(); }

pid_t tellin_begin_child(void) {
    int pid;
    return checked(__tellin_begin_child(&pid)) ? -1 : pid;
}

void tellin_abandon_child(void) { __tellin_abandon_child(); }

// The strings in a row, each with its NUL.
static char *joined(char *const strings[], size_t *len) {
    *len = 0;
    for (char *const *string = strings; *string; string++) *len += strlen(*string) + 1;
    char *all = malloc(*len + 1), *next = all;
    for (char *const *string = strings; all && *string; string++) next = stpcpy(next, *string) + 1;
    return all;
}

int execve(const char *path, char *const args[], char *const env[]) {
    size_t args_len, env_len;
    char *all_args = joined(args, &args_len), *all_env = joined(env, &env_len);
    int error = all_args && all_env ? __tellin_exec(PATH(path), all_args, args_len, all_env, env_len) : ENOMEM;
    free(all_args);
    free(all_env);
    return checked(error);
}

int execv(const char *path, char *const args[]) { return execve(path, args, __wasilibc_get_environ()); }

pid_t waitpid(pid_t pid, int *status, int options) {
    int found[2], error;
    do error = __tellin_wait(pid, options, found);
    while (__tellin_restarts(error));
    if (checked(error)) return -1;
    if (status && found[0]) *status = found[1];
    return found[0];
}

pid_t wait(int *status) { return waitpid(-1, status, 0); }

// Starts a shell, whose descriptor `to` is a copy of `from` unless that is -1.
static pid_t start_shell(const char *command, int from, int to) {
    pid_t child = tellin_begin_child();
    if (child < 0) return -1;
    char *args[] = {"sh", "-c", (char *)command, NULL};
    if ((from < 0 || !checked(__tellin_dup2(from, to))) && !execv("/bin/sh", args)) return child;
    tellin_abandon_child();
    return -1;
}

static int status_of(pid_t child) {
    int status;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) return -1;
    }
    return status;
}

int system(const char *command) {
    if (!command) return 1;
    pid_t child = start_shell(command, -1, -1);
    if (child < 0) return -1;
    // These keys are meant for the command alone.
    void (*on_interrupt)(int) = signal(SIGINT, SIG_IGN), (*on_quit)(int) = signal(SIGQUIT, SIG_IGN);
    int status = status_of(child);
    signal(SIGINT, on_interrupt);
    signal(SIGQUIT, on_quit);
    return status;
}

static struct piped {
    FILE *stream;
    pid_t child;
    struct piped *next;
} *all_piped;

FILE *popen(const char *command, const char *mode) {
    int fds[2], theirs = mode[0] == 'r' ? STDOUT_FILENO : STDIN_FILENO, ours = 1 - theirs;
    if (checked(mode[0] == 'r' || mode[0] == 'w' ? __tellin_pipe(fds) : EINVAL)) return NULL;
    struct piped *piped = malloc(sizeof *piped);
    FILE *stream = piped ? fdopen(fds[ours], mode) : NULL;
    pid_t child = stream ? start_shell(command, fds[theirs], theirs) : -1;
    close(fds[theirs]);
    if (child < 0) {
        stream ? fclose(stream) : close(fds[ours]);
        free(piped);
        return NULL;
    }
    *piped = (struct piped){stream, child, all_piped};
    all_piped = piped;
    return stream;
}

int pclose(FILE *stream) {
    struct piped **link = &all_piped;
    while (*link && (*link)->stream != stream) link = &(*link)->next;
    if (!*link) return checked(ECHILD);
    struct piped found = **link;
    free(*link);
    *link = found.next;
    fclose(stream);
    return status_of(found.child);
}

static struct tellin_times cpu_times(void) {
    struct tellin_times used = {0};
    __tellin_times(&used);
    return used;
}

// wasi-libc counts clock ticks in nanoseconds.
clock_t clock(void) { return cpu_times().own; }

clock_t times(struct tms *result) {
    struct tellin_times used = cpu_times();
    *result = (struct tms){.tms_utime = used.own, .tms_cutime = used.children};
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * CLOCKS_PER_SEC + now.tv_nsec;
}

int getrusage(int who, struct rusage *result) {
    struct tellin_times used = cpu_times();
    int64_t microseconds = (who == RUSAGE_CHILDREN ? used.children : used.own) / 1000;
    *result = (struct rusage){.ru_utime = {microseconds / 1000000, microseconds % 1000000}};
    return 0;
}
