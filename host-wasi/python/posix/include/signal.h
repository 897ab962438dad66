#pragma once
#include_next <signal.h>

#include <sys/types.h>

int kill(pid_t, int);
int killpg(pid_t, int);
int siginterrupt(int, int);
