/* A UDP socket whose packets are stamped by the kernel, in the driver, where no scheduling delay reaches. */
#pragma once
#include "clocks.h"

#include <netinet/in.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

typedef struct {
    int descriptor; /* -1 when closed */
    Address address;
    uint64_t inode;
    Standing earlier; /* the kernel stamps in REALTIME, whose rate against RAW is taken from here to now */
    double slew;
} Socket;

/* Listens on one address of `interface`, or of the likeliest one if that is empty. Returns 0 or an errno. */
int open_socket(Socket *socket, const char *interface, bool loopback_reaches_all);
void close_socket(Socket *socket);

/* False once the program has closed the descriptor, whose number may then be one of its own. */
bool socket_is_ours(Socket *socket);

/* Returns a time at or before which the packet had not left, in RAW, or 0 if it could not be sent. */
int64_t send_packet(Socket *socket, const void *data, size_t bytes, const Address *to);

/* Takes one waiting packet. Returns a time at which it had arrived, in RAW; 0 if it is not of exactly this size;
 * -1 if none waits. */
int64_t receive_packet(Socket *socket, void *data, size_t bytes, Address *from);
