"""What is learned of a trace without reading its events."""

import math

import _otf2
import pytest

from tests.otf2_writer import NONE_32, SELF, thread, visit, write_trace
from tracesync.errors import TracesyncError
from tracesync.traces.opening import is_trace, open_trace
from tracesync.traces.otf2.chunks import EMPTY_HEADER, END_OF_FILE, framed
from tracesync.traces.trace import Process

WORK = list(visit(10, 20))
MACHINE, SHARED_MEMORY, SOCKET = 0, 1, 3


def groups(trace):
    return [
        (comm.group.tolist(), comm.other_group is not None and comm.other_group.tolist())
        for comm in trace.communicators
    ]


def defined(folder, *, nodes=(), owners, locations, members=(), comms=()):
    """nodes: (name, class, parent, domain); owners: (name, type, node, creator); locations: {id: (type, owner)};
    members: (type, flags, members) of MPI groups; comms: their groups. Ids count from 0.
    """

    def define(writer, string):
        for key, (name, class_name, parent, domain) in enumerate(nodes):
            _otf2.GlobalDefWriter_WriteSystemTreeNode(writer, key, string(name), string(class_name), parent)
            if domain is not None:
                _otf2.GlobalDefWriter_WriteSystemTreeNodeDomain(writer, key, domain)
        for key, (name, *rest) in enumerate(owners):
            _otf2.GlobalDefWriter_WriteLocationGroup(writer, key, string(name), *rest)
        for key, (kind, owner) in locations.items():
            _otf2.GlobalDefWriter_WriteLocation(writer, key, 0, kind, 2, owner)
        for key, (kind, flags, listed) in enumerate(members):
            _otf2.GlobalDefWriter_WriteGroup(writer, key, 0, kind, _otf2.PARADIGM_MPI, flags, listed)
        for key, group in enumerate(comms):
            _otf2.GlobalDefWriter_WriteComm(writer, key, 0, group, NONE_32, 0)

    events = {key: list(visit(key % 1000, 2000)) for key in locations}
    return open_trace(write_trace(folder, events, define=define))


def test_ranks_hosts_threads_and_communicators(tmp_path):
    events = {thread(1, 1): [], 2: WORK, 1: WORK, 0: WORK}
    comms, inter_comms = {4: SELF, 9: [2, 0], 11: []}, {6: ([1], [2, 0])}
    trace = open_trace(write_trace(tmp_path, events, hosts=["a", "nœud", None], comms=comms, inter_comms=inter_comms))
    assert trace.processes == tuple(Process(f"MPI Rank {n}", host, n) for n, host in enumerate(["a", "nœud", None]))
    assert [(stream.process, stream.first_ticks) for stream in trace.streams] == [(0, 10), (1, 10), (1, None), (2, 10)]
    assert groups(trace) == [([0, 1, 2], False), ([], False), ([1], [2, 0]), ([2, 0], False), ([-1], False)]


def test_the_anchor_may_have_any_name_and_be_given_by_its_folder_or_a_link(tmp_path):
    anchor = write_trace(tmp_path / "my run é", [WORK], name="a.b [1]")
    (tmp_path / "link.otf2").symlink_to(anchor)
    for path in (anchor, anchor.parent, anchor.with_suffix(""), str(anchor), tmp_path / "link.otf2"):
        assert is_trace(path)
        assert (open_trace(path).path, open_trace(path).name) == (anchor, "a.b [1]")
    assert not is_trace(anchor.with_suffix(".def"))


def test_a_folder_of_two_traces_asks_for_one(tmp_path):
    for name in "ab":
        write_trace(tmp_path, [WORK], name=name)
    with pytest.raises(TracesyncError, match=r"a\.otf2, b\.otf2.*name one"):
        open_trace(tmp_path)


def test_clock_offsets_have_no_sigma_where_none_was_measured_and_a_lone_one_is_ignored(tmp_path):
    offsets = {0: [(5, -(2**60), 0.0), (2**61, 3, 12.5)], 1: [(5, 1000)]}
    first, second = (
        stream.offsets for stream in open_trace(write_trace(tmp_path, [WORK] * 2, offsets=offsets)).streams
    )
    assert (first.local_ticks.tolist(), first.offset_ticks.tolist()) == ([5, 2**61], [-(2**60), 3])
    assert math.isnan(first.sigma_ticks[0]) and first.sigma_ticks[1] == 12.5
    assert len(second) == 0


@pytest.mark.parametrize(
    ("nodes", "parents", "hosts"),
    [
        ([("c", "machine", NONE_32, SHARED_MEMORY), ("0", "package", 0, SOCKET), ("3", "cpu", 1, None)], [2, 0], "cc"),
        ([("m", "machine", NONE_32, MACHINE), ("s", "switch", 0, None), ("a", "node", 1, None)], [2, 0], ["a", None]),
        ([("m", "", NONE_32, None), ("a", "", 0, None), ("b", "", 0, None), ("7", "core", 2, None)], [1, 3], "ab"),
        ([("a", "", NONE_32, None), ("b", "", NONE_32, None)], [0, 1], "ab"),
        ([("program", "program", NONE_32, None)], [0, 0], [None, None]),
        ([("m", "machine", NONE_32, None), ("a", "node", 0, None), ("a", "node", 0, None)], [1, 2], "aa"),
        (
            [("r", "", NONE_32, None), ("s", "", NONE_32, None), ("0", "node", 0, None), ("0", "node", 1, None)],
            [2, 3],
            ["r/0", "s/0"],
        ),
        ([("x", "core", 1, None), ("y", "core", 0, None)], [0, NONE_32], [None, None]),
    ],
    ids=["cpus", "switches", "no classes", "roots", "one root", "defined twice", "numbered anew", "cycle"],
)
def test_the_host_is_found_in_any_system_tree(tmp_path, nodes, parents, hosts):
    owners = [("p", 1, parent, NONE_32) for parent in parents]
    trace = defined(tmp_path, nodes=nodes, owners=owners, locations={0: (1, 0), 1: (1, 1)})
    assert [process.host for process in trace.processes] == list(hosts)


