#include "journal.h"

#define OFF_THE_LINE_NS 40.0 /* above the jitter of a sample */

void journal_put(Journal *journal, Kind kind, int peer, const int64_t *values, size_t count)
{
    pthread_mutex_lock(&journal->lock);
    put(&journal->file, kind, peer, values, count);
    pthread_mutex_unlock(&journal->lock);
}

void journal_flush(Journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    flush(&journal->file);
    pthread_mutex_unlock(&journal->lock);
}

int journal_error(Journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    int error = journal->file.error;
    pthread_mutex_unlock(&journal->lock);
    return error;
}

static bool strays(int64_t first, int64_t middle, int64_t last, double share, double tolerance)
{
    double distance = (double)(middle - first) - share * (double)(last - first);
    return distance > tolerance || distance < -tolerance;
}

static bool off_the_line(const Standing *first, const Standing *middle, const Standing *last)
{
    double span_ns = (double)greatest(last->raw_ns - first->raw_ns, 1);
    double share = (double)(middle->raw_ns - first->raw_ns) / span_ns;
    double ticks_per_ns = (double)(last->tsc - first->tsc) / span_ns;
    return strays(first->monotonic_ns, middle->monotonic_ns, last->monotonic_ns, share, OFF_THE_LINE_NS) ||
           strays(first->realtime_ns, middle->realtime_ns, last->realtime_ns, share, OFF_THE_LINE_NS) ||
           strays(first->tsc, middle->tsc, last->tsc, share, OFF_THE_LINE_NS * ticks_per_ns + 1);
}

static void write_samples(Journal *journal)
{
    const Standing *first = journal->samples, *last = first + journal->sample_count - 1;
    bool bent = false;
    for (const Standing *middle = first + 1; middle < last; middle++)
        bent |= off_the_line(first, middle, last);
    for (const Standing *row = bent ? first + 1 : last; row <= last; row++)
        put(&journal->file, LOG, 0, (int64_t[]){row->raw_ns, row->monotonic_ns, row->realtime_ns, row->tsc}, VALUES);
    flush(&journal->file);
    journal->samples[0] = *last;
    journal->sample_count = 1;
}

/* The clocks are read under the lock, so that the rows of two threads stay in order. */
static void sample(Journal *journal, bool write_now)
{
    pthread_mutex_lock(&journal->lock);
    journal->samples[journal->sample_count++] = read_standing();
    if (write_now || journal->sample_count == COUNT(journal->samples))
        write_samples(journal);
    pthread_mutex_unlock(&journal->lock);
}

void log_sample(Journal *journal) { sample(journal, false); }

void log_row(Journal *journal) { sample(journal, true); }
