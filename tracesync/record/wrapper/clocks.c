#include "clocks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { TRIES = 5 }; /* the first warms the caches, and an interrupt spoils at most one more */

void sleep_ns(int64_t ns)
{
    struct timespec time = duration(ns);
    nanosleep(&time, NULL);
}

static int64_t read_tsc(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence(); /* as the kernel does, or the processor may read the counter early */
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#elif defined(__powerpc64__)
    return (int64_t)__builtin_ppc_get_timebase();
#else
    return 0;
#endif
}

int64_t read_against(clockid_t clock, int64_t (*read)(void), int64_t *at_ns)
{
    int64_t best = 0;
    uint64_t tightest_ns = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        int64_t before_ns = read_ns(clock), value = read();
        uint64_t width_ns = (uint64_t)(read_ns(clock) - before_ns); /* huge if the clock stepped back */
        if (width_ns <= tightest_ns) {
            tightest_ns = width_ns;
            best = value;
            *at_ns = before_ns + (int64_t)width_ns / 2;
        }
    }
    return best;
}

/* The clocks are read in mirrored order around the counter, so that all the midpoints are one instant. */
Standing read_standing(void)
{
    Standing best = {0};
    int64_t tightest_ns = INT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        int64_t raw = raw_ns(), monotonic = read_ns(CLOCK_MONOTONIC), realtime = read_ns(CLOCK_REALTIME);
        int64_t tsc = read_tsc();
        int64_t realtime_width = read_ns(CLOCK_REALTIME) - realtime;
        int64_t monotonic_width = read_ns(CLOCK_MONOTONIC) - monotonic;
        int64_t width_ns = raw_ns() - raw;
        if (realtime_width < 0 || realtime_width > width_ns + MICROSECOND)
            realtime_width = 0; /* the wall clock stepped just now */
        if (width_ns < tightest_ns) {
            tightest_ns = width_ns;
            best = (Standing){raw + width_ns / 2, monotonic + monotonic_width / 2, realtime + realtime_width / 2, tsc};
        }
    }
    return best;
}

/* FNV-1a. Two of 100,000 hosts collide in one job of 4 billion. */
static uint64_t hashed(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

static uint64_t with_link(uint64_t hash, const char *path)
{
    char target[64] = {0};
    return readlink(path, target, sizeof target - 1) < 0 ? hash : hashed(hash, target);
}

static uint64_t with_contents(uint64_t hash, const char *path)
{
    char text[64] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return hash;
    if (read(file, text, sizeof text - 1) > 0)
        hash = hashed(hash, text);
    close(file);
    return hash;
}

Identity identify(char host[HOST_BYTES])
{
    memset(host, 0, HOST_BYTES);
    gethostname(host, HOST_BYTES - 1);
    uint64_t boot = with_contents(UINT64_C(0xcbf29ce484222325), "/proc/sys/kernel/random/boot_id");
    return (Identity){hashed(with_link(boot, "/proc/self/ns/time"), host), with_link(boot, "/proc/self/ns/net")};
}

uint64_t random_token(void)
{
    uint64_t token;
    if (getrandom(&token, sizeof token, GRND_NONBLOCK) == sizeof token)
        return token;
    return (uint64_t)read_ns(CLOCK_REALTIME) * (uint64_t)(2 * getpid() + 1) ^ (uint64_t)read_tsc();
}
