"""Streams that are cut short or were never finished."""

import json
import shutil
import struct

import pytest

from tests.ovni_writer import Event, encode, execute, read_events, write_stream, write_trace
from tracesync.clocks.maps import ClockMap
from tracesync.errors import TracesyncError
from tracesync.traces.ovni.describe import describe
from tracesync.traces.trace import Correction

SAME = ClockMap.constant()


def cut(file, size):
    file.write_bytes(file.read_bytes()[:size])


def as_if_killed(file):
    """libovni writes the other keys when the thread ends."""
    document = json.loads(file.with_suffix(".json").read_text())
    keys = {key: document["ovni"][key] for key in ("lib", "part", "tid", "pid", "loom", "app_id")}
    file.with_suffix(".json").write_text(json.dumps(document | {"ovni": keys}))


@pytest.mark.parametrize("padding", [0, 500])
def test_a_cut_at_any_byte_is_named_and_salvaged(trace, rewrite, padding):
    events = [execute(1), *[Event("OB.", 2)] * padding, Event("VYc", 3, b"task", True), Event("OM=", 4, bytes(12))]
    file = write_stream(trace, "a", 1, [*events, Event("OHe", 5)])
    whole = file.read_bytes()
    for kept in range(len(events) - 2, len(events) + 1):
        boundary = 8 + len(encode(events[:kept]))
        for size in range(boundary, boundary + 12):
            file.write_bytes(whole[:size])
            with pytest.raises(TracesyncError, match=rf"stream\.obs: .* at byte {boundary}; .*--salvage"):
                describe(trace, False)
            out, (extent,) = rewrite(trace, SAME, salvage=True)
            assert read_events(out / file.relative_to(trace)) == [*events[:kept], Event("OHe", events[kept - 1].clock)]
            assert f"byte {boundary}" in extent.note
            assert size == boundary or f"dropped {size - boundary} bytes" in extent.note
            assert not describe(out, False).streams[0].cut


def test_zeros_after_a_crash_are_no_events(trace, rewrite):
    file = write_stream(trace, "a", 1, [("MCb", 1), ("MCB", 2), bytes(4800)])
    with pytest.raises(TracesyncError, match="other than an event at byte 32"):
        describe(trace, False)
    out, _ = rewrite(trace, SAME, salvage=True)
    assert (out / file.relative_to(trace)).stat().st_size == 32


def test_a_jumbo_longer_than_its_file_is_a_cut(trace):
    write_stream(trace, "a", 1, [("MCb", 1), struct.pack("<B3sQI", 0x13, b"VYc", 2, 2**32 - 1)])
    with pytest.raises(TracesyncError, match="cut short in an event at byte 20"):
        describe(trace, False)


def test_a_stream_that_shrinks_while_it_is_fixed_is_named(trace, tmp_path):
    (file,) = write_trace(trace, ["a"], [range(1, 1000)])
    described = describe(trace, False)
    cut(file, 600)
    (out := tmp_path / "out").mkdir()
    described.begin_rewrite(out)
    with pytest.raises(TracesyncError, match="cut short"):
        described.rewrite(0, Correction(SAME), out, lambda _: None)


def test_a_newer_stream_version_is_refused_even_by_salvage(trace):
    file = write_stream(trace, "a", 1, [])
    file.write_bytes(b"ovni\2\0\0\0")
    with pytest.raises(TracesyncError, match="stream version 2 is unknown"):
        describe(trace, True)


def test_an_unfinished_stream_never_passes_for_whole(trace):
    as_if_killed(write_stream(trace, "a", 1, [("MCb", 1)]))
    with pytest.raises(TracesyncError, match=r"never finished.* at byte 20; .*--salvage"):
        describe(trace, False)


@pytest.mark.parametrize("layout", [0, 1, 2, 3])
def test_salvage_leaves_a_whole_trace_as_it_is(trace, rewrite, layout):
    write_trace(trace, ["a", "a", "b"], [range(1, 500)] * 3, layout=layout)
    out, written = rewrite(trace, SAME, salvage=True)
    assert not any(extent.note for extent in written)
    assert all(
        (out / file.relative_to(trace)).read_bytes() == file.read_bytes() for file in trace.rglob("thread.*[ns]")
    )


