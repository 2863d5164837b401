"""The loops over one event file, with chunks, windows and blocks so small that every edge is met."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.otf2_writer import CHUNK_BYTES, visit, write_trace
from tests.traces.otf2 import raw
from tests.traces.otf2.official import Official
from tests.traces.otf2.passes import calls, pushed, rewrite
from tracesync.causality.calls import CALL
from tracesync.causality.pushes import PUSH
from tracesync.clocks.maps import ClockMap
from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, Output
from tracesync.traces.opening import open_trace
from tracesync.traces.otf2.events import EventFile
from tracesync.traces.otf2.mappings import SAME_IDS
from tracesync.traces.trace import Correction

MPI_IDS = {14, 15, 16, 17, 18, 19, 21, 23, 85, 89}


def passes(folder, data, chunk_bytes, pushes=(), salvage=False, window_bytes=100, block_bytes=64):
    """The rows of the scan, the bytes of the rewrite, and its extent."""
    (folder / "in").write_bytes(data)
    (folder / "out").unlink(missing_ok=True)
    blocks = [np.empty(0, CALL)]
    with Input(folder / "in") as file, Output(folder / "out") as output:
        events = EventFile(file, chunk_bytes, salvage)
        events.window_bytes, events.block_bytes = window_bytes, block_bytes
        events.scan(SAME_IDS, SAME_IDS, lambda rows: blocks.append(rows.copy()), int)
        extent = events.rewrite(Correction(ClockMap.constant(), np.array(list(pushes), PUSH)), output, int)
    return np.concatenate(blocks), (folder / "out").read_bytes(), extent


def without_flush_times(events):
    return [data[:2] if data[0] == 10 else data for _, data in events]


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.booleans(), st.integers(100, 2000), st.integers(18, 500), st.integers(64, 500))
def test_any_events_under_any_pushes_keep_their_bytes_and_give_a_valid_file(
    tmp_path_factory, seed, big, chunk_bytes, window_bytes, block_bytes
):
    rng = random.Random(seed)
    events = raw.some_events(rng, rng.randrange(200), big, chunk_bytes // 2)
    times = [ticks for ticks, _ in events]
    pushes = [(times[at], at, times[at] + rng.randrange(3000)) for at in range(len(times)) if rng.random() < 0.2]
    data, folder = raw.encode(events, chunk_bytes, big), tmp_path_factory.getbasetemp()
    rows, written, _ = passes(folder, data, chunk_bytes, pushes, False, window_bytes, block_bytes)
    after = raw.decode(written, chunk_bytes)
    assert [ticks for ticks, _ in after] == pushed(times, pushes)
    assert without_flush_times(after) == without_flush_times(events)
    wanted = [at for at, (_, data) in enumerate(events) if data[0] in MPI_IDS or data[0] == 6]
    assert rows["position"].tolist() == wanted
    assert rows["ticks"].tolist() == [times[at] for at in wanted]
    unmoved = passes(folder, data, chunk_bytes, (), False, window_bytes, block_bytes)[1]
    assert not events or unmoved == (data[:-1] if len(data) % chunk_bytes == 1 else data)


@pytest.mark.parametrize("big", [False, True])
def test_a_file_cut_at_any_byte_is_refused_and_salvaged_to_its_whole_events(tmp_path, big):
    events = raw.some_events(random.Random(3), 50, big, 40)
    data = raw.encode(events, 200, big)
    stops = []
    for _, record in events:
        stops.append(data.index(record, stops[-1] if stops else 27) + len(record))
    for size in range(len(data) - 1):
        with pytest.raises(TracesyncError, match=r"in: the file is cut short at byte \d+; .*fix --salvage"):
            passes(tmp_path, data[:size], 200)
        _, written, extent = passes(tmp_path, data[:size], 200, salvage=True)
        assert raw.decode(written, 200) == events[: sum(stop <= size for stop in stops)]
        assert f"{extent.events} whole events" in extent.note


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.booleans(), st.integers(100, 1000))
def test_a_glance_at_the_ends_gives_the_first_and_last_time(tmp_path_factory, seed, big, window_bytes):
    events = raw.some_events(random.Random(seed), 150, big, 60)
    path = tmp_path_factory.getbasetemp() / "ends"
    path.write_bytes(raw.encode(events, 2000, big))
    with Input(path) as file:
        glanced = EventFile(file, 2000, salvage=False)
        glanced.window_bytes = window_bytes
        assert glanced.ends() == (events[0][0], events[-1][0], False)


def test_salvage_goes_on_behind_a_chunk_of_zeros(tmp_path):
    events = [(ticks, raw.record(12, 1)) for ticks in range(1, 46)]
    data = raw.encode(events, 200)
    _, written, extent = passes(tmp_path, data[:200] + bytes(200) + data[400:], 200, salvage=True)
    assert raw.decode(written, 200) == events[:15] + events[30:]
    assert "at byte 200; 30 whole events were kept and 200 bytes dropped" in extent.note


def test_zeros_within_a_chunk_do_not_pass_for_its_end(tmp_path):
    data = raw.encode([(ticks, raw.record(12, 1)) for ticks in range(1, 46)], 200)
    with pytest.raises(TracesyncError, match="a chunk ends before its last event at byte 66"):
        passes(tmp_path, data[:66] + bytes(24) + data[90:], 200)


def test_falling_times_are_raised_alike_in_scan_and_rewrite(tmp_path):
    times = [10, 50, 20, 30, 60, 59] + [70] * 9
    events = [(ticks, raw.record(12 if at % 2 else 16, 1)) for at, ticks in enumerate(times)]
    rows, written, extent = passes(tmp_path, raw.encode(events, 500), 500)
    assert rows["ticks"].tolist()[:3] == [10, 50, 60]
    assert [ticks for ticks, _ in raw.decode(written, 500)][:6] == [10, 50, 50, 50, 60, 60]
    assert "3 timestamps lay before an earlier one" in extent.note


def test_a_time_beyond_int64_is_refused(tmp_path):
    with pytest.raises(TracesyncError, match=r"2\^63 or more, at byte 30"):
        passes(tmp_path, raw.encode([(1, raw.record(12, 1)), (2**63, raw.record(13, 1))], 500), 500)


def test_an_end_mark_on_the_last_byte_of_a_chunk_is_whole(tmp_path):
    events = [(ticks, raw.record(12, 1)) for ticks in range(1, 16)]
    data = raw.encode(events, 199)
    assert len(data) == 200
    assert raw.decode(passes(tmp_path, data, 199)[1], 199) == events


def test_a_big_endian_file_with_an_unknown_record_reads_as_in_the_official_reader(tmp_path):
    anchor = write_trace(tmp_path / "in", [[*visit(1, 2)]])
    events = [
        (2**40, raw.record(15, 0x0102, 0, 0x030405, 8, 0x060708090A, big=True)),
        (2**40, raw.record(222, 1, 2, 3, big=True)),
        (2**41, raw.record(16, 0x060708090A, big=True)),
    ]
    (tmp_path / "in/traces/0.evt").write_bytes(raw.encode(events, CHUNK_BYTES, big=True))
    before = Official(anchor).events[0]
    row = calls(open_trace(anchor), 0)[0]
    assert before[0][2] == (row["peer"], 0, row["tag"], 8, row["request"]) == (0x0102, 0, 0x030405, 8, 0x060708090A)
    assert before[1][1] == "Unknown"
    after = Official(rewrite(anchor, tmp_path / "out", {0: 3})[0]).events[0]
    assert after == [(ticks + 3, *rest) for ticks, *rest in before]
