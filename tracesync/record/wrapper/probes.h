/* Continuous probing: each leader bounds its offset from its parent, in a tree of degree 3, over UDP. */
#pragma once
#include "journal.h"
#include "leaders.h"
#include "packets.h"
#include "settings.h"

#include <stdatomic.h>

enum { DEGREE = 3 };

typedef struct {
    uint64_t words[2];
} Secret;

/* A packet, and when it left. A sender learns that only afterwards, so its next packet carries the stamp. */
typedef struct {
    uint64_t number;
    int64_t sent_ns;
} Departure;

typedef struct {
    Socket socket;
    int error; /* why there is no socket */
    Journal *journal;
    Secret secret;
    int clock;
    int64_t interval_ns, started_ns;

    Departure answers[DEGREE]; /* the last to each child */

    Address parent; /* of family 0 where there is none to probe */
    Departure question;
    int questions_left;
    int64_t answer_arrived_ns; /* the answer to the question before; 0 at the start of a burst */
    int64_t due_ns, kept_ns;
    int64_t best[VALUES]; /* the tightest exchange since `kept_ns`; 0s for none */
    atomic_int unanswered; /* bursts in a row */
} Prober;

/* Collective, in the start round: opens each leader's socket, and tells children their parent's address. */
void introduce_probers(Prober *prober, Channel *channel, const Leaders *leaders, const Settings *settings,
                       Journal *journal);

/* Answers the packets that wait, and asks what is due. Returns when it next has to run. Makes no MPI call. */
int64_t attend_to_probes(Prober *prober);

/* Writes the exchange in hand, and closes the socket. */
void stop_probing(Prober *prober);

bool parent_is_silent(const Prober *prober);
