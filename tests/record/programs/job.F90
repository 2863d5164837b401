! The smallest MPI job, in the binding that -DF08, -DMODULE or neither chooses.
program job
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: error, rank, level
  if (command_argument_count() > 0) then
    call MPI_Init_thread(MPI_THREAD_FUNNELED, level, error)
    if (level /= MPI_THREAD_FUNNELED) error stop
  else
    call MPI_Init(error)
  end if
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a)', 'done'
end program
