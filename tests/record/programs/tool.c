/* A PMPI tool, as tracers are: it says what it sees, and goes on to the PMPI_ names. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int calls;

int MPI_Init(int *argc, char ***argv)
{
    puts("tool: init");
    return PMPI_Init(argc, argv);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request)
{
    calls++;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Barrier(MPI_Comm comm)
{
    calls++;
    return PMPI_Barrier(comm);
}

static void finalize(void) { PMPI_Finalize(); }

/* Score-P, too, puts the real MPI_Finalize off until exit. */
int MPI_Finalize(void)
{
    printf("tool: %d calls\n", calls);
    return atexit(finalize);
}
