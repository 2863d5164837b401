#include "origins.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { NONE = -1, IN_MONOTONIC, IN_REALTIME };

typedef struct {
    int64_t ns, clock;
} Origin;

/* EZTrace's time is MPI_Wtime once this pointer is set, and CLOCK_MONOTONIC before, less `first_timestamp`. */
static void *const *eztrace_wtime(void) { return dlsym(RTLD_DEFAULT, "EZT_MPI_Wtime"); }

static const int64_t *first_timestamp(void) { return eztrace_wtime() ? dlsym(RTLD_DEFAULT, "first_timestamp") : NULL; }

bool has_origin(void)
{
    bool found = first_timestamp() != NULL;
    dlerror(); /* a failed look-up is not the program's */
    return found;
}

static int64_t wtime_ns(void) { return (int64_t)(mpi.Wtime() * 1e9); }

static Origin find_origin(void)
{
    if (!has_origin())
        return (Origin){0, NONE};
    if (!*eztrace_wtime())
        return (Origin){*first_timestamp(), IN_MONOTONIC};
    int64_t now_ns = 0;
    int64_t since_ns = read_against(mpi.wtime_is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, wtime_ns, &now_ns);
    return (Origin){now_ns - since_ns + *first_timestamp(), mpi.wtime_is_monotonic ? IN_MONOTONIC : IN_REALTIME};
}

void record_origins(Channel *channel, Journal *journal)
{
    bool root = channel->rank == 0;
    Origin mine = find_origin(), *all = root ? calloc((size_t)channel->ranks, sizeof mine) : NULL;
    if (all_agree(channel, all || !root))
        gather(channel, &mine, sizeof mine, all);
    for (int rank = 0; all && rank < channel->ranks && !channel->failed; rank++)
        if (all[rank].clock != NONE)
            journal_put(journal, ORIGIN, rank, (int64_t[]){all[rank].ns, all[rank].clock}, 2);
    free(all);
}
