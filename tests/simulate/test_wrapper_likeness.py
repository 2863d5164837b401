"""The simulator plays what the real wrapper plays."""

import re

import numpy as np
import pytest

from tests.mpi import TRACESYNC, Cluster, Host, find_mpi, launch
from tests.places import PROJECT, SAMPLES
from tracesync.record.files import read_record
from tracesync.simulate import job, probes, rounds
from tracesync.simulate.scenario import ALGORITHMS, Scenario

HOSTS = 6
UNITS_NS = {"": 1, "MILLISECOND": 10**6, "SECOND": 10**9}
SHARED_NUMBERS = {
    rounds: "PATIENCE MIN_EXCHANGES MAX_EXCHANGES TREE_GAIN MAX_EDGE_NS WARM_UP DEFAULT_BARRIERS",
    probes: "DEGREE QUESTIONS MIN_KEEP_NS MAX_KEEP_NS AGE_PER_KEEP",
}


@pytest.mark.parametrize(("module", "name"), [(m, n) for m, names in SHARED_NUMBERS.items() for n in names.split()])
def test_a_number_is_the_wrappers(module, name):
    source = "".join(file.read_text() for file in (PROJECT / "tracesync/record/wrapper").glob("*.[ch]"))
    [(number, unit)] = re.findall(rf"(?:#define {name} \(?|\b{name} = )(\d*)(?: \* )?(\w*)", source)
    assert getattr(module, name) == int(number or 1) * UNITS_NS[unit]


def simulated_record(**settings):
    cluster = job.Cluster(Scenario(hosts=HOSTS, length_s=2, drift_ppm=0, wander_ppb=0, **settings))
    return cluster.record([cluster.play(algorithm) for algorithm in ALGORITHMS])


@pytest.fixture(scope="module")
def real_record(tmp_path_factory):
    folder, mpi = tmp_path_factory.mktemp("real"), find_mpi()
    options = ["-o", "record", "--algorithm", "tree,linear,median", "--probe", "0.1", "--probe-interface", "lo"]
    command = [TRACESYNC, "run", *options, "--", *mpi.launcher(HOSTS), mpi.compile(SAMPLES / "ring.c"), 2]
    done = launch(command, folder, mpi, Cluster([Host(f"node{number}") for number in range(HOSTS)]))
    assert done.returncode == 0, done.stderr
    return read_record(folder / "record")


@pytest.fixture(params=["real", "simulated", "simulated with much jitter", "simulated on a slow network"])
def record(request):
    if request.param == "real":
        return request.getfixturevalue("real_record")
    settings = {"jitter": {"jitter_ns": 5000}, "network": {"latency_ns": 5e6}}
    return simulated_record(**settings.get(request.param.split()[-1], {}))


def rallies(exchanges):
    return [exchanges.stamps[start : start + count] for start, count in exchanges.edges[["start", "count"]].tolist()]


def test_both_have_the_same_edges_and_as_many_barriers(real_record):
    def shape(record):
        trees = [record.probes, *(tree for taken in record.rounds for tree in (taken.tree, taken.linear))]
        edges = [tree.edges[["parent", "child"]].tolist() for tree in trees]
        return edges, [(taken.moment, taken.barriers.shape) for taken in record.rounds]

    assert shape(simulated_record()) == shape(real_record)


def test_exchanges_are_back_to_back_and_a_parent_serves_its_children_in_order(record):
    for exchanges in (tree for taken in record.rounds for tree in (taken.tree, taken.linear)):
        free_ns = {}
        for (parent, child), stamps in zip(
            exchanges.edges[["parent", "child"]].tolist(), rallies(exchanges), strict=True
        ):
            assert (stamps[1:, 0] == stamps[:-1, 3]).all()
            assert stamps[0, 0] >= free_ns.get(parent, 0)
            free_ns |= {parent: stamps[-1, 3], child: stamps[-1, 2]}


def stop_of(stamps, gain):
    """How many exchanges mpigclock's rule, with the wrapper's limits, allows. The last is announced one ahead."""
    quickest_ns, improved = np.inf, 0
    for count, (sent_ns, _, _, back_ns) in enumerate(stamps.tolist(), 1):
        if back_ns - sent_ns + int((back_ns - sent_ns) * gain) < quickest_ns:
            quickest_ns, improved = back_ns - sent_ns, count
        overdue = back_ns - stamps[0, 3] > rounds.MAX_EDGE_NS and count >= rounds.MIN_EXCHANGES
        if count - improved + 1 >= rounds.PATIENCE or count + 1 >= rounds.MAX_EXCHANGES or overdue:
            return count + 1
    return None


def test_one_rule_tells_where_every_edge_stops(record):
    for taken in record.rounds:
        for exchanges, gain in ((taken.tree, 1 / rounds.TREE_GAIN), (taken.linear, 0)):
            assert [stop_of(stamps, gain) for stamps in rallies(exchanges)] == exchanges.edges["count"].tolist()


@pytest.mark.parametrize(("probe_s", "length_s", "kept_every_s"), [(0.01, 10, 0.1), (0.3, 10, 0.3), (0.1, 86400, 1)])
def test_probes_are_thinned_as_the_job_ages(probe_s, length_s, kept_every_s):
    played = job.Cluster(Scenario(hosts=2, probe_s=probe_s, length_s=length_s)).play("probe")
    assert np.diff(played.probes.exchanges.stamps[:-1, 0]).mean() == pytest.approx(kept_every_s * 1e9, rel=0.02)
