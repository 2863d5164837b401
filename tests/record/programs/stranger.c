/* An MPI library with an ABI of its own, or with -DPROGRAM a program for it. */
#include <stdio.h>

#ifdef PROGRAM
int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

int main(int argc, char **argv)
{
    if (MPI_Init(&argc, &argv) || MPI_Finalize())
        return 1;
    puts("done");
    return 0;
}
#else
int PMPI_Init(int *argc, char ***argv) { return 0; }
int MPI_Init(int *argc, char ***argv) { return PMPI_Init(argc, argv); }
int PMPI_Comm_rank(int comm, int *rank) { return *rank = 0; }
int MPI_Finalize(void) { return 0; }
#endif
