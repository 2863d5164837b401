/* Plays a cluster on one machine. Preloaded into an MPI job, it gives each rank the name and the clocks of a
 * pretend host.
 *
 *   cc -O2 -shared -fPIC skew.c -o libskew.so -ldl -lm
 *   SKEW_HOSTS='alpha;beta,offset_s=7200,drift_ppm=200' LD_PRELOAD=$PWD/libskew.so tracesync run -- mpirun -n 2 ./app
 *
 * SKEW_HOSTS     hosts with ';' between; each is a name, then any of the settings below with ',' between
 * SKEW_RANKS     each rank's host, as in '0,0,1,1,2'; by default the ranks go round the hosts
 * SKEW_EPOCH_NS  the true time from which drift and wander count; by default 0, the machine's boot
 *
 * The true time is the machine's own CLOCK_MONOTONIC_RAW. A program reads it with skew_true_ns().
 * Processes that are no rank, such as the launcher, are left alone. The TSC cannot be skewed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static struct {
    char name[sizeof((struct utsname *)0)->nodename]; /* empty in a process that is no rank */
    double offset_s, drift_ppm;                       /* of MONOTONIC_RAW, and so of MONOTONIC */
    double wander_us, wander_period_s;                /* a sine on top of that */
    double monotonic_offset_s;                        /* of MONOTONIC against MONOTONIC_RAW */
    double ntp_ppm;                                   /* MONOTONIC's rate changes by this much every second */
    double realtime_offset_s;                         /* if not 0, REALTIME and packet stamps also drift and wander */
    double step_s, step_at_s;                         /* REALTIME jumps by the first, so long after the epoch */
} host = {.wander_period_s = 20};

static int64_t epoch_ns;

static int64_t nanoseconds(struct timespec time) { return time.tv_sec * SECOND + time.tv_nsec; }

static struct timespec as_timespec(int64_t ns) { return (struct timespec){ns / SECOND, ns % SECOND}; }

static int real_clock_gettime(clockid_t clock, struct timespec *time)
{
    static __typeof__(clock_gettime) *next;
    if (!next)
        next = NEXT(clock_gettime);
    return next(clock, time);
}

static int64_t real_ns(clockid_t clock)
{
    struct timespec time;
    real_clock_gettime(clock, &time);
    return nanoseconds(time);
}

int64_t skew_true_ns(void) { return real_ns(CLOCK_MONOTONIC_RAW); }

static double age_s(int64_t true_ns) { return (double)(true_ns - epoch_ns) / SECOND; }

static double oscillator_gain_ns(int64_t true_ns)
{
    double t = age_s(true_ns);
    double wander_us = host.wander_us ? host.wander_us * sin(2 * M_PI * t / host.wander_period_s) : 0;
    return 1e3 * (host.drift_ppm * t + wander_us);
}

/* The rate is 0, +1, 0 and -1 times ntp_ppm in turn, a second each. */
static double ntp_gain_ns(int64_t true_ns)
{
    double t = age_s(true_ns), phase = t - 4 * floor(t / 4);
    return 1e3 * host.ntp_ppm * (fmin(fmax(phase - 1, 0), 1) - fmax(phase - 3, 0));
}

/* What this host's CLOCK_MONOTONIC_RAW or CLOCK_MONOTONIC reads at a true time. */
int64_t skew_local_ns(clockid_t clock, int64_t true_ns)
{
    double gain_ns = host.offset_s * SECOND + oscillator_gain_ns(true_ns);
    if (clock == CLOCK_MONOTONIC && host.name[0])
        gain_ns += host.monotonic_offset_s * SECOND + ntp_gain_ns(true_ns);
    return true_ns + llround(gain_ns);
}

static int64_t realtime_gain_ns(int64_t true_ns)
{
    double gain_ns = host.realtime_offset_s ? host.realtime_offset_s * SECOND + oscillator_gain_ns(true_ns) : 0;
    return llround(gain_ns + (age_s(true_ns) >= host.step_at_s ? host.step_s * SECOND : 0));
}

static bool skews_realtime(void) { return host.realtime_offset_s || host.step_s; }

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (host.name[0] && (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)) {
        *time = as_timespec(skew_local_ns(clock, skew_true_ns()));
    } else if (clock == CLOCK_REALTIME && skews_realtime()) {
        /* As much work before the reading as after it, or a reading between two others would seem off centre. */
        int64_t before_ns = realtime_gain_ns(skew_true_ns()), now_ns = real_ns(clock);
        int64_t after_ns = realtime_gain_ns(skew_true_ns());
        *time = as_timespec(now_ns + (llabs(after_ns - before_ns) < 2 ? before_ns : after_ns));
    } else {
        return real_clock_gettime(clock, time);
    }
    return 0;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (zone)
        memset(zone, 0, sizeof(struct timezone));
    *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

