/* An MPI job that notes CLOCK_MONOTONIC twenty times a second, in the file times.RANK, which survives a kill.
 *
 *   stamping SECONDS
 *
 * A line holds the clock before and after a send to the next rank. With -DWITH_OVNI it is also traced by libovni.
 * Each rank prints the processor time, in nanoseconds, that its other threads took.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_OVNI
#include <ovni.h>

static void emit(const char *code, const void *payload, int size)
{
    struct ovni_ev event = {0};
    ovni_ev_set_clock(&event, ovni_clock_now());
    ovni_ev_set_mcv(&event, code);
    if (size)
        ovni_payload_add(&event, payload, size);
    ovni_ev_emit(&event);
    ovni_flush();
}

static void begin_tracing(int rank, int ranks)
{
    char host[64], loom[80];
    gethostname(host, sizeof host);
    snprintf(loom, sizeof loom, "%s.%d", host, rank);
    ovni_proc_init(1, loom, getpid());
    ovni_thread_init(getpid());
    ovni_proc_set_rank(rank, ranks);
    ovni_add_cpu(0, 0);
    emit("OHx", (int[]){0, -1, 0, 0}, 4 * sizeof(int));
}

static void end_tracing(void)
{
    emit("OHe", NULL, 0);
    ovni_thread_free();
    ovni_proc_fini();
}
#else
#define emit(code, payload, size)
#define begin_tracing(rank, ranks)
#define end_tracing()
#endif

static long long read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    int rank, ranks, token = 0;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    begin_tracing(rank, ranks);
    snprintf(name, sizeof name, "times.%d", rank);
    FILE *times = fopen(name, "w");
    for (int step = 0; step < 20 * atof(argv[1]); step++) {
        usleep(50000);
        emit("OB.", NULL, 0);
        long long before_ns = read_ns(CLOCK_MONOTONIC);
        MPI_Send(&token, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD); /* small enough not to wait */
        long long after_ns = read_ns(CLOCK_MONOTONIC);
        fprintf(times, "%lld %lld\n", before_ns, after_ns);
        fflush(times);
        /* The message of the step before has long arrived, so no rank spins. */
        if (step > 0)
            MPI_Recv(&token, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Recv(&token, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    end_tracing();
    printf("%lld\n", read_ns(CLOCK_PROCESS_CPUTIME_ID) - read_ns(CLOCK_THREAD_CPUTIME_ID));
    MPI_Finalize();
    return fclose(times);
}
