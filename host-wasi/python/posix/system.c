// Time zones, the machine's names and limits, and its words for errors.
#include "internal.h"

#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

// A struct tm only points to its zone's name, so names are kept for good.
static const char *kept_name(const char *name) {
    static struct kept {
        struct kept *next;
        char name[sizeof(struct tellin_zone){0}.name];
    } *all;
    for (struct kept *kept = all; kept; kept = kept->next) {
        if (!strcmp(kept->name, name)) return kept->name;
    }
    struct kept *kept = malloc(sizeof *kept);
    if (!kept) return "";
    kept->next = all;
    all = kept;
    return strcpy(kept->name, name);
}

static struct tellin_zone zone_at(int64_t seconds) {
    struct tellin_zone zone = {.name = "UTC"};
    const char *tz = getenv("TZ");
    if (tz && strcmp(tz, "UTC")) __tellin_zone(PATH(tz), seconds, &zone);
    return zone;
}

// The zone at the moment when the clocks show `shown`. Of two such moments it takes the earlier.
static struct tellin_zone zone_showing(int64_t shown) {
    enum { DAY = 86400 };
    struct tellin_zone before = zone_at(shown - DAY), after = zone_at(shown + DAY);
    if (zone_at(shown - before.offset).offset == before.offset) return before;
    return zone_at(shown - after.offset).offset == after.offset ? after : before;
}

// wasi-libc's localtime and mktime ask this. `opposite` is the offset in the other season.
void __wrap___secs_to_zone(long long seconds, int is_local, int *is_summer, int *offset, long *opposite, const char **name) {
    enum { QUARTER = 91 * 86400 };
    struct tellin_zone zone = is_local ? zone_showing(seconds) : zone_at(seconds);
    *is_summer = zone.is_summer;
    *offset = zone.offset;
    *name = kept_name(zone.name);
    if (!opposite) return;
    *opposite = zone.offset;
    for (int quarter = 1; quarter < 4; quarter++) {
        struct tellin_zone other = zone_at(seconds + quarter * QUARTER);
        if (other.is_summer != zone.is_summer) *opposite = other.offset;
    }
}

// Each conversion reads TZ anew.
void tzset(void) {}

static void read_name(int field, char *buffer, size_t room) {
    size_t len = 0;
    __tellin_system_name(field, buffer, room - 1, &len);
    buffer[len] = '\0';
}

int uname(struct utsname *names) {
    *names = (struct utsname){.version = "tellin"};
    read_name(0, names->sysname, sizeof names->sysname);
    read_name(1, names->nodename, sizeof names->nodename);
    read_name(2, names->release, sizeof names->release);
    read_name(3, names->machine, sizeof names->machine);
    return 0;
}

int gethostname(char *buffer, size_t room) {
    if (room) read_name(1, buffer, room);
    return 0;
}

long __real_sysconf(int);

long __wrap_sysconf(int name) {
    enum { OPEN_FILES = 7 };
    struct tellin_limit limit;
    return name == _SC_OPEN_MAX && !__tellin_limit(OPEN_FILES, NULL, &limit) ? limit.soft : __real_sysconf(name);
}

char *__real_strerror(int);

// The machine's own words name the limit that was reached, or say that a file is hidden.
char *__wrap_strerror(int error) {
    static char words[256];
    size_t len;
    if (__tellin_explain(error, words, sizeof words - 1, &len)) return __real_strerror(error);
    words[len] = '\0';
    return words;
}
