/* The algorithms of a round. Every leader calls them, and no other rank. They only take stamps. */
#pragma once
#include "journal.h"
#include "leaders.h"

/* Ping-pongs down a binomial tree: log2(clocks) steps. */
void take_tree(Channel *channel, const Leaders *leaders, Journal *journal);

/* Ping-pongs between clock 0 and each other clock in turn. */
void take_linear(Channel *channel, const Leaders *leaders, Journal *journal);

/* A reading after each of `count` barriers, kept in `readings_ns` until the last, so that no write disturbs them. */
void take_barriers(Channel *channel, const Leaders *leaders, Journal *journal, int64_t *readings_ns, int count);
