/* EZTrace counts each rank's time from an origin of its own, and does not write that origin into the trace. */
#pragma once
#include "channel.h"
#include "journal.h"

bool has_origin(void);

/* Collective. Rank 0 records every rank's origin. */
void record_origins(Channel *channel, Journal *journal);