/* The kernel stamps packets with its own REALTIME. */
ssize_t recvmsg(int socket, struct msghdr *message, int flags)
{
    static __typeof__(recvmsg) *next;
    if (!next)
        next = NEXT(recvmsg);
    ssize_t length = next(socket, message, flags);
    if (length < 0 || !skews_realtime())
        return length;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_TIMESTAMPING) {
            struct timespec stamp;
            memcpy(&stamp, CMSG_DATA(part), sizeof stamp);
            int64_t age_ns = real_ns(CLOCK_REALTIME) - nanoseconds(stamp);
            stamp = as_timespec(nanoseconds(stamp) + realtime_gain_ns(skew_true_ns() - age_ns));
            memcpy(CMSG_DATA(part), &stamp, sizeof stamp);
        }
    return length;
}

/* The kernel keeps deadlines in its own clocks. Python's sleep and its locks wait for such deadlines. */
static struct timespec real_deadline(clockid_t clock, const struct timespec *deadline)
{
    struct timespec now;
    clock_gettime(clock, &now);
    int64_t ns = real_ns(clock) + nanoseconds(*deadline) - nanoseconds(now);
    return as_timespec(ns < 0 ? 0 : ns);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    struct timespec real = flags & TIMER_ABSTIME ? real_deadline(clock, time) : *time;
    return NEXT(clock_nanosleep)(clock, flags, &real, left);
}

int sem_clockwait(sem_t *restrict semaphore, clockid_t clock, const struct timespec *restrict deadline)
{
    struct timespec real = real_deadline(clock, deadline);
    return NEXT(sem_clockwait)(semaphore, clock, &real);
}

/* MPI and its transports would look a pretend name up, or try to connect to it. */
static bool may_see_pretend_name(void *caller)
{
    static const char *const barred[] = {"libmpi", "libpmi", "libopen-", "libprrte", "libmca_", "mca_", "libfabric",
                                         "libuc",  "libpsm", "libhwloc", "libevent", "libibverbs", "librdmacm"};
    Dl_info object;
    if (!host.name[0] || !dladdr(caller, &object))
        return false;
    const char *name = basename(object.dli_fname);
    for (size_t i = 0; i < COUNT(barred); i++)
        if (strncmp(name, barred[i], strlen(barred[i])) == 0)
            return false;
    return !strstr(name, "-fi.so");
}

int gethostname(char *name, size_t room)
{
    if (!may_see_pretend_name(__builtin_return_address(0)))
        return NEXT(gethostname)(name, room);
    snprintf(name, room, "%s", host.name);
    return 0;
}

int uname(struct utsname *system)
{
    int result = NEXT(uname)(system);
    if (result == 0 && may_see_pretend_name(__builtin_return_address(0)))
        strcpy(system->nodename, host.name);
    return result;
}

/* A copy of the item at `index` in a list, counting round and round. */
static char *item_at(const char *list, char separator, long index)
{
    long count = 1;
    for (const char *letter = list; *letter; letter++)
        count += *letter == separator;
    for (index %= count; index > 0; index--)
        list = strchr(list, separator) + 1;
    return strndup(list, (size_t)(strchrnul(list, separator) - list));
}

static void apply_setting(char *setting)
{
#define SETTING(name) {#name, &host.name}
    const struct {
        const char *name;
        double *value;
    } known[] = {SETTING(offset_s),           SETTING(drift_ppm), SETTING(wander_us),         SETTING(wander_period_s),
                 SETTING(monotonic_offset_s), SETTING(ntp_ppm),   SETTING(realtime_offset_s), SETTING(step_s),
                 SETTING(step_at_s)};
    const char *name = strsep(&setting, "=");
    for (size_t i = 0; setting && i < COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0 && sscanf(setting, "%lf", known[i].value) == 1)
            return;
    fprintf(stderr, "skew: SKEW_HOSTS has no setting %s that takes this value; samples/skew.c lists them\n", name);
    _exit(2);
}

__attribute__((constructor)) static void become_host(void)
{
    const char *hosts = getenv("SKEW_HOSTS"), *layout = getenv("SKEW_RANKS"), *epoch = getenv("SKEW_EPOCH_NS");
    const char *rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK") ?: getenv("PMIX_RANK");
    if (!hosts || !rank)
        return;
    epoch_ns = epoch ? atoll(epoch) : 0;
    char *place = layout ? item_at(layout, ',', atol(rank)) : strdup(rank);
    char *description = item_at(hosts, ';', atol(place)), *rest = description;
    const char *name = strsep(&rest, ",");
    while (rest)
        apply_setting(strsep(&rest, ","));
    snprintf(host.name, sizeof host.name, "%s", name);
    free(description);
    free(place);
}
