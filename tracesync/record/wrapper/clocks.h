/* This host's clocks. They are read through libc, so that a preload can stand in for them. */
#pragma once
#include "base.h"

#include <time.h>

/* How the clocks stood at one instant. */
typedef struct {
    int64_t raw_ns, monotonic_ns, realtime_ns, tsc;
} Standing;

/* Hashes. Ranks with one `clock` share their clocks; ranks with one `network` share a loopback interface. */
typedef struct {
    uint64_t clock, network;
} Identity;

enum { HOST_BYTES = 256 }; /* POSIX allows 255, and the final zero */

static inline int64_t nanoseconds(struct timespec time) { return time.tv_sec * SECOND + time.tv_nsec; }

static inline struct timespec duration(int64_t ns) { return (struct timespec){ns / SECOND, ns % SECOND}; }

static inline int64_t read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds(time);
}

static inline int64_t raw_ns(void) { return read_ns(CLOCK_MONOTONIC_RAW); }

void sleep_ns(int64_t ns);

/* Calls `read` a few times, each between two readings of `clock`. Returns its value from the tightest pair,
 * and that pair's midpoint in `at_ns`. */
int64_t read_against(clockid_t clock, int64_t (*read)(void), int64_t *at_ns);

Standing read_standing(void);
Identity identify(char host[HOST_BYTES]);
uint64_t random_token(void);
