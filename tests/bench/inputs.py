"""The traces that are timed."""

from dataclasses import dataclass
from pathlib import Path

from tests.bench.programs import output_of, program
from tests.ovni_writer import write_large_trace


@dataclass(frozen=True)
class Input:
    folder: Path
    path: Path
    """What the commands are given."""
    ranks: int
    events: int
    messages: int
    kind: str

    def __str__(self):
        size = sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())
        events = f"{self.events / 1e6:.3g}M" if self.events >= 1e6 else f"{self.events / 1e3:.3g}k"
        return f"{events} events on {self.ranks:,} ranks, {self.kind}, {size / 1e6:,.1f} MB"


def otf2_trace(folder, ranks, events, message_percent=10, events_per_allreduce=1000):
    output_of([program("otf2_generate"), folder, ranks, events // ranks, message_percent, events_per_allreduce])
    kind = f"OTF2, {message_percent}% message events, an Allreduce in {events_per_allreduce:,}"
    return Input(folder, folder / "traces.otf2", ranks, events, events * message_percent // 200, kind)


def ovni_trace(folder, ranks, events):
    write_large_trace(folder, events, ranks)
    return Input(folder, folder, ranks, events, 0, "ovni")
