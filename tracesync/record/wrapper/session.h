/* The recording of one launch, from its start round to its end round. record/recorder.py calls the exports. */
#pragma once
#include "settings.h"

typedef struct Session Session;

/* Collective. Takes the start round, and arranges the end round for MPI_Finalize. NULL, after a warning, if the
 * job cannot be recorded. */
EXPORTED Session *tracesync_start(const Wishes *wishes);

/* Collective. Both do nothing once the end round is taken. */
EXPORTED void tracesync_round(Session *session);
EXPORTED void tracesync_end(Session *session);

/* The launch's folder; empty for a record in memory. */
EXPORTED const char *tracesync_folder(const Session *session);

/* Copies up to `room` bytes of this rank's file, if it leads a clock. Returns how many there are, or -1. */
EXPORTED int64_t tracesync_read(Session *session, char *bytes, int64_t room);

/* Frees a session after its end round, and its record if that is in memory. */
EXPORTED void tracesync_discard(Session *session);

/* The session that the preloaded wrapper started in MPI_Init, or NULL. */
EXPORTED Session *tracesync_of_job(void);
