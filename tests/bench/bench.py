"""One run of the benchmark: its sizes, its scratch space, and the goals that it has measured."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.bench.programs import output_of
from tests.bench.tables import Table
from tests.bench.timing import time_side_by_side

QUICK_DIVISOR = 256
BASELINES = ("cp -r", "otf2_copy")


@dataclass
class Bench:
    folder: Path
    quick: bool
    runs: int
    goals: list = field(default_factory=list)

    def size(self, events):
        return events // QUICK_DIVISOR if self.quick else events

    @contextmanager
    def input(self, make, *arguments, **options):
        trace = make(self.folder / "-".join([make.__name__, *map(str, arguments)]), *arguments, **options)
        try:
            yield trace
        finally:
            shutil.rmtree(trace.folder)

    @contextmanager
    def result_of(self, name, command):
        """Runs a command once, untimed, and keeps the folder that it ran in for a while."""
        place = self.folder / name
        place.mkdir()
        try:
            output_of(command, cwd=place)
            yield place
        finally:
            shutil.rmtree(place)

    def compare(self, title, commands, runs=None):
        timings = time_side_by_side(commands, runs or self.runs, self.folder)
        baselines = [name for name in BASELINES if name in timings]
        table = Table(
            title, "command", "seconds", "spread", *(f"time ÷ {name}" for name in baselines), "peak MB", first_width=40
        )
        for name, timing in timings.items():
            ratios = (f"{timing.seconds / timings[baseline].seconds:.2f}" for baseline in baselines)
            table.row(name, f"{timing.seconds:.3f}", f"{timing.spread:.0%}", *ratios, f"{timing.peak_bytes / 1e6:,.0f}")
        return timings

    def at_most(self, what, value, bound):
        self.goals.append((what, _figure(value), f"≤ {_figure(bound)}", value <= bound))

    def at_least(self, what, value, bound):
        self.goals.append((what, _figure(value), f"≥ {_figure(bound)}", value >= bound))

    def print_goals(self):
        title = "Goals, which apply only at full size" if self.quick else "Goals"
        table = Table(title, "figure", "measured", "goal", "met", first_width=max(len(goal[0]) for goal in self.goals))
        for what, value, bound, met in self.goals:
            table.row(what, value, bound, "" if self.quick else "yes" if met else "**no**")


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
