/* A network that loses, or doubles, some of the UDP packets: LOST and DOUBLED are shares in percent. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/socket.h>

ssize_t sendto(int socket, const void *data, size_t bytes, int flags, const struct sockaddr *to, socklen_t length)
{
    static unsigned seed = 1;
    ssize_t (*next)(int, const void *, size_t, int, const struct sockaddr *, socklen_t) = dlsym(RTLD_NEXT, "sendto");
    if (to && to->sa_family == AF_INET) {
        if (rand_r(&seed) % 100 < LOST)
            return (ssize_t)bytes;
        if (rand_r(&seed) % 100 < DOUBLED)
            next(socket, data, bytes, flags, to, length);
    }
    return next(socket, data, bytes, flags, to, length);
}
