#pragma once
#include_next <sys/time.h>

#define ITIMER_REAL 0

struct itimerval { struct timeval it_interval, it_value; };

int getitimer(int, struct itimerval *);
int setitimer(int, const struct itimerval *, struct itimerval *);
