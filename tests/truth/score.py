"""Scores an OTF2 trace's order, and its times against the truth. It uses nothing of tracesync."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from otf2.enums import CollectiveOp

from tests.truth.reader import read


def _codes(*names):
    return {getattr(CollectiveOp, name).value for name in names}


BARRIER, FROM_ROOT, TO_ROOT = _codes("BARRIER"), _codes("BCAST", "SCATTER"), _codes("REDUCE", "GATHER")
ORDERING = BARRIER | FROM_ROOT | TO_ROOT | _codes("ALLREDUCE", "ALLGATHER", "ALLTOALL")
INSTANTS = 2000


@dataclass(frozen=True)
class Score:
    events: int
    messages: int
    unmatched: int
    reversed: int
    """Messages received before they were sent."""
    collectives: int
    broken: int
    """Blocking collectives of fixed counts that a rank left before a rank it needs had entered."""
    backwards: int
    """Events earlier than the one before them."""
    outside: int
    """Events outside the span that ClockProperties declares."""
    p50_ns: float | None = None
    """How far the locations disagree about the same true instant. None without the truth."""
    p99_ns: float | None = None
    max_ns: float | None = None
    distorted: float | None = None
    """The share of intervals between neighbouring events that are off by more than 1% + 2 ns."""

    @property
    def violations(self):
        return self.reversed + self.broken + self.backwards + self.outside


def score(anchor, truth=None):
    """`truth` is the path of a truth.npz."""
    trace = read(anchor)
    times = trace.times.values()
    return Score(
        events=sum(map(len, times)),
        backwards=sum(int(np.sum(np.diff(ticks) < 0)) for ticks in times),
        outside=sum(int(np.sum((ticks < trace.first_ticks) | (ticks > trace.last_ticks))) for ticks in times),
        **_messages(trace),
        **_collectives(trace),
        **(_accuracy(trace, truth) if truth else {}),
    )


def _peers(trace, comm, process):
    return trace.members[comm] or [process]


def _messages(trace):
    sends, receives, posted = defaultdict(list), defaultdict(list), {}
    for location, calls in trace.calls.items():
        process = trace.process_of[location]
        for name, ticks, number, fields in calls:
            if name == "MpiIrecvRequest":
                posted[process, fields[0]] = ticks, number
            elif name in ("MpiSend", "MpiIsend", "MpiRecv", "MpiIrecv"):
                rank, comm, tag = fields[:3]
                peers = _peers(trace, comm, process)
                if rank >= len(peers):
                    continue
                if name in ("MpiSend", "MpiIsend"):
                    sends[process, peers[rank], comm, tag].append(ticks)
                else:  # MPI matches in the order of posting
                    place = posted.pop((process, fields[-1]), None) if name == "MpiIrecv" else None
                    receives[peers[rank], process, comm, tag].append((place or (ticks, number), ticks))
    latencies = [
        received - sent
        for channel, all_sent in sends.items()
        if len(all_sent) == len(receives[channel])
        for sent, (_, received) in zip(sorted(all_sent), sorted(receives[channel]), strict=True)
    ]
    return {
        "messages": len(latencies),
        "unmatched": sum(map(len, [*sends.values(), *receives.values()])) - 2 * len(latencies),
        "reversed": sum(latency < 0 for latency in latencies),
    }


def _collectives(trace):
    needed, waiting, called = defaultdict(list), defaultdict(list), Counter()
    for location, calls in trace.calls.items():
        process, entered = trace.process_of[location], None
        for name, ticks, _, fields in calls:
            if name == "MpiCollectiveBegin":
                entered = ticks
            elif name == "MpiCollectiveEnd" and entered is not None:
                operation, comm, root, sent, received = fields
                peers = _peers(trace, comm, process)
                if len(peers) < 2 or operation not in ORDERING:
                    continue
                called[process, comm] += 1
                if operation in BARRIER or sent + received:
                    key, is_root = (comm, called[process, comm], operation), peers[root : root + 1] == [process]
                    needed[key] += [entered] * (is_root or operation not in FROM_ROOT)
                    waiting[key] += [ticks] * (is_root or operation not in TO_ROOT)
    broken = sum(max(needed[key]) > min(waiting[key]) for key in needed if needed[key] and waiting[key])
    return {"collectives": len(needed), "broken": broken}


def _accuracy(trace, truth):
    """Any timeline that all locations share is as good as another, so only their disagreement counts."""
    origin = min(ticks[0] for ticks in trace.times.values())
    shown_ns = [(ticks - origin) * (1e9 / trace.ticks_per_second) for ticks in trace.times.values()]
    with np.load(truth) as stored:
        true_ns = [stored[str(location)] for location in trace.times]
    instants = np.linspace(max(times[0] for times in true_ns), min(times[-1] for times in true_ns), INSTANTS)
    shifts = np.array([np.interp(instants, true, shown - true) for true, shown in zip(true_ns, shown_ns, strict=True)])
    p50, p99, worst = np.percentile(np.abs(shifts - np.median(shifts, axis=0)), [50, 99, 100]).round().tolist()
    true, shown = (np.concatenate([np.diff(times) for times in side]) for side in (true_ns, shown_ns))
    distorted = float(np.mean(np.abs(shown - true) > 0.01 * true + 2))
    return {"p50_ns": p50, "p99_ns": p99, "max_ns": worst, "distorted": distorted}
