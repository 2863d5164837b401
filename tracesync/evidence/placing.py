"""Which clock of a record or a table each process of a trace ran on."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from tracesync.evidence.evidence import Evidence
from tracesync.record.hostnames import first_mentions, match_hosts
from tracesync.record.stamps import Record
from tracesync.traces.trace import Trace

Places = list[int | None]
"""For each process: its clock in the record or table, if it has one there."""


class MismatchError(Exception):
    """A record or a table does not serve this trace. The message is a clause that says why."""


def place_by_host(trace: Trace, hosts: Sequence[str]) -> Places:
    names = list({process.host: None for process in trace.processes if process.host is not None})
    found: dict[str | None, int | None] = dict(zip(names, match_hosts(names, hosts), strict=True))
    return [found.get(process.host) for process in trace.processes]


def place_in_record(trace: Trace, record: Record) -> Places:
    """By rank, which must agree with the host's name. A process outside MPI goes by that name alone."""
    ranks = [process.rank for process in trace.processes if process.rank is not None]
    size = len(record.clock_of_rank)
    # A tracer that defines no communicators may have left ranks out.
    if ranks and (max(ranks) >= size or (trace.communicators and max(ranks) + 1 < size)):
        raise MismatchError(f"it has {size} rank{'s' * (size != 1)}, and the trace has {max(ranks) + 1}")
    same_host = cache(lambda name, other: match_hosts([name], [other]) == [0])
    firsts = first_mentions(record.hosts)
    clocks_of_host = Counter(firsts)
    places = place_by_host(trace, record.hosts)
    for index, process in enumerate(trace.processes):
        place = places[index]
        if process.rank is None:
            places[index] = place if place is not None and clocks_of_host[firsts[place]] == 1 else None
        elif (clock := int(record.clock_of_rank[process.rank])) < 0:
            places[index] = None
        elif process.host is None or same_host(process.host, record.hosts[clock]):
            places[index] = clock
        else:
            raise MismatchError(
                f"its rank {process.rank} ran on {record.hosts[clock]}, and the trace's on {process.host}"
            )
    require_first(trace, places)
    return places


def require_first(trace: Trace, places: Places) -> None:
    first = trace.processes[0]
    if places[0] is not None:
        return
    if first.host is None and first.rank is None:
        raise MismatchError("the trace names neither ranks nor hosts to compare with it")
    name = f"rank {first.rank}, whose host the trace does not name" if first.host is None else f"host {first.host}"
    raise MismatchError(f"it lacks {name}, on which the global timeline rests")


def host_clocks(trace: Trace, known: Evidence) -> list[int]:
    """For each process, the clock in `known` of its main thread. Its devices may have others."""
    clocks = [0] * len(trace.processes)
    for stream, clock in zip(reversed(trace.streams), known.clock_of_stream[::-1].tolist(), strict=True):
        clocks[stream.process] = clock
    return clocks


def parted_processes(trace: Trace, known: Evidence, places: Places) -> set[int]:
    """Processes that have one place but are known not to share a clock, as under EZTrace."""
    clocks_at: dict[int | None, set[int]] = {}
    for place, clock in zip(places, host_clocks(trace, known), strict=True):
        clocks_at.setdefault(place, set()).add(clock)
    return {process for process, place in enumerate(places) if len(clocks_at[place]) > 1}
