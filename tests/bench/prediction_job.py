"""On two hosts: measures the latency and jitter of a message, then times whole rounds. Rank 0 prints JSON."""

import json
import os
import sys
import time

import numpy as np
from mpi4py import MPI

from tracesync import Recorder

rounds, algorithms = int(sys.argv[1]), sys.argv[2:]

cores = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, {cores[MPI.COMM_WORLD.rank % len(cores)]})

# The gauge's rounds give the latency, and are not timed. They alternate with the others, to see the same machine.
gauge = Recorder(algorithm="tree", in_memory=True)
recorders = {name: Recorder(algorithm=name) for name in algorithms}
durations_ns = {name: [] for name in algorithms}
for _ in range(rounds):
    gauge.round()
    for name, recorder in recorders.items():
        began_ns = time.perf_counter_ns()
        recorder.round()
        durations_ns[name].append(time.perf_counter_ns() - began_ns)

if record := gauge.gather():
    one_way_ns = [(taken.tree.stamps[:, 3] - taken.tree.stamps[:, 0]) / 2 for taken in record.rounds]
    least_ns, mean_ns = np.median([(times.min(), times.mean()) for times in one_way_ns], axis=0)
    round_ns = {name: np.median(times) for name, times in durations_ns.items()}
    print(json.dumps({"latency_ns": least_ns, "jitter_ns": mean_ns - least_ns, "round_ns": round_ns}))
