"""Times whole commands side by side."""

import os
import shutil
from dataclasses import dataclass
from statistics import median

from tests.bench.programs import output_of, program


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The median."""
    spread: float
    """The slowest run less the fastest, as a share of the median."""
    peak_bytes: int
    """Of the command's largest process, in any run."""


def _once(command, folder):
    place, figures = folder / "current", folder / "figures"
    place.mkdir()
    os.sync()  # what was written before must not be flushed on this run's time
    try:
        output_of([program("stopwatch"), figures, *command], cwd=place)
    finally:
        shutil.rmtree(place)
    seconds, peak_bytes = figures.read_text().split()
    return float(seconds), int(peak_bytes)


def time_side_by_side(commands, runs, folder):
    """Takes turns, so that a change in the machine's speed hits all alike. Each run starts in an empty folder."""
    samples = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            samples[name].append(_once(command, folder))
    timings = {}
    for name, figures in samples.items():
        seconds, peaks = zip(*figures, strict=True)
        timings[name] = Timing(median(seconds), (max(seconds) - min(seconds)) / median(seconds), max(peaks))
    return timings
