"""What MPI orders: matching messages and collectives, counting violations, repair. Numbers only, no files."""
