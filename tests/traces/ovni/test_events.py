"""Streams come out with new clocks and nothing else changed."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ovni_writer import Event, encode, execute, read_clocks, read_events, write_stream, write_trace
from tracesync.causality.pushes import PUSH
from tracesync.clocks.maps import ClockMap
from tracesync.errors import TracesyncError
from tracesync.traces.ovni.describe import describe
from tracesync.traces.trace import Correction

START = 2**60 + 1
# The offset grows by 1 every 4 ns, so that the right clocks need no rounding.
STRETCH = ClockMap.through([START, START + 4_000_000], [-12345, 1_000_000 - 12345])
BLOCK_BYTES = 2**18


def stretched(events):
    return [event._replace(clock=event.clock - 12345 + (event.clock - START) // 4) for event in events]


@st.composite
def streams(draw):
    plain = st.binary(max_size=16).filter(lambda payload: len(payload) != 1).map(lambda payload: (payload, False))
    jumbo = st.binary(max_size=3000).map(lambda payload: (payload, True))
    rows = draw(st.lists(st.tuples(st.text("MV6[]ab= ", min_size=3, max_size=3), st.integers(0, 999), plain | jumbo)))
    rows *= draw(st.sampled_from([1, 40]))
    clocks = START + 4 * np.cumsum([step for _, step, _ in rows], dtype=np.int64)
    return [Event(code, int(clock), *payload) for (code, _, payload), clock in zip(rows, clocks, strict=True)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("generated")


@given(events=streams(), order=st.sampled_from("<>"))
def test_any_stream_keeps_all_but_its_clocks(folder, rewrite, events, order):
    shutil.rmtree(folder)
    file = write_stream(folder, "a", 1, events, order=order)
    (stream,) = describe(folder, False).streams
    out, (extent,) = rewrite(folder, STRETCH)
    right = stretched(events)
    assert (out / file.relative_to(folder)).read_bytes() == file.read_bytes()[:8] + encode(right, order)
    assert extent.events == len(events)
    if events:
        assert (stream.first_ticks, stream.last_ticks) == (events[0].clock, events[-1].clock)
        assert (extent.first_ticks, extent.last_ticks) == (right[0].clock, right[-1].clock)
    else:
        assert stream.first_ticks is stream.last_ticks is extent.first_ticks is extent.last_ticks is None


@pytest.mark.parametrize("overhang", range(-30, 19))
def test_events_may_lie_across_the_edge_of_a_block(trace, rewrite, overhang):
    events = [Event("VYc", START, bytes(BLOCK_BYTES - 24 + overhang), jumbo=True)]
    events += [
        Event("VYc", START + 4, b"label", jumbo=True),
        Event("VTx", START + 8, b"x" * 16),
        Event("MCb", START + 12),
    ]
    file = write_stream(trace, "a", 1, events)
    out, _ = rewrite(trace, STRETCH)
    assert read_events(out / file.relative_to(trace)) == stretched(events)


def test_a_long_jumbo_that_holds_events_is_left_alone(trace, rewrite):
    decoy = encode([Event("MCb", START + 40)]) * 100_000
    events = [execute(START), Event("VYc", START + 4, decoy, jumbo=True), Event("OHe", START + 8)]
    file = write_stream(trace, "a", 1, events)
    assert describe(trace, False).streams[0].last_ticks == START + 8
    out, _ = rewrite(trace, STRETCH)
    assert read_events(out / file.relative_to(trace)) == stretched(events)


def test_describing_and_scanning_leave_the_middle_of_a_stream_unread(trace, rewrite):
    (file,) = write_trace(trace, ["a"], [range(1000, 101_000)])
    with file.open("r+b") as stream:
        stream.seek(24 + 12 * 50_000)
        stream.write(bytes(12))
    described, done = describe(trace, False), []
    extent = described.scan(0, pytest.fail, done.append)
    assert (extent.first_ticks, extent.last_ticks, sum(done)) == (1000, 100_999, file.stat().st_size)
    with pytest.raises(TracesyncError, match=r"stream\.obs: .* other than an event at byte 600024"):
        rewrite(trace)


def test_progress_adds_up_to_the_size_of_the_stream(trace, tmp_path):
    (file,) = write_trace(trace, ["a"], [range(1, 3_000_000)])
    described, done = describe(trace, False), []
    (out := tmp_path / "out").mkdir()
    described.begin_rewrite(out)
    described.rewrite(0, Correction(ClockMap.constant()), out, done.append)
    assert len(done) > 1
    assert sum(done) == file.stat().st_size
    assert (out / file.relative_to(trace)).read_bytes() == file.read_bytes()


def switched_out():
    """A thread that learns at 400 that it was off its CPU from 200 to 240."""
    late = [Event("OU[", START + 400), Event("KCO", START + 200), Event("KCI", START + 240), Event("OU]", START + 404)]
    return [execute(START), Event("MCb", START + 100), Event("MCB", START + 300), *late, Event("OHe", START + 500)]


def test_an_unsorted_region_keeps_its_early_clocks(trace, rewrite):
    file = write_stream(trace, "a", 1, switched_out())
    out, (extent,) = rewrite(trace, STRETCH)
    assert read_events(out / file.relative_to(trace)) == stretched(switched_out())
    assert not extent.note


def test_ovnisort_gives_the_same_before_and_after(trace, rewrite, ovni_tool):
    name = write_stream(trace, "a", 1, switched_out(), models=("mpi", "kernel")).relative_to(trace)
    sorted_after, _ = rewrite(trace, STRETCH)
    ovni_tool("ovnisort", sorted_after)
    ovni_tool("ovnisort", trace)
    sorted_before, (extent,) = rewrite(trace, STRETCH)
    assert (sorted_after / name).read_bytes() == (sorted_before / name).read_bytes()
    assert not extent.note
    ovni_tool("ovniemu", "-l", sorted_after)


def test_the_first_time_counts_an_unsorted_region_at_the_start(trace):
    write_stream(trace, "a", 1, [("OU[", 50), ("KCO", 10), ("KCI", 20), ("OU]", 60)])
    assert describe(trace, False).streams[0].first_ticks == 10


def test_events_out_of_order_elsewhere_are_kept_and_named(trace, rewrite):
    file = write_stream(trace, "a", 1, [("MCb", 50), ("MCB", 40), ("MCb", 60)])
    out, (extent,) = rewrite(trace)
    assert read_clocks(out / file.relative_to(trace)).tolist() == [1050, 1040, 1060]
    assert "out of order" in extent.note
    assert (extent.first_ticks, extent.last_ticks) == (1040, 1060)


def test_no_clock_is_written_negative(trace, rewrite):
    file = write_stream(trace, "a", 1, [("MCb", 50), ("MCB", 150)])
    out, (extent,) = rewrite(trace, ClockMap.constant(-100))
    assert read_clocks(out / file.relative_to(trace)).tolist() == [0, 50]
    assert "before time 0" in extent.note


def test_a_push_moves_its_event_and_fades(trace, tmp_path):
    (file,) = write_trace(trace, ["a"], [[100, 200, 210, 300]])
    described = describe(trace, False)
    (out := tmp_path / "out").mkdir()
    described.begin_rewrite(out)
    described.rewrite(0, Correction(ClockMap.constant(), np.array([(200, 1, 220)], PUSH)), out, lambda _: None)
    assert read_clocks(out / file.relative_to(trace)).tolist() == [100, 220, 225, 300]


def test_mpi_init_is_found_but_not_inside_a_payload(trace):
    decoy = Event("VYc", 20, encode([("MUi", 1), ("MUI", 2)]), jumbo=True)
    write_stream(trace, "a", 1, [execute(10), decoy, ("MUi", 30), decoy._replace(clock=35), ("MUI", 40), ("OHe", 50)])
    described = describe(trace, False)
    assert described.region_ticks(0, ["MPI_Init_thread", "MPI_Init"]) == (30, 40)
    assert described.region_ticks(0, ["MPI_Init_thread", "main"]) is None
