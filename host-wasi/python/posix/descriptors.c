// Pipes, copies of descriptors, their flags and locks.
#include "internal.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

int __real_fcntl(int, int, ...);
int __real_ioctl(int, int, ...);

// Nothing here needs the preopened folder, so descriptor 3 can be what the parent made it.
__attribute__((constructor(50))) static void inherit_descriptors(void) { __tellin_inherit_descriptors(); }

static int set_inheritable(int fd, bool is_inheritable) {
    int previous;
    return checked(__tellin_inheritable(fd, is_inheritable, &previous));
}

int pipe2(int fds[2], int flags) {
    if (checked(flags & ~(O_CLOEXEC | O_NONBLOCK) ? EINVAL : __tellin_pipe(fds))) return -1;
    for (int end = 0; end < 2; end++) {
        if (!(flags & O_CLOEXEC)) set_inheritable(fds[end], true);
        if (flags & O_NONBLOCK) __real_fcntl(fds[end], F_SETFL, O_NONBLOCK);
    }
    return 0;
}

int pipe(int fds[2]) { return pipe2(fds, 0); }

static int copy_descriptor(int fd, int lowest, bool is_inheritable) {
    int copy;
    if (checked(__tellin_dup(fd, lowest, &copy))) return -1;
    if (is_inheritable) set_inheritable(copy, true);
    return copy;
}

int dup(int fd) { return copy_descriptor(fd, 0, true); }

int dup2(int from, int to) {
    int previous;
    int error = from == to ? __tellin_inheritable(from, TELLIN_KEEP, &previous) : __tellin_dup2(from, to);
    return error ? checked(error) : to;
}

int dup3(int from, int to, int flags) {
    if (checked(from == to ? EINVAL : __tellin_dup2(from, to))) return -1;
    if (flags & O_CLOEXEC) set_inheritable(to, false);
    return to;
}

int flock(int fd, int operation) {
    int kind = operation & LOCK_EX ? TELLIN_EXCLUSIVE_LOCK : operation & LOCK_SH ? TELLIN_SHARED_LOCK : TELLIN_UNLOCK;
    int error;
    do error = __tellin_lock_file(fd, kind, operation & LOCK_NB ? TELLIN_TRY : TELLIN_WAIT);
    while (__tellin_restarts(error));
    return checked(error);
}

// Where a lock's l_start is counted from, or -1.
static off_t origin(int fd, int whence) {
    struct stat found;
    switch (whence) {
    case SEEK_SET: return 0;
    case SEEK_CUR: return lseek(fd, 0, SEEK_CUR);
    case SEEK_END: return fstat(fd, &found) ? -1 : found.st_size;
    default: return checked(EINVAL);
    }
}

static int lock_range(int fd, struct flock *asked, int action) {
    static const int KINDS[] = {[F_RDLCK] = TELLIN_SHARED_LOCK, [F_WRLCK] = TELLIN_EXCLUSIVE_LOCK, [F_UNLCK] = TELLIN_UNLOCK};
    static const int TYPES[] = {[TELLIN_SHARED_LOCK] = F_RDLCK, [TELLIN_EXCLUSIVE_LOCK] = F_WRLCK, [TELLIN_UNLOCK] = F_UNLCK};
    if (asked->l_type < F_RDLCK || asked->l_type > F_UNLCK) return checked(EINVAL);
    off_t start = origin(fd, asked->l_whence);
    if (start < 0) return -1;
    start += asked->l_start;
    struct tellin_lock lock = {KINDS[asked->l_type], start, asked->l_len ? start + asked->l_len : -1, 0};
    if (asked->l_len < 0) lock = (struct tellin_lock){lock.kind, lock.end, lock.start, 0};
    int error;
    do error = __tellin_lock_range(fd, &lock, action);
    while (__tellin_restarts(error));
    if (!error && action == TELLIN_TEST) {
        off_t len = lock.end < 0 ? 0 : lock.end - lock.start;
        *asked = (struct flock){TYPES[lock.kind], SEEK_SET, lock.start, len, lock.holder};
    }
    return checked(error);
}

int __wrap_fcntl(int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    // Pointers and ints are of one size here.
    int argument = command == F_GETFD || command == F_GETFL ? 0 : va_arg(rest, int);
    va_end(rest);
    int is_inheritable;
    switch (command) {
    case F_DUPFD: return copy_descriptor(fd, argument, true);
    case F_DUPFD_CLOEXEC: return copy_descriptor(fd, argument, false);
    case F_GETFD:
        if (checked(__tellin_inheritable(fd, TELLIN_KEEP, &is_inheritable))) return -1;
        return is_inheritable ? 0 : FD_CLOEXEC;
    case F_SETFD: return set_inheritable(fd, !(argument & FD_CLOEXEC));
    case F_GETLK: return lock_range(fd, (struct flock *)argument, TELLIN_TEST);
    case F_SETLK: return lock_range(fd, (struct flock *)argument, TELLIN_TRY);
    case F_SETLKW: return lock_range(fd, (struct flock *)argument, TELLIN_WAIT);
    default: return __real_fcntl(fd, command, argument);
    }
}

int __wrap_ioctl(int fd, int request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (request != TIOCGWINSZ) return __real_ioctl(fd, request, argument);
    int size[2];
    if (checked(__tellin_terminal_size(fd, size))) return -1;
    *(struct winsize *)argument = (struct winsize){.ws_col = size[0], .ws_row = size[1]};
    return 0;
}
