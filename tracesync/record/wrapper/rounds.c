#include "rounds.h"

#include <sched.h>

enum {
    PATIENCE = 100,      /* exchanges without a smaller round trip, as in mpigclock */
    MIN_EXCHANGES = 10,  /* as many as Score-P takes */
    MAX_EXCHANGES = 1000,
    TREE_GAIN = 16,      /* on the tree, a round trip counts as smaller only by this fraction of it */
    WARM_UP = 20,        /* barriers, as in ovnisync */
};
#define MAX_EDGE_NS (200 * MILLISECOND)

/* The parent's and the child's stamps in turn. Each side sends the stamp that it has just taken, so both run the
 * same instructions between a stamp and its message, and the two directions take equally long. */
typedef struct {
    int64_t stamps_ns[2 * MAX_EXCHANGES + 1];
    int exchanges;
    int64_t smallest_ns;
    int unimproved;
} Rally;

/* An edge that is still getting faster was disturbed, so it is given longer. */
static bool has_settled(Rally *rally, Kind kind, const int64_t *latest_ns)
{
    int64_t round_trip_ns = latest_ns[0] - latest_ns[-2];
    int64_t margin_ns = kind == TREE_EXCHANGE ? round_trip_ns / TREE_GAIN : 0;
    if (round_trip_ns + margin_ns < rally->smallest_ns) {
        rally->smallest_ns = round_trip_ns;
        rally->unimproved = 0;
    }
    bool overdue = latest_ns[0] - rally->stamps_ns[2] > MAX_EDGE_NS && rally->exchanges >= MIN_EXCHANGES;
    return ++rally->unimproved >= PATIENCE || rally->exchanges >= MAX_EXCHANGES - 1 || overdue;
}

static uint64_t this_core(const Leaders *leaders) { return leaders->machine + (uint64_t)sched_getcpu(); }

/* Both ends know whether they share a core, and so wait in the same way. One end that yielded alone would make
 * its direction the slower, which no estimator can see. */
static void play(Rally *rally, Channel *channel, const Leaders *leaders, Kind kind, int peer, bool parent)
{
    int64_t *next_ns = rally->stamps_ns;
    Ping *heard = &channel->heard, told = {.core = this_core(leaders)};
    *heard = (Ping){0};
    rally->exchanges = rally->unimproved = 0;
    rally->smallest_ns = INT64_MAX;
    Slot receipt = {0};
    if (!parent) {
        receipt = start_receive(channel, heard, sizeof *heard, peer);
        await_idly(channel, &receipt);
        *next_ns++ = heard->stamp_ns;
    }
    while (!channel->failed && !heard->last) {
        uint64_t peer_core = heard->core;
        told.stamp_ns = raw_ns();
        Slot delivery = start_send(channel, &told, sizeof told, peer);
        if (!told.last)
            receipt = start_receive(channel, heard, sizeof *heard, peer);
        *next_ns = told.stamp_ns;
        rally->exchanges = (int)((next_ns - rally->stamps_ns + 1) / 2);
        await_keenly(channel, &delivery);
        if (told.last)
            break;
        told.last = parent && rally->exchanges > 0 && has_settled(rally, kind, next_ns);
        told.core = this_core(leaders);
        channel->sharing_core = told.core == peer_core;
        await_keenly(channel, &receipt);
        next_ns[1] = heard->stamp_ns;
        next_ns += 2;
    }
}

static void serve(Channel *channel, const Leaders *leaders, Kind kind, int child)
{
    Rally rally;
    play(&rally, channel, leaders, kind, leaders->leaders[child], true);
}

static void be_served(Channel *channel, const Leaders *leaders, Journal *journal, Kind kind, int parent)
{
    Rally rally;
    play(&rally, channel, leaders, kind, leaders->leaders[parent], false);
    for (int i = 0; i < rally.exchanges && !channel->failed; i++) {
        const int64_t *ns = rally.stamps_ns + 2 * i;
        journal_put(journal, kind, parent, (int64_t[]){ns[0], ns[1], ns[1], ns[2]}, VALUES);
    }
}

void take_tree(Channel *channel, const Leaders *leaders, Journal *journal)
{
    int clock = leaders->clock;
    for (int reach = 1; reach < leaders->clocks; reach *= 2) {
        if (clock < reach && clock + reach < leaders->clocks)
            serve(channel, leaders, TREE_EXCHANGE, clock + reach);
        else if (clock >= reach && clock < 2 * reach)
            be_served(channel, leaders, journal, TREE_EXCHANGE, clock - reach);
    }
}

void take_linear(Channel *channel, const Leaders *leaders, Journal *journal)
{
    if (leaders->clock > 0)
        be_served(channel, leaders, journal, LINEAR_EXCHANGE, 0);
    else
        for (int child = 1; child < leaders->clocks; child++)
            serve(channel, leaders, LINEAR_EXCHANGE, child);
}

/* A dissemination barrier, which MPICH's MPI_Barrier is too. That one would spin, and need a communicator. */
static void pass_barrier(Channel *channel, const Leaders *leaders, void (*await)(Channel *, Slot *))
{
    int clock = leaders->clock, clocks = leaders->clocks;
    for (int reach = 1; reach < clocks; reach *= 2) {
        char nothing;
        Slot receipt = start_receive(channel, &nothing, 0, leaders->leaders[(clock + clocks - reach) % clocks]);
        Slot delivery = start_send(channel, "", 0, leaders->leaders[(clock + reach) % clocks]);
        await(channel, &delivery);
        await(channel, &receipt);
    }
}

void take_barriers(Channel *channel, const Leaders *leaders, Journal *journal, int64_t *readings_ns, int count)
{
    pass_barrier(channel, leaders, await_idly); /* other leaders may still be playing */
    channel->slices_lost = 0;
    for (int i = -WARM_UP; i < count; i++) {
        pass_barrier(channel, leaders, leaders->clocks > 2 ? await_in_crowd : await_keenly);
        readings_ns[greatest(i, 0)] = raw_ns();
    }
    journal_put(journal, BARRIERS, 0, readings_ns, (size_t)count);
}
