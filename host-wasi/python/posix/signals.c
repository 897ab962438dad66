// Signal handlers. WebAssembly cannot be interrupted, so the machine sets a flag, and handlers run when it is seen.
#include "internal.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

enum { SIGNALS = 65 };
static const int64_t SECOND = 1000000000;

static void (*handlers[SIGNALS])(int);
// By default a handler makes a waiting call fail with EINTR.
static bool restarts_calls[SIGNALS];
static volatile uint32_t have_signals_come;

// Only their addresses are used, as SIG_IGN and SIG_ERR.
void __SIG_IGN(int number) {}
void __SIG_ERR(int number) { abort(); }

__attribute__((constructor(50))) static void watch_for_signals(void) { __tellin_flag_signals(&have_signals_come, 1); }

// Returns whether a handler ran that interrupts calls.
static bool run_handlers(void) {
    int saved_errno = errno, number;
    bool interrupts = false;
    have_signals_come = 0;
    while (!__tellin_take_signal(&number) && number) {
        if (!handlers[number]) continue;
        interrupts |= !restarts_calls[number];
        handlers[number](number);
    }
    errno = saved_errno;
    return interrupts;
}

void tellin_deliver_signals(void) {
    if (have_signals_come) run_handlers();
}

bool __tellin_restarts(int error) {
    if (error == EINTR) return !run_handlers();
    tellin_deliver_signals();
    return false;
}

void (*signal(int number, void (*handler)(int)))(int) {
    int setting = handler == SIG_DFL ? TELLIN_DEFAULT : handler == SIG_IGN ? TELLIN_IGNORE : TELLIN_CATCH, previous;
    if (checked(__tellin_disposition(number, setting, &previous))) return SIG_ERR;
    void (*previous_handler)(int) = handlers[number];
    // The handler stays otherwise, since this may be a child that is being prepared.
    if (setting == TELLIN_CATCH) handlers[number] = handler;
    return previous == TELLIN_DEFAULT ? SIG_DFL : previous == TELLIN_IGNORE ? SIG_IGN : previous_handler;
}

int siginterrupt(int number, int interrupts) {
    if (number < 1 || number >= SIGNALS) return checked(EINVAL);
    restarts_calls[number] = !interrupts;
    return 0;
}

int kill(pid_t target, int number) {
    int result = checked(__tellin_kill(target, number));
    tellin_deliver_signals();
    return result;
}

int killpg(pid_t group, int number) { return group < 0 ? checked(EINVAL) : kill(-group, number); }
int raise(int number) { return kill(getpid(), number); }

static int64_t to_nanoseconds(struct timeval time) {
    return time.tv_sec >= INT64_MAX / SECOND ? INT64_MAX : time.tv_sec * SECOND + time.tv_usec * 1000;
}

static struct timeval to_timeval(int64_t nanoseconds) {
    return (struct timeval){nanoseconds / SECOND, nanoseconds % SECOND / 1000};
}

int setitimer(int which, const struct itimerval *setting, struct itimerval *previous) {
    struct tellin_alarm next, last;
    if (setting) next = (struct tellin_alarm){to_nanoseconds(setting->it_value), to_nanoseconds(setting->it_interval)};
    if (checked(which == ITIMER_REAL ? __tellin_alarm(setting ? &next : NULL, &last) : EINVAL)) return -1;
    if (previous) *previous = (struct itimerval){to_timeval(last.interval), to_timeval(last.delay)};
    return 0;
}

int getitimer(int which, struct itimerval *result) { return setitimer(which, NULL, result); }

unsigned alarm(unsigned seconds) {
    struct tellin_alarm last = {0};
    __tellin_alarm(&(struct tellin_alarm){seconds * SECOND, 0}, &last);
    return (last.delay + SECOND - 1) / SECOND;
}

int __real___wasi_fd_read(int, const __wasi_iovec_t *, size_t, size_t *);
int __real___wasi_fd_write(int, const __wasi_ciovec_t *, size_t, size_t *);
int __real___wasi_poll_oneoff(const __wasi_subscription_t *, __wasi_event_t *, size_t, size_t *);

int __wrap___wasi_fd_read(int fd, const __wasi_iovec_t *vectors, size_t count, size_t *len) {
    int error;
    do error = __real___wasi_fd_read(fd, vectors, count, len);
    while (__tellin_restarts(error));
    return error;
}

int __wrap___wasi_fd_write(int fd, const __wasi_ciovec_t *vectors, size_t count, size_t *len) {
    int error;
    do error = __real___wasi_fd_write(fd, vectors, count, len);
    while (__tellin_restarts(error));
    return error;
}

int __wrap___wasi_poll_oneoff(const __wasi_subscription_t *awaited, __wasi_event_t *events, size_t count, size_t *len) {
    int error = __real___wasi_poll_oneoff(awaited, events, count, len);
    tellin_deliver_signals();
    return error;
}

static int64_t time_on(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

// wasi-libc's turns EINTR into ENOTSUP.
int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND) return EINVAL;
    int64_t duration = time->tv_sec >= INT64_MAX / SECOND ? INT64_MAX : time->tv_sec * SECOND + time->tv_nsec;
    int64_t start = time_on(clock);
    if (flags & TIMER_ABSTIME) duration = duration > start ? duration - start : 0;
    __wasi_subscription_t timer = {
        .u.tag = __WASI_EVENTTYPE_CLOCK,
        .u.u.clock = {.id = __WASI_CLOCKID_MONOTONIC, .timeout = duration},
    };
    __wasi_event_t event;
    size_t count;
    int error = __wrap___wasi_poll_oneoff(&timer, &event, 1, &count);
    if (error == EINTR && left) {
        int64_t rest = duration - (time_on(clock) - start);
        *left = rest > 0 ? (struct timespec){rest / SECOND, rest % SECOND} : (struct timespec){0};
    }
    return error;
}

int pause(void) { return checked(__wrap_clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){INT64_MAX}, NULL)); }
