// The import module `tellin`, which docs/programs.md describes, and what this library offers beyond POSIX.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// Each import returns 0 or an errno.
#define TELLIN_IMPORT(name) __attribute__((import_module("tellin"), import_name(#name))) int __tellin_##name

enum {
    TELLIN_READ = 1,
    TELLIN_WRITE = 2,
    TELLIN_APPEND = 4,
    TELLIN_CREATE = 8,
    TELLIN_EXCLUSIVE = 16,
    TELLIN_TRUNCATE = 32,
    TELLIN_DIRECTORY = 64,
    TELLIN_NO_FOLLOW = 128,
    TELLIN_NONBLOCKING = 256,
    TELLIN_INHERITABLE = 512,
};
enum { TELLIN_UNLOCK, TELLIN_SHARED_LOCK, TELLIN_EXCLUSIVE_LOCK };
enum { TELLIN_TRY, TELLIN_WAIT, TELLIN_TEST };
enum { TELLIN_DEFAULT, TELLIN_IGNORE, TELLIN_CATCH };
enum { TELLIN_ECHO = 1, TELLIN_LINES = 2 };
// In place of a new setting, it only asks for the present one.
enum { TELLIN_KEEP = -1 };

struct tellin_time { int64_t seconds, nanoseconds; };
struct tellin_stat {
    int64_t device, inode, links, mode, uid, gid, size, blocks;
    struct tellin_time accessed, modified, changed;
};
struct tellin_space { int64_t bytes, free_bytes, files, free_files; };
// An `end` of -1 stands for any length.
struct tellin_lock { int64_t kind, start, end, holder; };
struct tellin_identity { int64_t pid, parent, group, uid, gid; };
// In nanoseconds.
struct tellin_alarm { int64_t delay, interval; };
struct tellin_times { int64_t own, children; };
// -1 is unlimited.
struct tellin_limit { int64_t soft, hard; };
struct tellin_zone { int64_t offset, is_summer; char name[16]; };

// A path starts at a folder's descriptor, or at AT_FDCWD. A null path stands for the descriptor itself.
TELLIN_IMPORT(open)(int at, const char *path, size_t len, int flags, int mode, int *fd);
TELLIN_IMPORT(stat)(int at, const char *path, size_t len, int follows, struct tellin_stat *);
TELLIN_IMPORT(access)(int at, const char *path, size_t len, int mode);
TELLIN_IMPORT(mkdir)(int at, const char *path, size_t len, int mode);
TELLIN_IMPORT(mkfifo)(int at, const char *path, size_t len, int mode);
TELLIN_IMPORT(chmod)(int at, const char *path, size_t len, int mode);
TELLIN_IMPORT(chown)(int at, const char *path, size_t len, int follows, int uid, int gid);
TELLIN_IMPORT(space)(int at, const char *path, size_t len, struct tellin_space *);
TELLIN_IMPORT(chdir)(int at, const char *path, size_t len);
TELLIN_IMPORT(getcwd)(char *buffer, size_t room, size_t *len);
TELLIN_IMPORT(umask)(int mask, int *previous);
TELLIN_IMPORT(list)(int fd, uint8_t *buffer, size_t room, uint64_t cookie, size_t *len);

TELLIN_IMPORT(inherit_descriptors)(void);
TELLIN_IMPORT(pipe)(int fds[2]);
TELLIN_IMPORT(dup)(int fd, int lowest, int *copy);
TELLIN_IMPORT(dup2)(int from, int to);
TELLIN_IMPORT(inheritable)(int fd, int setting, int *previous);
TELLIN_IMPORT(lock_file)(int fd, int kind, int action);
TELLIN_IMPORT(lock_range)(int fd, struct tellin_lock *, int action);
TELLIN_IMPORT(terminal_size)(int fd, int columns_and_rows[2]);
TELLIN_IMPORT(terminal_mode)(int fd, int setting, int *previous);

TELLIN_IMPORT(identity)(int pid, struct tellin_identity *);
TELLIN_IMPORT(set_group)(int pid, int group);
TELLIN_IMPORT(begin_child)(int *pid);
TELLIN_IMPORT(abandon_child)(void);
TELLIN_IMPORT(exec)(const char *path, size_t len, const char *args, size_t args_len, const char *env, size_t env_len);
TELLIN_IMPORT(wait)(int pid, int options, int pid_and_status[2]);
TELLIN_IMPORT(limit)(int resource, const struct tellin_limit *setting, struct tellin_limit *previous);
TELLIN_IMPORT(times)(struct tellin_times *);

TELLIN_IMPORT(kill)(int target, int signal);
TELLIN_IMPORT(disposition)(int signal, int setting, int *previous);
TELLIN_IMPORT(take_signal)(int *signal);
TELLIN_IMPORT(flag_signals)(volatile void *word, uint32_t bits);
TELLIN_IMPORT(alarm)(const struct tellin_alarm *setting, struct tellin_alarm *previous);

TELLIN_IMPORT(zone)(const char *tz, size_t len, int64_t seconds, struct tellin_zone *);
TELLIN_IMPORT(system_name)(int field, char *buffer, size_t room, size_t *len);
TELLIN_IMPORT(explain)(int error, char *buffer, size_t room, size_t *len);

// Like vfork, but it returns once: with the child's ID, or -1. Until `execve` succeeds, which here returns 0, or
// `tellin_abandon_child` is called, calls act on the child.
pid_t tellin_begin_child(void);
void tellin_abandon_child(void);

// Runs the handlers of the signals that have come. Reads, writes and waits do so; a long computation has to itself.
void tellin_deliver_signals(void);
