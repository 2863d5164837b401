"""Traces of the modelled jobs in tests/clusters.py, and how well some evidence would correct them."""

import numpy as np

from tests import otf2_writer, ovni_writer
from tests.clusters import SECOND
from tracesync.clocks.lines import measured_model
from tracesync.traces.opening import open_trace


def hosts_of_ranks(job):
    return [host for host in job.hosts for _ in range(job.ranks_per_host)]


def moments_ns(job):
    """The true times of every rank's events."""
    return (job.start_s + np.linspace(0.05, job.seconds - 0.05, 20)) * SECOND


def local_ticks(job, clock_name="monotonic", ticks_per_second=SECOND):
    """For each rank."""
    per_tick = 1 if clock_name == "tsc" else SECOND // ticks_per_second
    return [host.read(clock_name, moments_ns(job)) // per_tick for host in hosts_of_ranks(job)]


def ovni_trace(folder, job, names=None):
    ovni_writer.write_trace(folder, names or [host.name for host in hosts_of_ranks(job)], local_ticks(job))
    return open_trace(folder)


def otf2_trace(folder, job, times, *, names=None, init=None, ring=False, **options):
    """`init` has each rank's entry to MPI_Init and its exit. With `ring`, each event is a message to the next rank."""
    events = []
    for rank, own in enumerate(times):
        events.append([*otf2_writer.visit(*map(int, init[rank]), "MPI_Init")] if init else [])
        for ticks in own.tolist():
            if ring:
                events[-1].append(otf2_writer.send(ticks, (rank + 1) % len(times)))
                events[-1].append(otf2_writer.recv(ticks + 3000, (rank - 1) % len(times)))
            else:
                events[-1] += otf2_writer.visit(ticks, ticks + 1)
    names = names or [host.name for host in hosts_of_ranks(job)]
    return open_trace(otf2_writer.write_trace(folder, events, hosts=names, **options))


def corrected(evidence, times, ticks_per_second=SECOND):
    """Each rank's times under the measured models. None for a rank without offsets."""
    mapped = []
    for own, clock in zip(times, evidence.clock_of_stream, strict=True):
        model = measured_model(evidence.clocks[clock], int(own[0]), int(own[-1]), ticks_per_second)
        mapped.append(model.clock_map(own) if model else own if clock == 0 else None)
    return mapped


def worst_ticks(evidence, times, ticks_per_second=SECOND):
    """All ranks' events happen at the same true times, so each must land on the first rank's."""
    return max(np.abs(own - times[0]).max() for own in corrected(evidence, times, ticks_per_second))
