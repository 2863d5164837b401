"""Continuous probing, played as record/wrapper/probes.c plays it."""

from math import ceil
from typing import NamedTuple

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.record.stamps import Exchanges
from tracesync.simulate.machine import Machine
from tracesync.simulate.oscillators import Oscillators
from tracesync.simulate.rounds import as_read
from tracesync.simulate.streams import stream

# The wrapper's numbers, under its names. A test holds the two together.
DEGREE = 3
QUESTIONS = 4
MIN_KEEP_NS = 100_000_000
MAX_KEEP_NS = 1_000_000_000
AGE_PER_KEEP = 3600

# An hour of probes on 100,000 hosts would fill 30 GB. So only a sample of the hosts probes, and past a number of
# bursts only in the middle of the job.
_SAMPLE_HOSTS = 4096
_BURSTS_IN_ALL = 2**21
_MOST_BURSTS = 2**16
_FEWEST_KEPT = 24  # several windows of the estimator to each side of those that are scored
_BURSTS_AT_ONCE = 2**18  # an interrupt is heard between two such parts
_TIMER_SLACK = 1e-3  # each burst comes a little late, so the hosts fall out of step


class Probes(NamedTuple):
    exchanges: Exchanges
    sample: Ints
    """Hosts picked at random. They and their ancestors probe."""
    span_ns: float
    """For how long, around the middle of the job."""


def play_probes(start_ns: float, machine: Machine, clocks: Oscillators) -> Probes:
    """The probes of a job whose start round ended at `start_ns`."""
    scenario = machine.scenario
    chance = stream(scenario, "probers")
    sample = 1 + np.sort(chance.permutation(scenario.hosts - 1)[:_SAMPLE_HOSTS])
    children = _with_ancestors(sample)
    parents = (children - 1) // DEGREE

    interval_ns, length_ns = scenario.probe_s * 1e9, scenario.length_s * 1e9
    slack_ns = min(interval_ns, length_ns * _TIMER_SLACK)
    phases_ns = start_ns + chance.uniform(0, slack_ns, len(children))
    in_job = ceil((length_ns - slack_ns) / interval_ns)
    fewest = _FEWEST_KEPT * _bursts_kept_as_one(length_ns / 2, interval_ns)
    played = min(in_job, max(min(_BURSTS_IN_ALL // len(children), _MOST_BURSTS), fewest))
    ages_ns = ((in_job - played) // 2 + np.arange(played, dtype=np.float64)) * interval_ns
    rows = _rows_of_bursts(ages_ns, interval_ns)

    stamps = np.empty((len(children), rows[-1] + 1, 4), np.int64)
    wire = machine.wire("probes", scenario.probe_latency_ns, scenario.probe_jitter_ns)
    at_once = _BURSTS_AT_ONCE // played
    for first in range(0, len(children), at_once):
        part = slice(first, first + at_once)
        paths = machine.paths(parents[part], children[part]), machine.paths(children[part], parents[part])
        wire.probe(*paths, phases_ns[part], ages_ns, rows, QUESTIONS - 1, stamps[part])
    exchanges = as_read(parents, children, np.full(len(children), stamps.shape[1]), stamps.reshape(-1, 4), clocks)
    return Probes(exchanges, sample, length_ns if played == in_job else played * interval_ns)


def _with_ancestors(hosts: Ints) -> Ints:
    """In order, and without the root."""
    found = hosts
    while len(hosts := (hosts[hosts > DEGREE] - 1) // DEGREE):
        found = np.union1d(found, hosts)
    return found


def _rows_of_bursts(ages_ns: Floats, interval_ns: float) -> Ints:
    rows, burst, row = np.empty(len(ages_ns), np.int64), 0, 0
    while burst < len(rows):
        shared = _bursts_kept_as_one(ages_ns[burst], interval_ns)
        rows[burst : burst + shared] = row
        burst, row = burst + shared, row + 1
    return rows


def _bursts_kept_as_one(age_ns: float, interval_ns: float) -> int:
    keep_ns = min(max(age_ns / AGE_PER_KEEP, MIN_KEEP_NS), MAX_KEEP_NS)
    return max(ceil(keep_ns / interval_ns - 0.5), 1)
