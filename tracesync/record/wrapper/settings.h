/* What to record, and where. Rank 0's settings hold for the whole job. */
#pragma once
#include "base.h"

#include <net/if.h>

enum { TREE = 1, MEDIAN = 2, LINEAR = 4 };

typedef struct {
    int algorithms;
    int barriers;
    int64_t probe_interval_ns; /* 0 for no probing */
    char probe_interface[IF_NAMESIZE];
    char launch[PATH_MAX]; /* this launch's own folder, absolute; empty to record in memory */
} Settings;

/* Settings as a user types them. NULL or an empty text asks for the default. */
typedef struct {
    const char *record, *algorithm, *barriers, *probe, *probe_interface, *tag;
    bool in_memory;
} Wishes;

Wishes wishes_in_environment(void);

/* Warns of a wish that makes no sense, and takes the default for it. */
void settle(Settings *settings, const Wishes *wishes);

/* TRACESYNC_TIMEOUT, or 0. */
int64_t patience_ns(void);

/* Makes the folder and those above it. Returns 0 or an errno. */
int make_folder(const char *path);
