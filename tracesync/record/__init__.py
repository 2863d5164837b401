"""Measuring clocks while a job runs: the wrapper, its records, and offset tables."""
