/* A leader's file, shared between the thread that calls MPI and the background thread, and the log of how the
 * host's clocks stand against each other. */
#pragma once
#include "clocks.h"
#include "file.h"

#include <pthread.h>

/* A change of rate between two samples puts a line through them off by a quarter of the change times their
 * distance: 125 ns for NTP's usual 2 ppm. */
enum { SAMPLES_PER_ROW = 4 };
#define SAMPLE_INTERVAL_NS (LOG_INTERVAL_NS / SAMPLES_PER_ROW)

typedef struct {
    pthread_mutex_t lock;
    File file;
    Standing samples[1 + SAMPLES_PER_ROW]; /* the last one written, then those not yet judged */
    int sample_count;
} Journal;

void journal_put(Journal *journal, Kind kind, int peer, const int64_t *values, size_t count);
void journal_flush(Journal *journal);

/* Takes a sample. Every SAMPLES_PER_ROW-th is written, with those before it that lie off the line. */
void log_sample(Journal *journal);

/* Takes a sample and writes it now, with everything else that is pending. */
void log_row(Journal *journal);

/* The errno that stopped the writing, or 0. */
int journal_error(Journal *journal);
