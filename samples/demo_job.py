"""The demo's MPI program: a ring exchange that traces itself into ./trace. demo.py starts it under skew.c."""

import ctypes
import os
import random
import time

import numpy as np
import otf2
from mpi4py import MPI
from otf2.enums import GroupType, Paradigm, SystemTreeDomain

STEPS = 300
COMPUTE_SECONDS = (0.002, 0.008)
MESSAGE = np.zeros(8)
WORLD = MPI.COMM_WORLD


def exchange_around_the_ring():
    """This rank's events: the time on its host's clock, the kind of event, and its region or peer."""
    events, pace = [], random.Random(WORLD.rank)

    def note(kind, subject):
        events.append((time.monotonic_ns(), kind, subject))

    for step in range(STEPS):
        note("enter", "compute")
        time.sleep(pace.uniform(*COMPUTE_SECONDS))
        note("leave", "compute")
        hop = 1 if step % 2 else -1
        receiver, sender = (WORLD.rank + hop) % WORLD.size, (WORLD.rank - hop) % WORLD.size
        note("enter", "MPI_Sendrecv")
        receiving = WORLD.Irecv(np.empty_like(MESSAGE), sender)
        note("mpi_send", receiver)
        WORLD.Send(MESSAGE, receiver)
        while not receiving.Test():
            os.sched_yield()  # there may be fewer cores than ranks
        note("mpi_recv", sender)
        note("leave", "MPI_Sendrecv")
    return events


def true_times(events):
    """Only a pretend host can tell them: this inverts the skew."""
    skewed = ctypes.CDLL(None).skew_local_ns
    skewed.argtypes, skewed.restype = (ctypes.c_int, ctypes.c_int64), ctypes.c_int64
    local_ns = true_ns = np.array([event[0] for event in events])
    for _ in range(4):  # each turn shrinks the error by the drift
        true_ns = true_ns + local_ns - [skewed(time.CLOCK_MONOTONIC, guess) for guess in true_ns.tolist()]
    return true_ns


def write_trace(hosts, events_of_ranks):
    with otf2.writer.open("trace", timer_resolution=10**9) as trace:
        define = trace.definitions
        cluster = define.system_tree_node("cluster", class_name="machine")
        locations = []
        for rank, host in enumerate(hosts):
            node = define.system_tree_node(host, class_name="node", parent=cluster)
            define.system_tree_node_domain(node, SystemTreeDomain.SHARED_MEMORY)
            process = define.location_group(f"MPI Rank {rank}", system_tree_parent=node)
            locations.append(define.location("Master thread", group=process))
        define.group("locations", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=locations)
        everyone = define.group("ranks", group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI, members=locations)
        world = define.comm("MPI_COMM_WORLD", group=everyone)
        paradigms = {"compute": Paradigm.USER, "MPI_Sendrecv": Paradigm.MPI}
        regions = {name: define.region(name, paradigm=paradigm) for name, paradigm in paradigms.items()}
        for location, events in zip(locations, events_of_ranks, strict=True):
            writer = trace.event_writer_from_location(location)
            for local_ns, kind, subject in events:
                fields = [regions[subject]] if subject in regions else [subject, world, 0, MESSAGE.nbytes]
                getattr(writer, kind)(local_ns, *fields)


def main():
    events = exchange_around_the_ring()
    gathered = WORLD.gather((os.uname().nodename, events, true_times(events)))
    MPI.Finalize()
    if gathered:
        hosts, events_of_ranks, true_ns = zip(*gathered, strict=True)
        write_trace(hosts, events_of_ranks)
        np.savez("truth.npz", **{str(rank): times for rank, times in enumerate(true_ns)})


if __name__ == "__main__":
    main()
