"""All that is known about a trace's clocks. `fix` returns and stores it, and reports are made from it."""

from dataclasses import dataclass
from pathlib import Path

from tracesync.causality.census import Census
from tracesync.clocks.models import ClockModel
from tracesync.record.measurement import Measurement


@dataclass(frozen=True)
class Member:
    """A process of the job."""

    name: str
    rank: int | None
    host: str | None
    clock: int

    @property
    def label(self) -> str:
        """What to call the process in a sentence."""
        return self.name if self.rank is None else f"rank {self.rank}"

    @property
    def place(self) -> str:
        """Its host. A process whose host is unnamed stands for itself."""
        return self.host or self.label


@dataclass(frozen=True)
class Repair:
    pushes: int = 0
    """Receives and ends of collectives that were moved later than the timeline puts them."""
    largest_ticks: int = 0
    cycles: int = 0
    """Orderings that were left violated, because obeying them would put an event before itself."""


@dataclass(frozen=True, eq=False)
class Analysis:
    source: str
    """The path of the trace, record or table."""
    model: str
    ticks_per_second: int
    members: tuple[Member, ...]
    """One for each process, in the order that a Census counts them."""
    clocks: tuple[ClockModel | None, ...]
    """None for a clock without evidence, which only a report tolerates. The maps include `shift_ticks`."""
    sources: tuple[str, ...]
    """The evidence that was used, in words."""
    notes: tuple[str, ...] = ()
    shift_ticks: int = 0
    """Added to all times so that none is negative."""
    measurement: Measurement | None = None
    before: Census | None = None
    """As the input's own readers show it. None where no message was looked at."""
    after: Census | None = None
    repair: Repair = Repair()
    contradictions: int = 0
    """Messages and collectives that the fit set aside."""
    output: Path | None = None
    """The folder of the trace that was rewritten onto this timeline. timeline.h5 lies in it, and does not name it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Checked(Census):
    """The violations of a trace as its readers show it. `check` returns this."""

    source: str
    ticks_per_second: int
    members: tuple[Member, ...]
