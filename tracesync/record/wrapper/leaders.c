#include "leaders.h"

#include <stdlib.h>

static int by_clock_then_rank(const void *left, const void *right, void *state)
{
    const Identity *identities = state;
    int a = *(const int *)left, b = *(const int *)right;
    if (identities[a].clock != identities[b].clock)
        return identities[a].clock < identities[b].clock ? -1 : 1;
    return a - b;
}

/* `order` is room for one int a rank. */
static void number_clocks(Identity *identities, int ranks, int *order, int *clock_of_rank)
{
    for (int rank = 0; rank < ranks; rank++)
        order[rank] = rank;
    qsort_r(order, (size_t)ranks, sizeof *order, by_clock_then_rank, identities);
    int *leader_of_rank = clock_of_rank; /* each entry is replaced after those below it, and a leader is never above */
    for (int i = 0, leader = order[0]; i < ranks; i++) {
        if (identities[order[i]].clock != identities[leader].clock)
            leader = order[i];
        leader_of_rank[order[i]] = leader;
    }
    for (int rank = 0, clocks = 0; rank < ranks; rank++)
        clock_of_rank[rank] = leader_of_rank[rank] == rank ? clocks++ : clock_of_rank[leader_of_rank[rank]];
}

bool elect_leaders(Leaders *leaders, Channel *channel)
{
    size_t ranks = (size_t)channel->ranks;
    bool root = channel->rank == 0;
    Identity mine = identify(leaders->host), *identities = root ? calloc(ranks, sizeof mine) : NULL;
    int *told = leaders->clock_of_rank = calloc(ranks + 1, sizeof(int)); /* and last, whether on one network */
    leaders->leaders = calloc(ranks, sizeof(int));
    bool ready = all_agree(channel, told && leaders->leaders && (identities || !root));
    if (ready) {
        gather(channel, &mine, sizeof mine, identities);
        if (root) {
            number_clocks(identities, channel->ranks, leaders->leaders, told);
            told[ranks] = true;
            for (size_t rank = 0; rank < ranks; rank++)
                told[ranks] &= identities[rank].network == mine.network;
        }
        broadcast(channel, told, (ranks + 1) * sizeof(int));
        for (int rank = 0; rank < channel->ranks; rank++)
            if (told[rank] == leaders->clocks)
                leaders->leaders[leaders->clocks++] = rank;
        leaders->clock = told[channel->rank];
        leaders->leading = leaders->leaders[leaders->clock] == channel->rank;
        leaders->machine = mine.network;
        leaders->one_network = told[ranks];
    }
    free(identities);
    return ready && !channel->failed;
}

void forget_leaders(Leaders *leaders)
{
    free(leaders->leaders);
    free(leaders->clock_of_rank);
    leaders->leaders = leaders->clock_of_rank = NULL;
}
