"""Rewritten traces, as the official reader shows them."""

import pickle

import pytest

from tests.otf2_writer import CHUNK_BYTES, NONE_64, recv, send, visit, write_trace
from tests.traces.otf2 import raw
from tests.traces.otf2.everything import EVENTS, START, write_everything
from tests.traces.otf2.official import Official
from tests.traces.otf2.passes import contents, pushed, rewrite
from tracesync.errors import TracesyncError
from tracesync.traces.opening import open_trace

SHIFTS = {0: 12345, 1: 2**58, 2: 2**58}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    anchor = write_everything(tmp_path_factory.mktemp("large"), rounds=420)
    assert (anchor.parent / "traces/0.evt").stat().st_size > 2 * CHUNK_BYTES
    return anchor, Official(anchor)


def later(record, ticks):
    """The same event, with every time in it moved."""
    time, name, fields, attributes = record
    return time + ticks, name, (fields[0] + ticks,) if name == "BufferFlush" else fields, attributes


def test_every_kind_of_event_comes_out_with_only_its_times_changed(large, tmp_path):
    anchor, before = large
    assert len({event[1] for event in before.events[0]}) == len(EVENTS) == 83
    after = Official(rewrite(anchor, tmp_path / "out", SHIFTS)[0])
    for location in (0, 1):
        assert after.events[location] == [later(event, SHIFTS[location]) for event in before.events[location]]
    assert after.definitions[1:] == before.definitions[1:]
    assert (tmp_path / "out/traces.otf2").read_bytes() == anchor.read_bytes()
    assert not any(len(stream.offsets) for stream in open_trace(tmp_path / "out").streams)


def test_a_trace_that_needs_no_correction_keeps_every_byte(large, tmp_path):
    once, _ = rewrite(large[0], tmp_path / "once")
    twice, _ = rewrite(once, tmp_path / "twice")
    assert contents(twice.parent) == contents(once.parent)
    for name in ("0.evt", "0.def", "0.snap", "1.snap"):
        assert (once.parent / "traces" / name).read_bytes() == (large[0].parent / "traces" / name).read_bytes()


def test_events_that_shared_a_timestamp_are_parted_and_the_chunks_repacked(large, tmp_path):
    anchor, before = large
    times = before.times(1)
    pushes = [(times[at], at, times[at] + 10 + at % 7) for at in range(3, len(times), 3)]
    out, written = rewrite(anchor, tmp_path / "out", pushes={1: pushes})
    after = Official(out)
    assert after.times(1) == pushed(times, pushes)
    assert len(set(after.times(1))) > 1.9 * len(set(times))
    assert [event[1:] for event in after.events[1]] == [event[1:] for event in before.events[1]]
    assert len(raw.decode((out.parent / "traces/1.evt").read_bytes(), CHUNK_BYTES)) == written[1].events == len(times)


def test_snapshots_move_with_their_location_and_are_not_folded(small, tmp_path):
    before, after = Official(small), Official(rewrite(small, tmp_path / "out", SHIFTS)[0])
    for location in (0, 1):
        assert len(before.snapshots[location]) == 20
        shift = SHIFTS[location]
        assert after.snapshots[location] == [
            (ticks + shift, name, field if name.startswith("Snapshot") else field + shift)
            for ticks, name, field in before.snapshots[location]
        ]
    back, _ = rewrite(tmp_path / "out", tmp_path / "back", {stream: -shift for stream, shift in SHIFTS.items()})
    for name in ("traces/0.snap", "traces/1.snap", "traces.marker"):
        assert (back.parent / name).read_bytes() == (small.parent / name).read_bytes()


def test_a_snapshot_restates_the_new_time_of_each_event_that_a_push_parted(tmp_path):
    events = [(500, "Enter", "wait"), recv(500, 0), (900, "Leave", "wait")]
    snapshot = [(1800, "SnapshotStart", 2), (1800, "Enter", 1501, "wait"), (1800, "MpiRecv", 1501, 0, 0, 0, 8)]
    offsets = {0: [(0, 1000), (1000, 1002)]}
    anchor = write_trace(
        tmp_path / "in", [events], offsets=offsets, snapshots={0: [*snapshot, (1800, "SnapshotEnd", 3)]}
    )
    after = Official(rewrite(anchor, tmp_path / "out", pushes={0: [(1501, 1, 1850)]})[0])
    assert after.times(0) == [1501, 1850, 2051]
    assert [record[2] for record in after.snapshots[0][1:3]] == [1501, 1850]
    assert 1850 <= after.snapshots[0][0][0] <= 2051


