#pragma once

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <tellin.h>

// A path as the imports take it.
#define PATH(path) (path), strlen(path)
#define ITSELF NULL, 0

// Turns what an import returns into what a POSIX function does.
static inline int checked(int error) {
    if (error == 0) return 0;
    errno = error;
    return -1;
}

// After a call that can wait: runs signal handlers, and says whether to make the call again.
bool __tellin_restarts(int error);
