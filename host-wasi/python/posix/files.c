// Paths, modes and owners. The machine knows the directory, so paths go to it as they are.
//
// A function named __wrap_NAME stands in for one that shares an object file with others in wasi-libc. The rest replace
// wasi-libc's by coming first.
#include "internal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

int __wasilibc_find_relpath_alloc(const char *path, const char **prefix, char **relative, size_t *room, int can_grow) {
    size_t needed = strlen(path) + 1;
    if (*room < needed) {
        char *grown = can_grow ? realloc(*relative, needed) : NULL;
        if (!grown) return checked(can_grow ? ENOMEM : ERANGE);
        *relative = grown;
        *room = needed;
    }
    memcpy(*relative, path, needed);
    *prefix = "";
    return AT_FDCWD;
}

static int open_with_mode(int at, const char *path, int flags, mode_t mode) {
    static const struct { int posix, machine; } FLAGS[] = {
        {O_RDONLY, TELLIN_READ},         {O_WRONLY, TELLIN_WRITE},       {O_APPEND, TELLIN_APPEND},
        {O_CREAT, TELLIN_CREATE},        {O_EXCL, TELLIN_EXCLUSIVE},     {O_TRUNC, TELLIN_TRUNCATE},
        {O_DIRECTORY, TELLIN_DIRECTORY}, {O_NOFOLLOW, TELLIN_NO_FOLLOW}, {O_NONBLOCK, TELLIN_NONBLOCKING},
    };
    int translated = flags & O_CLOEXEC ? 0 : TELLIN_INHERITABLE;
    for (size_t index = 0; index < sizeof FLAGS / sizeof *FLAGS; index++) {
        if (flags & FLAGS[index].posix) translated |= FLAGS[index].machine;
    }
    // Portable code takes O_RDONLY to be 0.
    if (!(flags & O_WRONLY)) translated |= TELLIN_READ;
    int fd, error;
    do error = __tellin_open(at, PATH(path), translated, mode, &fd);
    while (__tellin_restarts(error));
    return error ? checked(error) : fd;
}

int __wasilibc_nocwd_openat_nomode(int at, const char *path, int flags) {
    return open_with_mode(at, path, flags | O_CLOEXEC, 0666);
}

int __wrap_openat(int at, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_with_mode(at, path, flags, mode);
}

int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_with_mode(AT_FDCWD, path, flags, mode);
}

static struct timespec to_timespec(struct tellin_time time) {
    return (struct timespec){time.seconds, time.nanoseconds};
}

static int describe(int at, const char *path, size_t len, bool follows, struct stat *result) {
    struct tellin_stat found;
    if (checked(__tellin_stat(at, path, len, follows, &found))) return -1;
    *result = (struct stat){
        .st_dev = found.device,
        .st_ino = found.inode,
        .st_nlink = found.links,
        .st_mode = found.mode,
        .st_uid = found.uid,
        .st_gid = found.gid,
        .st_size = found.size,
        .st_blksize = 4096,
        .st_blocks = found.blocks,
        .st_atim = to_timespec(found.accessed),
        .st_mtim = to_timespec(found.modified),
        .st_ctim = to_timespec(found.changed),
    };
    return 0;
}

int __wasilibc_nocwd_fstatat(int at, const char *path, struct stat *result, int flags) {
    return describe(at, PATH(path), !(flags & AT_SYMLINK_NOFOLLOW), result);
}

int fstat(int fd, struct stat *result) { return describe(fd, ITSELF, true, result); }

int __wasilibc_nocwd_faccessat(int at, const char *path, int mode, int flags) {
    struct stat found;
    if (flags & AT_SYMLINK_NOFOLLOW && !describe(at, PATH(path), false, &found) && S_ISLNK(found.st_mode)) return 0;
    return checked(__tellin_access(at, PATH(path), mode));
}

// Looking up each entry's inode would make listing several times slower, so d_ino is all ones.
int __wrap___wasi_fd_readdir(int fd, uint8_t *buffer, size_t room, uint64_t cookie, size_t *len) {
    return __tellin_list(fd, buffer, room, cookie, len);
}

int __wrap_mkdirat(int at, const char *path, mode_t mode) { return checked(__tellin_mkdir(at, PATH(path), mode)); }
int __wrap_mkdir(const char *path, mode_t mode) { return __wrap_mkdirat(AT_FDCWD, path, mode); }

int mkfifoat(int at, const char *path, mode_t mode) { return checked(__tellin_mkfifo(at, PATH(path), mode)); }
int mkfifo(const char *path, mode_t mode) { return mkfifoat(AT_FDCWD, path, mode); }

int __wrap_fchmodat(int at, const char *path, mode_t mode, int flags) {
    struct stat found;
    if (flags & AT_SYMLINK_NOFOLLOW && !describe(at, PATH(path), false, &found) && S_ISLNK(found.st_mode)) {
        return checked(ENOTSUP);
    }
    return checked(__tellin_chmod(at, PATH(path), mode));
}

int __wrap_chmod(const char *path, mode_t mode) { return __wrap_fchmodat(AT_FDCWD, path, mode, 0); }
int __wrap_fchmod(int fd, mode_t mode) { return checked(__tellin_chmod(fd, ITSELF, mode)); }

int fchownat(int at, const char *path, uid_t uid, gid_t gid, int flags) {
    return checked(__tellin_chown(at, PATH(path), !(flags & AT_SYMLINK_NOFOLLOW), uid, gid));
}

int chown(const char *path, uid_t uid, gid_t gid) { return fchownat(AT_FDCWD, path, uid, gid, 0); }
int lchown(const char *path, uid_t uid, gid_t gid) { return fchownat(AT_FDCWD, path, uid, gid, AT_SYMLINK_NOFOLLOW); }
int fchown(int fd, uid_t uid, gid_t gid) { return checked(__tellin_chown(fd, ITSELF, true, uid, gid)); }

static int measure(int at, const char *path, size_t len, struct statvfs *result) {
    enum { BLOCK = 4096 };
    struct tellin_space space;
    if (checked(__tellin_space(at, path, len, &space))) return -1;
    *result = (struct statvfs){
        .f_bsize = BLOCK,
        .f_frsize = BLOCK,
        .f_blocks = space.bytes / BLOCK,
        .f_bfree = space.free_bytes / BLOCK,
        .f_bavail = space.free_bytes / BLOCK,
        .f_files = space.files,
        .f_ffree = space.free_files,
        .f_favail = space.free_files,
        .f_namemax = NAME_MAX,
    };
    return 0;
}

int __wrap_statvfs(const char *path, struct statvfs *result) { return measure(AT_FDCWD, PATH(path), result); }
int __wrap_fstatvfs(int fd, struct statvfs *result) { return measure(fd, ITSELF, result); }

int chdir(const char *path) { return checked(__tellin_chdir(AT_FDCWD, PATH(path))); }
int fchdir(int fd) { return checked(__tellin_chdir(fd, ITSELF)); }

char *getcwd(char *buffer, size_t room) {
    if (!buffer) {
        char found[PATH_MAX];
        return getcwd(found, sizeof found) ? strdup(found) : NULL;
    }
    size_t len;
    if (checked(room ? __tellin_getcwd(buffer, room - 1, &len) : EINVAL)) return NULL;
    buffer[len] = '\0';
    return buffer;
}

mode_t umask(mode_t mask) {
    int previous = 0;
    __tellin_umask(mask, &previous);
    return previous;
}
