#include "channel.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "clocks.h"
#include "warning.h"

/* Ranks leave MPI_Init within seconds of each other, but a large job may connect them only on first use. */
#define PATIENCE_NS (60 * SECOND)
#define PATIENCE_PER_RANK_NS (10 * MILLISECOND)

#define SPIN_NS (20 * MICROSECOND)      /* above the round trip of shared memory and of any fabric with RDMA */
#define KEEN_NS (10 * MILLISECOND)      /* above a time slice, and the round trip of any local network */
#define SHORT_NAP_NS (5 * MICROSECOND)  /* long enough for another rank to take a turn */
#define NAP_NS (200 * MICROSECOND)      /* the longest that a rank sleeps through a message */

/* A shorter yield let nothing else run. A longer one gave a whole time slice to some other work. */
#define MIN_TURN_NS (1 * MICROSECOND)
#define MAX_TURN_NS (200 * MICROSECOND)

enum { TAG = 0 }; /* each pair of ranks sends and receives in one order, and MPI keeps that order */

static void note(Channel *channel, int code) { channel->failed |= code != 0; }

static bool finished(Channel *channel, Slot *request)
{
    int done = 0;
    Status status;
    if (!channel->failed)
        note(channel, mpi.Test(request, &done, &status));
    return done || channel->failed;
}

/* A few polls: enough for MPI to take each step that is ready. */
static bool arrives(Channel *channel, Slot *request)
{
    enum { POLLS = 8 };
    for (int poll = 0; poll < POLLS; poll++)
        if (finished(channel, request))
            return true;
    return false;
}

/* MPI cannot take back a collective that some ranks never join, so the job cannot go on. */
static void abandon_job(const Channel *channel)
{
    if (!claim_the_word())
        sleep_ns(10 * SECOND); /* the rank that speaks ends this one too */
    warn("error: rank %d waited %.0f s in MPI_Init for ranks that do not have the wrapper, and ends the job. "
         "Load it into every rank: put `tracesync run --` before the launcher, and install tracesync at one path "
         "on all hosts. If the job is only slow to start, set TRACESYNC_TIMEOUT to more seconds",
         channel->rank, (double)channel->patience_ns / SECOND);
    sleep_ns(SECOND / 2); /* for the launcher to pass the message on */
    mpi.Abort(mpi.world, 1);
    _exit(1);
}

void await_idly(Channel *channel, Slot *request)
{
    for (int64_t start_ns = raw_ns(); !arrives(channel, request);) {
        int64_t waited_ns = raw_ns() - start_ns;
        if (channel->patience_ns && waited_ns > channel->patience_ns)
            abandon_job(channel);
        if (waited_ns > SPIN_NS)
            sleep_ns(least(waited_ns / 8, NAP_NS));
    }
}

/* Spinning is exact while the sender has a core of its own, and only holds it up when it has to share this one. */
void await_keenly(Channel *channel, Slot *request)
{
    if (channel->sharing_core ? finished(channel, request) : arrives(channel, request))
        return;
    int64_t start_ns = raw_ns(), spin_ns = channel->sharing_core ? 0 : SPIN_NS;
    for (int64_t now_ns = start_ns; now_ns - start_ns < KEEN_NS; now_ns = raw_ns()) {
        channel->sharing_core = false;
        if (now_ns - start_ns >= spin_ns) {
            sched_yield();
            int64_t away_ns = raw_ns() - now_ns;
            channel->sharing_core = away_ns > MIN_TURN_NS && away_ns < MAX_TURN_NS;
            channel->slices_lost += away_ns >= MAX_TURN_NS;
        }
        if (arrives(channel, request))
            return;
    }
    await_idly(channel, request);
}

void await_in_crowd(Channel *channel, Slot *request)
{
    enum { BY_CHANCE = 3 }; /* slices that a daemon or an interrupt may take on a core with no other work */
    if (channel->slices_lost <= BY_CHANCE) {
        await_keenly(channel, request);
        return;
    }
    int slack_ns = prctl(PR_GET_TIMERSLACK); /* by default the kernel may add 50 microseconds to any nap */
    prctl(PR_SET_TIMERSLACK, 1UL);
    while (!arrives(channel, request))
        sleep_ns(SHORT_NAP_NS);
    prctl(PR_SET_TIMERSLACK, (unsigned long)greatest(slack_ns, 0));
}

/* Stands for MPI_ERRORS_RETURN, on whose value the libraries with the standard ABI disagree. */
static void return_error(void *comm, int *code, ...)
{
    (void)comm;
    (void)code;
}

void open_channel(Channel *channel, int64_t patience_ns)
{
    Slot request = {0}, handler = {0};
    *channel = (Channel){0};
    note(channel, mpi.Comm_rank(mpi.world, &channel->rank));
    note(channel, mpi.Comm_size(mpi.world, &channel->ranks));
    note(channel, mpi.Comm_idup(mpi.world, &channel->slot, &request));
    channel->patience_ns = patience_ns ? patience_ns : PATIENCE_NS + channel->ranks * PATIENCE_PER_RANK_NS;
    await_idly(channel, &request);
    channel->comm = handle_in(channel->slot);
    if (!channel->failed && mpi.Comm_create_errhandler(return_error, &handler) == 0) {
        mpi.Comm_set_errhandler(channel->comm, handle_in(handler));
        mpi.Errhandler_free(&handler);
    }
}

void close_channel(Channel *channel)
{
    if (!channel->failed)
        mpi.Comm_free(&channel->slot);
}

#define START(function, ...) \
    Slot request = {0};      \
    if (!channel->failed)    \
    note(channel, mpi.function(__VA_ARGS__, channel->comm, &request))

Slot start_send(Channel *channel, const void *data, size_t bytes, int to)
{
    START(Isend, data, (int)bytes, mpi.byte, to, TAG);
    return request;
}

Slot start_receive(Channel *channel, void *data, size_t bytes, int from)
{
    START(Irecv, data, (int)bytes, mpi.byte, from, TAG);
    return request;
}

void broadcast(Channel *channel, void *data, size_t bytes)
{
    START(Ibcast, data, (int)bytes, mpi.byte, 0);
    await_idly(channel, &request);
}

void gather(Channel *channel, const void *mine, size_t bytes, void *all)
{
    START(Igather, mine, (int)bytes, mpi.byte, all, (int)bytes, mpi.byte, 0);
    await_idly(channel, &request);
}

void find_minima(Channel *channel, const int *mine, int *minima, int count)
{
    START(Iallreduce, mine, minima, count, mpi.integer, mpi.minimum);
    await_idly(channel, &request);
}

bool all_agree(Channel *channel, bool mine)
{
    int vote = mine, lowest = 0;
    find_minima(channel, &vote, &lowest, 1);
    return lowest && !channel->failed;
}