def test_devices_and_counters_belong_to_their_process_whose_main_thread_comes_first(tmp_path):
    trace = defined(
        tmp_path,
        owners=[("helper", 1, NONE_32, NONE_32), ("gpu", 2, NONE_32, 2), ("app", 1, NONE_32, NONE_32)],
        locations={1: (3, 2), 2: (2, 1), 3: (1, 2), 4: (1, 2), 5: (1, 0)},
        members=[(4, 0, [4])],
    )
    assert trace.processes == (Process("app", None, 0), Process("helper", None, None))
    assert [(stream.process, stream.first_ticks) for stream in trace.streams] == [
        (0, 4),
        (0, 3),
        (0, 1),
        (0, 2),
        (1, 5),
    ]


@pytest.mark.parametrize(("kind", "world"), [(4, [30, 10, 20]), (7, [2, 0, 1])], ids=["locations", "location groups"])
def test_ranks_count_in_the_world_group_also_for_global_members(tmp_path, kind, world):
    trace = defined(
        tmp_path,
        owners=[(name, 1, NONE_32, NONE_32) for name in "abc"],
        locations={10: (1, 0), 20: (1, 1), 30: (1, 2)},
        members=[(kind, 0, world), (5, 0, [2, 0, 8]), (5, 1, [2, 0])],
        comms=[1, 2, 77],
    )
    assert [(process.name, process.rank) for process in trace.processes] == [("c", 0), ("a", 1), ("b", 2)]
    assert groups(trace) == [([2, 0, -1], False), ([0, 1, 2], False), ([-1], False)]


def test_ranks_that_share_a_location_group_are_processes_of_their_own(tmp_path):
    owners, locations = [("all", 1, NONE_32, NONE_32)], {0: (1, 0), 1: (1, 0)}
    trace = defined(tmp_path, owners=owners, locations=locations, members=[(4, 0, [0, 1])])
    assert [process.rank for process in trace.processes] == [stream.process for stream in trace.streams] == [0, 1]


def test_without_a_world_group_the_names_give_the_ranks(tmp_path):
    owners = [(name, 1, NONE_32, NONE_32) for name in ("MPI Rank 1", "MPI Rank 0")]
    trace = defined(tmp_path, owners=owners, locations={0: (1, 0), 1: (1, 1)})
    assert [(process.name, process.rank) for process in trace.processes] == [("MPI Rank 0", 0), ("MPI Rank 1", 1)]


def test_definitions_without_the_fields_of_later_versions_are_read(tmp_path):
    anchor = write_trace(tmp_path, [WORK] * 2)
    records = [
        (5, "02e803 00 0114"),  # ClockProperties
        (10, "00 6f6c6400"),  # "old"
        (10, "0101 6e6f646500"),  # "node"
        (12, "00 00 0101 ff"),
        *((13, f"01{key:02x} 00 01 00") for key in (0, 1)),
        *((14, f"01{key:02x} 00 01 0102 01{key:02x}") for key in (0, 1)),
        (18, "00 00 06 0102 00 0101"),  # the MPI locations
        (18, "0101 00 04 0102 0101 00"),  # an MPI group
        (18, "0102 00 05 00"),  # MPI_COMM_SELF
        (22, "00 00 0101 ff"),
        (22, "0101 00 0102 ff"),
    ]
    data = b"".join(framed(id_, bytes.fromhex(fields), False) for id_, fields in records)
    anchor.with_suffix(".def").write_bytes(EMPTY_HEADER + data + END_OF_FILE)
    trace = open_trace(anchor)
    assert trace.processes == (Process("old", "old", 0), Process("old", "old", 1))
    assert (trace.ticks_per_second, groups(trace)) == (1000, [([1, 0], False), ([], False)])


@pytest.mark.parametrize(
    ("creator", "timer", "ticks_per_second", "clock_name"),
    [
        ("Score-P 8.4", "clock_gettime", 10**9, "monotonic_raw"),
        ("Score-P 10.0", "clock_gettime", 10**9, "monotonic"),
        ("Score-P 9.0", "gettimeofday", 10**6, "realtime"),
        ("Score-P 9.0", "tsc", 10**9, "tsc"),
        ("Score-P 7.1", None, 2_596_130_270, "tsc"),
        ("Score-P 7.1", "mftb", 512_000_000, None),
        ("APEX version v2.6.5", None, 10**9, "per_process"),
        ("", None, 10**9, None),
    ],
)
def test_the_tracer_tells_the_clock(tmp_path, creator, timer, ticks_per_second, clock_name):
    anchor = write_trace(tmp_path, [WORK], creator=creator, ticks_per_second=ticks_per_second)
    if timer:
        (tmp_path / "scorep.cfg").write_text(f"SCOREP_VERBOSE=false\nSCOREP_TIMER='{timer}'\n")
    assert (open_trace(anchor).producer, open_trace(anchor).clock_name) == (creator, clock_name)


def test_the_folder_above_a_trace_gets_an_error_that_names_the_trace(tmp_path):
    (tmp_path / "scorep-run").mkdir()
    (tmp_path / "scorep-run/traces.otf2").touch()
    (tmp_path / "job.sh").touch()
    with pytest.raises(TracesyncError, match=r"not a trace itself; .* such as .*/scorep-run$"):
        open_trace(tmp_path)