def test_each_marker_moves_with_the_clock_of_its_scope(small, tmp_path):
    before, after = Official(small), Official(rewrite(small, tmp_path / "out", SHIFTS)[0])
    ranks = (0, 1, 1, 1, 1, 1)  # The whole trace; a location, its group and its host; a group and a communicator.
    moved = [(ticks + SHIFTS[rank], *rest) for (ticks, *rest), rank in zip(before.markers, ranks, strict=True)]
    assert after.markers == moved


def test_markers_and_definitions_that_outgrow_their_chunk_move_to_the_next(tmp_path):
    markers = [(ticks, 1, 0, 0, "") for ticks in range(30000)]
    regions = [event for number in range(9000) for event in visit(number, number, f"region {number}")]
    anchor = write_trace(tmp_path / "in", [regions], markers=markers)
    before, after = Official(anchor), Official(rewrite(anchor, tmp_path / "out", {0: 2**60})[0])
    assert [marker[:2] for marker in after.markers] == [(2**60 + ticks, 1) for ticks in range(30000)]
    assert anchor.with_suffix(".def").stat().st_size > CHUNK_BYTES
    assert after.definitions[1:] == before.definitions[1:]


def test_the_declared_span_covers_the_events_and_its_date_moves_with_its_start(tmp_path):
    events = [[send(5000, 1), send(6000, 1)], [recv(5100, 0), recv(6100, 0)]]
    anchor = write_trace(tmp_path / "in", events, ticks_per_second=10**6, realtime_ns=10**18)
    assert Official(rewrite(anchor, tmp_path / "a", {1: -400})[0]).clock == (10**6, 4700, 1300, 10**18 - 300_000)
    assert Official(rewrite(anchor, tmp_path / "b", {0: 77, 1: 77})[0]).clock == (10**6, 5077, 1100, 10**18)


def test_a_span_over_clocks_days_apart_shrinks_to_the_run(tmp_path):
    day = 86400 * 10**9
    events = [[*visit(day + 50, day + 900)], [*visit(10, 800)]]
    anchor = write_trace(tmp_path / "in", events, realtime_ns=10**18)
    assert Official(rewrite(anchor, tmp_path / "out", {1: day})[0]).clock == (10**9, day + 10, 890, 10**18)


def test_an_undefined_date_and_an_undefined_end_of_a_flush_stay_undefined(tmp_path):
    anchor = write_trace(tmp_path / "in", [[(5, "BufferFlush", NONE_64)]])
    after = Official(rewrite(anchor, tmp_path / "out", {0: 9})[0])
    assert (after.clock[3], after.events[0][0][:3]) == (NONE_64, (14, "BufferFlush", (NONE_64,)))


def test_offsets_of_many_segments_are_folded_in_to_the_tick(tmp_path):
    events = [(START + 7919 * step, "Enter", "work") for step in range(3000)]
    offsets = [(START + 10**6 * knot, -(2**54) + (-1) ** knot * 333 * knot) for knot in range(2, 20)]
    anchor = write_trace(tmp_path / "in", [events], offsets={0: offsets})
    assert Official(rewrite(anchor, tmp_path / "out")[0]).times(0) == Official(anchor).times(0)


def test_a_time_below_zero_is_never_written(tmp_path):
    with pytest.raises(TracesyncError, match=r"0\.evt: corrected times fall outside"):
        rewrite(write_trace(tmp_path / "in", [[*visit(5, 9)]]), tmp_path / "out", {0: -6})


def test_the_files_of_the_trace_are_kept_and_their_neighbours_left(small, tmp_path):
    own = ["scorep.cfg", "MANIFEST.md", "profile.cubex", "traces.0.thumb", "traces/99.evt", "traces/notes"]
    for name in [*own, "job.out", "traces.old.otf2", "traces.old.def", "traces.fixed/timeline.h5"]:
        (small.parent / name).parent.mkdir(exist_ok=True)
        (small.parent / name).write_text(name)
    found = contents(rewrite(small, tmp_path / "out")[0].parent)
    assert {name for name, data in found.items() if data == name.encode()} == set(own)
    assert {path.name for path in open_trace(small).own_paths()} == {name.split("/")[0] for name in found}


def test_progress_adds_up_to_the_size_and_can_stop_the_work(large):
    trace = pickle.loads(pickle.dumps(open_trace(large[0])))
    steps = []
    trace.scan(1, len, steps.append)
    assert sum(steps) == trace.streams[1].size_bytes
    with pytest.raises(ZeroDivisionError):
        trace.scan(1, len, lambda _: 1 / 0)