def test_with_no_event_left_there_is_nothing_to_salvage(trace):
    as_if_killed(write_stream(trace, "a", 1, []))
    with pytest.raises(TracesyncError, match="no stream holds an event"):
        describe(trace, True)


DAMAGE = {
    "killed": lambda file: (as_if_killed(file), cut(file, 3000)),
    "killed before a flush": lambda file: (as_if_killed(file), cut(file, 8)),
    "cut": lambda file: cut(file, 3001),
    "cut in the header": lambda file: cut(file, 5),
    "foreign": lambda file: file.write_text("something else altogether"),
    "events missing": lambda file: file.unlink(),
    "metadata missing": lambda file: file.with_suffix(".json").unlink(),
    "metadata cut": lambda file: cut(file.with_suffix(".json"), 100),
}


@pytest.fixture(params=[(kind, ranks) for kind in DAMAGE for ranks in ([0], [1], [0, 1])], ids=str)
def damaged_trace(request, trace):
    """Rank 0 lists the CPUs of the loom that it shares with rank 1."""
    kind, ranks = request.param
    files = write_trace(trace, ["a", "a", "b"], [range(1, 500)] * 3)
    for rank in ranks:
        DAMAGE[kind](files[rank])
    return trace


def test_damage_points_to_salvage_which_says_what_it_did(damaged_trace, rewrite):
    with pytest.raises(TracesyncError, match=r"loom\.a/.*/stream\.(obs|json): .* at byte \d+; .*--salvage"):
        describe(damaged_trace, False)
    out, written = rewrite(damaged_trace, salvage=True)
    assert "loom.a/" in "".join(extent.note for extent in written)
    assert len(describe(out, False).streams) == len(written)


def test_ovniemu_accepts_what_was_salvaged(damaged_trace, rewrite, ovni_tool):
    out, _ = rewrite(damaged_trace, salvage=True)
    assert "finished ok" in ovni_tool("ovniemu", out).stderr


@pytest.mark.parametrize("last", [["OHp"], ["OHp", "OHw"], ["OHc"], ["OU[", "KCO"]], ids=" ".join)
def test_ovniemu_accepts_a_thread_that_was_killed_in_any_state(trace, rewrite, ovni_tool, last):
    file = write_stream(trace, "a", 1, [execute(1, cpu=3), *(Event(code, 2) for code in last)])
    as_if_killed(file)
    if "OHp" in last:  # Another thread has taken its CPU by the time of its last event.
        file.write_bytes(file.read_bytes() + encode([("OB.", 9)]))
        write_stream(trace, "a", 1, [execute(5, cpu=3), ("OHe", 20)], tid=2, cpus=())
    out, _ = rewrite(trace, salvage=True)
    ovni_tool("ovnisort", out)
    assert "finished ok" in ovni_tool("ovniemu", out).stderr


@pytest.mark.parametrize("layout", [1, 2])
def test_an_old_process_that_never_wrote_its_metadata_is_salvaged(trace, rewrite, layout):
    (file,) = write_trace(trace, ["a"], [range(1, 500)], layout=layout)
    file.with_name("metadata.json").unlink()
    with pytest.raises(TracesyncError, match=r"metadata\.json: .*missing"):
        describe(trace, False)
    out, _ = rewrite(trace, salvage=True)
    document = json.loads((out / file.relative_to(trace)).with_name("metadata.json").read_text())
    assert (document["version"], document["app_id"], document["cpus"]) == (layout, 1, [{"index": 0, "phyid": 0}])


def test_a_trace_without_streams_is_refused(trace):
    write_trace(trace, ["a"], [[1, 2]])
    shutil.rmtree(trace / "loom.a" / "proc.1000")
    with pytest.raises(TracesyncError, match="no stream holds an event"):
        describe(trace, False)
