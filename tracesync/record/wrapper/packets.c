#include "packets.h"

#include <errno.h>
#include <ifaddrs.h>
#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SLEW 1e-3                      /* NTP may change a clock's rate by 500 ppm, and slew it by 500 more */
#define MAX_AGE_NS (10 * MILLISECOND)      /* an older stamp may lie across a change of rate */
#define MIN_BASELINE_NS (20 * MILLISECOND) /* gives the rate to 1 ppm */

static bool has_default_route(const char *interface)
{
    char line[256], name[IF_NAMESIZE], destination[9];
    bool found = false;
    FILE *routes = fopen("/proc/net/route", "re");
    while (routes && !found && fgets(line, sizeof line, routes))
        found = sscanf(line, "%15s %8s", name, destination) == 2 && !strcmp(name, interface) &&
                !strcmp(destination, "00000000");
    if (routes)
        fclose(routes);
    return found;
}

/* 0 for an address that will not do. */
static int merit(const struct ifaddrs *entry, const char *interface, bool loopback_reaches_all)
{
    const Address *address = (const Address *)entry->ifa_addr;
    if (!address || !(entry->ifa_flags & IFF_RUNNING))
        return 0;
    bool v4 = address->any.sa_family == AF_INET;
    /* A link-local address holds an interface number, which means nothing to another host. */
    if (!v4 && (address->any.sa_family != AF_INET6 || IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr)))
        return 0;
    if (*interface)
        return strcmp(entry->ifa_name, interface) ? 0 : 1 + v4;
    if (!(entry->ifa_flags & IFF_LOOPBACK) == loopback_reaches_all)
        return 0;
    return 1 + 2 * v4 + has_default_route(entry->ifa_name);
}

static int choose_address(Address *chosen, const char *interface, bool loopback_reaches_all)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries))
        return errno;
    int best = 0;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        int its = merit(entry, interface, loopback_reaches_all);
        if (its > best) {
            best = its;
            bool v4 = entry->ifa_addr->sa_family == AF_INET;
            memcpy(chosen, entry->ifa_addr, v4 ? sizeof chosen->v4 : sizeof chosen->v6);
        }
    }
    freeifaddrs(entries);
    return best ? 0 : ENODEV;
}

int open_socket(Socket *self, const char *interface, bool loopback_reaches_all)
{
    *self = (Socket){.descriptor = -1, .earlier = read_standing()};
    Address address = {0};
    int error = choose_address(&address, interface, loopback_reaches_all);
    if (error)
        return error;
    socklen_t length = sizeof address;
    struct stat status;
    int descriptor = socket(address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    if (bind(descriptor, &address.any, length) || getsockname(descriptor, &address.any, &length) ||
        fstat(descriptor, &status)) {
        error = errno;
        close(descriptor);
        return error;
    }
    /* Where the kernel refuses, readings of the clock around each call still give true, if wider, bounds. */
    int stamps = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE |
                 SOF_TIMESTAMPING_OPT_TSONLY;
    setsockopt(descriptor, SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps);
    self->descriptor = descriptor;
    self->address = address;
    self->inode = status.st_ino;
    return 0;
}

bool socket_is_ours(Socket *self)
{
    struct stat status;
    if (self->descriptor >= 0 &&
        (fstat(self->descriptor, &status) || !S_ISSOCK(status.st_mode) || status.st_ino != self->inode))
        self->descriptor = -1;
    return self->descriptor >= 0;
}

void close_socket(Socket *self)
{
    if (socket_is_ours(self))
        close(self->descriptor);
    self->descriptor = -1;
}

/* 0 where the wall clock was stepped, or the stamp is too old to place. */
static int64_t in_raw(Socket *self, int64_t realtime_ns)
{
    Standing now = read_standing();
    int64_t baseline_ns = greatest(now.raw_ns - self->earlier.raw_ns, 1), age_ns = now.realtime_ns - realtime_ns;
    double gain_ns = (double)(now.realtime_ns - self->earlier.realtime_ns - baseline_ns);
    double most_ns = MAX_SLEW * (double)baseline_ns + MICROSECOND;
    bool stepped = gain_ns > most_ns || gain_ns < -most_ns;
    if (!stepped && baseline_ns >= MIN_BASELINE_NS)
        self->slew = gain_ns / (double)baseline_ns;
    if (stepped || baseline_ns >= MIN_BASELINE_NS)
        self->earlier = now;
    if (stepped || age_ns < 0 || age_ns > MAX_AGE_NS)
        return 0;
    return now.raw_ns - (int64_t)((double)age_ns / (1 + self->slew));
}

/* Returns what recvmsg does, and the kernel's stamp, or 0, in `realtime_ns`. */
static ssize_t take(Socket *self, void *data, size_t bytes, Address *from, int flags, int64_t *realtime_ns)
{
    union {
        struct cmsghdr aligned;
        char room[512];
    } control;
    struct msghdr message = {
        .msg_name = from,
        .msg_namelen = from ? sizeof *from : 0,
        .msg_iov = &(struct iovec){data, bytes},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t length = recvmsg(self->descriptor, &message, flags | MSG_DONTWAIT);
    if (length < 0)
        return length;
    *realtime_ns = 0;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part))
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_TIMESTAMPING) {
            struct scm_timestamping stamps;
            memcpy(&stamps, CMSG_DATA(part), sizeof stamps);
            *realtime_ns = nanoseconds(stamps.ts[0]);
        }
    return length;
}

/* Empties the queue of departure stamps. A packet may get several on its way out, and the first is never late. */
static int64_t first_departure(Socket *self)
{
    int64_t first_ns = 0, realtime_ns;
    while (take(self, NULL, 0, NULL, MSG_ERRQUEUE, &realtime_ns) >= 0)
        first_ns = first_ns ? first_ns : realtime_ns;
    return first_ns;
}

/* A driver that is not busy stamps the packet before sendto returns. A stamp that comes later is not waited for. */
int64_t send_packet(Socket *self, const void *data, size_t bytes, const Address *to)
{
    int64_t before_ns = raw_ns();
    if (sendto(self->descriptor, data, bytes, MSG_NOSIGNAL, &to->any, sizeof *to) < 0)
        return 0;
    int64_t realtime_ns = first_departure(self);
    return greatest(before_ns, realtime_ns ? in_raw(self, realtime_ns) : 0);
}

int64_t receive_packet(Socket *self, void *data, size_t bytes, Address *from)
{
    int64_t realtime_ns = 0;
    ssize_t length = take(self, data, bytes, from, MSG_TRUNC, &realtime_ns);
    if (length < 0) {
        first_departure(self); /* a late one would keep waking the thread */
        return -1;
    }
    if ((size_t)length != bytes)
        return 0;
    int64_t arrived_ns = realtime_ns ? in_raw(self, realtime_ns) : 0;
    return arrived_ns ? arrived_ns : raw_ns();
}
