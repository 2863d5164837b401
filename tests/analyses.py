"""Analyses built from known offsets and drifts, for the tests of what shows and stores them."""

from dataclasses import replace

import numpy as np

from tracesync.causality.census import LATENCY_BINS, PAIR, Census, latency_edges_ticks
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.models import ClockModel
from tracesync.record.measurement import LINK, STEP, Measurement
from tracesync.results.analysis import Analysis, Member, Repair

START = 1_700_000_000_123_456_789
SPAN = 100 * 10**9
HOSTILE = ["<script>alert(1)</script>", "=cmd()", "[bold]", "a\x1b[31m\nb", '<b>"x"</b>%{y}&amp;', "结点\udcff"]


def clock(ahead=0, drift_ppm=0.0, error=500.0, bend=0, knots=2):
    """A clock that is `ahead` at the start, runs fast by `drift_ppm`, and leaves the straight line by `bend`."""
    part = np.linspace(0, 1, knots)
    true = START + np.rint(part * SPAN).astype(np.int64)
    local = true + ahead + np.rint(part * SPAN * drift_ppm * 1e-6 + bend * np.sin(part * np.pi)).astype(np.int64)
    ends = Offsets(local[[0, -1]], (true - local)[[0, -1]], np.full(2, error / 4))
    return ClockModel(ClockMap(local, true - local), local, error * (0.5 + 0.5 * part), used=ends)


def census(latencies, pairs=(), collectives=0):
    latencies = np.asarray(latencies, np.int64)
    bins = np.zeros((2, LATENCY_BINS), np.int64)
    np.add.at(bins, ((latencies < 0) * 1, np.searchsorted(latency_edges_ticks(), abs(latencies), "right") - 1), 1)
    rows = np.array(list(pairs), PAIR)
    return Census(len(latencies), int(bins[1].sum()), 0, collectives, int(rows["broken"].sum()), 0, rows, bins)


def analysis(clocks, hosts=None, ranks_per_host=1, **fields):
    hosts = hosts or [f"node{number:02}" for number in range(len(clocks))]
    ranks = range(len(clocks) * ranks_per_host)
    members = tuple(Member(f"MPI Rank {r}", r, hosts[r // ranks_per_host], r // ranks_per_host) for r in ranks)
    return replace(Analysis("job/traces.otf2", "auto", 10**9, members, tuple(clocks), ("the record job",)), **fields)


def with_rounds(found, median_bias=2000, steps=(), **fields):
    """Adds the record that these clocks would have left."""
    tree = tuple(model.used if model else Offsets() for model in found.clocks)
    median = tuple(replace(o, offset_ticks=o.offset_ticks + median_bias * bool(c)) for c, o in enumerate(tree))
    measurement = Measurement(
        hosts=tuple({member.clock: member.host for member in found.members}.values()),
        clock_of_rank=np.array([member.clock for member in found.members]),
        clock_name="monotonic_raw",
        offsets={"tree": tree, "median": median},
        has_end=True,
        links=np.array([(c & (c - 1), c, 2000 + c * 37 % 900) for c in range(1, len(tree))], LINK),
        steps=np.array(list(steps), STEP),
    )
    return replace(found, measurement=replace(measurement, **fields))


def small():
    """Every field in use. tests/results/version-1.h5 holds this."""
    wild = Offsets(np.array([START]), np.array([5_000_000]), np.array([np.nan]))
    clocks = [clock(error=0), clock(7200 * 10**9, 41), replace(clock(-30_000, -2, 600, 9000, 5), set_aside=wild)]
    found = analysis(
        clocks,
        ranks_per_host=2,
        notes=("the record old was skipped",),
        before=census([-30_000, -2000, -900, 1500, 40_000], [(0, 4, 1, 0, 2000), (1, 5, 2, 1, 30_000)], 7),
        after=census([1200, 1300, 1500, 2000, 9000], collectives=7),
        repair=Repair(2, 350),
        contradictions=1,
    )
    return with_rounds(found, steps=[(1, 5 * 10**9, -250_000_000)])


def cluster(hosts, ranks_per_host, knots=120):
    """A job with curved drift, violations between neighbours, and one bad oscillator."""
    random = np.random.default_rng(1)
    clocks = [clock(error=0)]
    for number in range(1, hosts):
        drift_ppm = 41.0 if number == min(7, hosts - 1) else random.normal(0, 2)
        ahead, error, bend = int(random.normal(0, 1e12)), random.uniform(200, 600), random.normal(0, 40_000)
        clocks.append(clock(ahead, drift_ppm, error, bend, knots))
    ranks = hosts * ranks_per_host
    pairs = [
        (rank, (rank + step * ranks_per_host) % ranks, int(random.integers(1, 20)), 0, int(random.integers(1, 90_000)))
        for rank in range(ranks)
        for step in (1, 16)
        if step < hosts
    ]
    late = random.lognormal(9.5, 1, sum(pair[2] for pair in pairs)) + 1
    before = census(np.concatenate([-late, random.lognormal(9.5, 1, 2 * len(late))]), pairs)
    after = census(random.lognormal(7.5, 0.4, before.messages))
    return with_rounds(analysis(clocks, ranks_per_host=ranks_per_host, before=before, after=after))
