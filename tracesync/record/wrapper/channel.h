/* A private communicator over all ranks. Nothing here blocks inside MPI, which would spin: a rank that waits
 * gives its core to the ranks that are being timed. After an MPI error every call returns at once. */
#pragma once
#include "library.h"

/* One leg of a ping-pong. */
typedef struct {
    int64_t stamp_ns;
    uint64_t core; /* the sender's, unique across machines */
    int64_t last;  /* the parent's flag that this is its last */
} Ping;

typedef struct {
    Slot slot;
    Handle comm;
    int rank, ranks;
    int64_t patience_ns; /* while not 0, a wait that lasts longer ends the job */
    Ping heard;          /* here, since it must outlive a receive that an error leaves pending */
    bool failed;
    bool sharing_core; /* with the next sender, as the caller knows or else the last wait suggests */
    int slices_lost;   /* to other work on this core, while making way */
} Channel;

/* Collective. Sets the channel's patience, by default if `patience_ns` is 0. The caller clears it once the other
 * ranks have shown that they are the wrapper: the program's own MPI_Comm_dup can answer this call. */
void open_channel(Channel *channel, int64_t patience_ns);
void close_channel(Channel *channel);

Slot start_send(Channel *channel, const void *data, size_t bytes, int to);
Slot start_receive(Channel *channel, void *data, size_t bytes, int from);

/* For a message that is being timed: polls without pause for as long as a prompt answer takes. */
void await_keenly(Channel *channel, Slot *request);

/* The same, where more than two ranks must run in quick turns. On a core with other busy work they never would
 * if each yield gave that work a time slice, so there it naps: the scheduler favours a sleeper. */
void await_in_crowd(Channel *channel, Slot *request);

void await_idly(Channel *channel, Slot *request);

/* Collectives, rooted at rank 0. */
void broadcast(Channel *channel, void *data, size_t bytes);
void gather(Channel *channel, const void *mine, size_t bytes, void *all);
void find_minima(Channel *channel, const int *mine, int *minima, int count);

/* Collective, and a barrier. */
bool all_agree(Channel *channel, bool mine);
