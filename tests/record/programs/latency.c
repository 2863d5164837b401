/* Prints the median round trip of an empty message between ranks 0 and 1, in nanoseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 501, TRIPS = 100 };

static int ascending(const void *a, const void *b)
{
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

int main(int argc, char **argv)
{
    int rank;
    double seconds[BATCHES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int leg = 0; leg < 2 * TRIPS; leg++)
            if (leg % 2 == rank)
                MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        seconds[batch] = MPI_Wtime() - start;
    }
    qsort(seconds, BATCHES, sizeof *seconds, ascending);
    if (rank == 0)
        printf("%.0f\n", seconds[BATCHES / 2] / TRIPS * 1e9);
    MPI_Finalize();
    return 0;
}
