"""How the work gets done: threads, MPI workers, progress, and output that appears whole or not at all."""
