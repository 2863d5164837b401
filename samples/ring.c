/* A small MPI job to record: passes a token round the ranks, ten times a second, for SECONDS.
 *
 *   mpicc ring.c -o ring && mpirun -n 4 ./ring [SECONDS]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int laps = argc > 1 ? (int)(10 * atof(argv[1])) : 0, hops = 0;
    for (int lap = 0; lap <= laps; lap++) {
        if (lap > 0)
            usleep(100000);
        if (rank > 0)
            MPI_Recv(&hops, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        hops++;
        if (ranks > 1)
            MPI_Send(&hops, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
        if (rank == 0 && ranks > 1)
            MPI_Recv(&hops, 1, MPI_INT, ranks - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        printf("%d ranks, %d hops\n", ranks, hops);
    MPI_Finalize();
    return 0;
}
