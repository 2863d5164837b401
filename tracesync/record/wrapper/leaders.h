/* Which ranks share a clock. The lowest of them leads it, and clocks are numbered in the order of their leaders. */
#pragma once
#include "channel.h"
#include "clocks.h"

typedef struct {
    int clock, clocks;
    int *leaders;       /* the rank that leads each clock */
    int *clock_of_rank;
    bool leading;
    bool one_network;   /* all ranks share a loopback interface */
    uint64_t machine;   /* equal for leaders that may compete for a core */
    char host[HOST_BYTES];
} Leaders;

/* Collective. False, on all ranks alike, if any is out of memory. */
bool elect_leaders(Leaders *leaders, Channel *channel);
void forget_leaders(Leaders *leaders);
