"""Traces of killed jobs, and files that are not what their name says."""

import os
import re
import shutil
import subprocess

import pytest

import tracesync
from tests.fuzz import fuzz_trace
from tests.otf2_writer import visit, write_trace
from tests.traces.otf2 import fuzzing
from tests.traces.otf2.official import Official
from tests.traces.otf2.passes import contents, rewrite
from tracesync.errors import TracesyncError
from tracesync.traces.opening import open_trace

FILES = ["traces.otf2", "traces.def", "traces.marker", "traces/1.def", "traces/1.evt", "traces/1.snap"]


def salvaged(anchor, out):
    """What the official reader shows of the result, which otf2-print must read too, and the notes."""
    anchor, written = rewrite(anchor, out, salvage=True)
    if shutil.which("otf2-print"):
        subprocess.run(["otf2-print", "--silent", anchor], check=True, capture_output=True, timeout=60)
    rewrite(anchor, out.with_name("again"))
    return Official(anchor), " ".join(extent.note for extent in written)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("keep", [0, 0.5, 0.9])
def test_a_file_cut_short_is_named_with_its_byte(small, tmp_path, name, keep):
    file = small.parent / name
    os.truncate(file, int(keep * file.stat().st_size))
    with pytest.raises(TracesyncError, match=re.escape(str(file)) + r": .* at byte \d+; `tracesync fix --salvage`"):
        rewrite(small, tmp_path / "out")


@pytest.mark.parametrize("name", FILES)
def test_salvage_of_any_cut_file_keeps_the_rest_and_says_so(small, tmp_path, name):
    before, file = Official(small), small.parent / name
    os.truncate(file, file.stat().st_size * 9 // 10)
    after, notes = salvaged(small, tmp_path / "out")
    assert str(file) in notes
    assert after.events[0] == before.events[0]
    kept = len(after.events[1])
    assert kept == after.declared[1] and (70 < kept < 85 if name.endswith("evt") else kept == 85)
    assert [event[1] for event in after.events[1]] == [event[1] for event in before.events[1][:kept]]


def test_a_job_killed_while_its_tracer_ended_left_no_anchor_and_only_flushed_chunks(tmp_path):
    events = [(ticks, "Enter", "work") for ticks in range(1, 60000)]
    anchor = write_trace(tmp_path / "in", [events, events[:10], events[:10]], chunk_bytes=300_000)
    os.truncate(anchor.parent / "traces/0.evt", 600_000)
    for name in ("traces.otf2", "traces/1.evt", "traces/1.def"):
        (anchor.parent / name).unlink()
    with pytest.raises(TracesyncError, match=r"traces\.otf2: the anchor file is missing.*fix --salvage"):
        open_trace(anchor.parent)
    assert [stream.cut for stream in open_trace(anchor.parent, salvage=True).streams] == [True, True, False]
    after, notes = salvaged(anchor.parent, tmp_path / "out")
    assert after.declared == {0: 54540, 1: 0, 2: 10}  # Two chunks of events that take 11 bytes each.
    assert after.times(0) == list(range(1, 54541))
    assert "1.evt is missing" in notes and "54,540 whole events" in notes


@pytest.mark.parametrize("salvage", [False, True])
def test_events_without_definitions_are_refused_with_the_cause(small, salvage):
    small.unlink()
    small.with_suffix(".def").unlink()
    with pytest.raises(TracesyncError, match=r"traces\.def: the global definitions are missing, as after a job killed"):
        open_trace(small.parent, salvage=salvage)


def test_a_missing_event_file_is_an_error_unless_its_location_is_empty(tmp_path):
    anchor = write_trace(tmp_path / "in", [[*visit(1, 2)], []])
    for name in ("1.evt", "1.def", "0.def"):
        (tmp_path / "in/traces" / name).unlink()
    assert Official(rewrite(anchor, tmp_path / "out")[0]).times(0) == [1, 2]
    (tmp_path / "in/traces/0.evt").unlink()
    with pytest.raises(TracesyncError, match=r"0\.evt: .*missing.*fix --salvage"):
        open_trace(anchor)


@pytest.mark.parametrize(
    ("byte", "value", "cause"),
    [(28, 2, "SION"), (28, 3, "substrate 3"), (29, 2, "compression"), (8, 3, "too new"), (19, 1, "chunk sizes")],
)
def test_what_is_not_supported_is_refused_by_name(small, byte, value, cause):
    data = bytearray(small.read_bytes())
    data[byte] = value
    small.write_bytes(data)
    with pytest.raises(TracesyncError, match=cause):
        open_trace(small, salvage=True)


def test_definitions_past_the_limit_are_refused_unread(small):
    os.truncate(small.with_suffix(".def"), 2**33 + 1)
    with pytest.raises(TracesyncError, match=r"traces\.def: over 8 GiB"):
        open_trace(small)
    small.with_suffix(".def").unlink()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "make",
    [
        os.mkfifo,
        lambda path: (os.mkfifo(pipe := path.with_name("pipe")), path.symlink_to(pipe)),
        lambda path: path.symlink_to(path.name),
        lambda path: path.symlink_to("gone"),
        lambda path: path.write_text("text\n" * 99),
    ],
    ids=["fifo", "link to a fifo", "loop", "dangling", "foreign"],
)
def test_anything_else_in_the_place_of_a_file_is_named(small, tmp_path, name, make):
    (small.parent / name).unlink()
    make(small.parent / name)
    with pytest.raises(TracesyncError, match=re.escape(name)):
        rewrite(small, tmp_path / "out")


def test_links_in_a_trace_lead_to_no_write_outside_the_output(small, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    for name in ("traces.def", "traces"):
        (small.parent / name).rename(elsewhere / name)
        (small.parent / name).symlink_to(elsewhere / name)
    (elsewhere / "traces/up").symlink_to("..")
    os.mkfifo(elsewhere / "traces/pipe")
    os.mkfifo(small.parent / "scorep.cfg")
    before = contents(elsewhere)
    out, _ = rewrite(small, tmp_path / "out", {0: 5})
    assert contents(elsewhere) == before
    assert [path.name for path in out.parent.rglob("*") if path.is_symlink()] == ["up"]


def test_a_link_named_like_the_timeline_is_not_written_through(tmp_path):
    anchor = write_trace(tmp_path / "in", [[*visit(1, 2)]], name="timeline")
    anchor.with_suffix(".h5").symlink_to(tmp_path / "notes")
    tracesync.fix(anchor, tmp_path / "out")
    assert not (tmp_path / "notes").exists()


@pytest.mark.parametrize("name", ["...otf2", "..otf2", ".otf2"])
def test_an_anchor_named_for_a_parent_folder_is_refused(small, name):
    with pytest.raises(TracesyncError, match=re.escape(name)):
        open_trace(small.rename(small.with_name(name)))


def test_damaged_archives_go_through_or_get_one_error(small, tmp_path):
    counts = fuzz_trace(small.parent, tmp_path / "scratch", 300, seed=0)
    assert min(counts["passed"], counts["refused"]) > 50


def test_damaged_files_go_through_the_loops_or_get_one_error(tmp_path):
    counts = fuzzing.fuzz(tmp_path, 3000, seed=0)
    assert min(counts["passed"], counts["refused"]) > 500
