"""Traces from real tracers. Their counts are those that the official reader gives."""

import shutil
import subprocess

import numpy as np
import pytest

from tests.traces.otf2.official import Official
from tests.traces.otf2.passes import calls, contents, rewrite
from tests.truth.reader import read
from tracesync.causality.calls import UNKNOWN_COMM, Kind
from tracesync.traces.opening import open_trace

# name: ranks, hosts, locations, events, clock
TRACES = {
    "casita-cloverleaf-2-nodes": (2, 2, 6, 137_954, "tsc"),
    "casita-cuda-simple": (2, 1, 6, 2_816, "monotonic_raw"),
    "casita-mpi-tags": (10, 1, 10, 428, "monotonic_raw"),
    "casita-ompt-nested": (0, 1, 10, 172, "tsc"),
    "casita-xeonphi-jacobi": (1, 1, 4, 11_770, "monotonic_raw"),
    "collectives-wander": (16, 8, 16, 134_560, None),
    "eztrace-late-init": (4, 0, 4, 28_840, "per_process"),
    "fastotf2-mi300": (0, 1, 32, 72_670, "tsc"),
    "halo-ntp-raw": (16, 8, 16, 368_800, None),
    "halo-wander": (16, 8, 16, 368_800, None),
    "lo2s-rome": (0, 1, 326, 527_209, None),
    "motiv-custom-communicator": (4, 1, 4, 140, "tsc"),
    "motiv-partdiff-4-nodes": (4, 4, 16, 2_198, "tsc"),
    "motiv-partdiff-long": (16, 1, 16, 440_714, "tsc"),
    "motiv-thread-multiple": (4, 1, 7, 248, "tsc"),
    "pipit-ping-pong-2p53": (2, 1, 2, 108, "tsc"),
    "pipit-ping-pong-papi": (2, 1, 2, 204, "tsc"),
    "scorep-flush": (4, 3, 4, 416_940, "monotonic_raw"),
    "scorep-gettime": (4, 4, 4, 33_736, "monotonic_raw"),
    "scorep-openmp": (4, 2, 8, 48_136, "monotonic_raw"),
    "scorep-tsc": (4, 4, 4, 33_736, "tsc"),
    "sst-ember-bcast": (4, 1, 4, 80, "tsc"),
    "sst-macro-10-nodes": (10, 10, 10, 22_180, "tsc"),
    "tracer-stencil-64": (64, 2, 64, 8_644, "tsc"),
}


def printed(anchor):
    return subprocess.run(["otf2-print", anchor], capture_output=True, check=True).stdout


def times(anchor):
    return {location: ticks.tobytes() for location, ticks in read(anchor).times.items()}


@pytest.fixture(params=TRACES)
def named(request, shared_trace):
    return request.param, next(shared_trace(request.param).rglob("*.otf2"))


def test_a_real_trace_is_described_and_every_peer_is_a_process(named):
    name, anchor = named
    trace = open_trace(anchor)
    extents = [trace.scan(stream, len, int) for stream in range(len(trace.streams))]
    ranks = sum(process.rank is not None for process in trace.processes)
    hosts = {process.host for process in trace.processes} - {None}
    events = sum(extent.events for extent in extents)
    assert (ranks, len(hosts), len(trace.streams), events, trace.clock_name) == TRACES[name]
    for index, (stream, extent) in enumerate(zip(trace.streams, extents, strict=True)):
        assert (stream.first_ticks, stream.last_ticks, "") == (extent.first_ticks, extent.last_ticks, extent.note)
        rows = calls(trace, index)
        for comm in np.unique(rows["comm"][np.isin(rows["kind"], (Kind.SEND, Kind.RECV, Kind.COLLECTIVE_END))]):
            assert comm != UNKNOWN_COMM
            assert stream.process in trace.communicators[comm].group or not len(trace.communicators[comm].group)


@pytest.mark.skipif(not shutil.which("otf2-print"), reason="otf2-print is not on PATH")
def test_a_real_trace_reads_the_same_once_its_offsets_are_folded_in(named, tmp_path):
    name, anchor = named
    out, _ = rewrite(anchor, tmp_path / "out")
    shown = printed if TRACES[name][3] < 100_000 else times  # Printing is slow.
    same = shown(anchor) == shown(out)
    assert same
    old, new = contents(anchor.parent), contents(out.parent)
    assert set(old) - set(new) <= {"LICENSE", "truth.npz"}
    assert all(old[name] == new[name] for name in new if not name.endswith((".evt", ".def")))


@pytest.mark.skipif(not shutil.which("otf2-snapshots"), reason="otf2-snapshots is not on PATH")
def test_snapshots_made_by_the_official_tool_keep_the_times_of_their_events(shared_trace, tmp_path):
    anchor = shutil.copytree(shared_trace("scorep-gettime") / "scorep", tmp_path / "in") / "traces.otf2"
    subprocess.run(["otf2-snapshots", "-n", "20", anchor], check=True, capture_output=True)
    before = Official(anchor)
    pushes = {3: [(ticks, position, ticks + 5000) for position, ticks in enumerate(before.times(3)) if position % 2]}
    after = Official(rewrite(anchor, tmp_path / "out", pushes=pushes)[0])
    restated = [(ticks, name) for _, name, ticks in after.snapshots[3] if not name.startswith("Snapshot")]
    assert len(restated) > 20
    assert set(restated) <= {event[:2] for event in after.events[3]}
    assert (tmp_path / "out/traces.0.thumb").read_bytes() == anchor.with_suffix(".0.thumb").read_bytes()
