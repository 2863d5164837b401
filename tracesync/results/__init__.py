"""What an analysis found, and timeline.h5, the file that keeps it."""
