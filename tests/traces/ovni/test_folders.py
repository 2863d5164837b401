"""Layouts, metadata, side files and links."""

import json
import os
import pickle
import shutil

import pytest

from tests.ovni_writer import read_clocks, write_stream, write_table, write_trace
from tracesync.errors import TracesyncError
from tracesync.record.tables import read_table
from tracesync.traces.ovni.describe import describe, recognise

EVENTS = [("MCb", 10), ("MCB", 20)]


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def edit(file, **changes):
    document = json.loads(file.read_text())
    document["ovni"] |= changes
    file.write_text(json.dumps(document))


@pytest.mark.parametrize("layout", [0, 1, 2, 3])
def test_every_layout_gives_the_same_processes_and_keeps_its_files(trace, rewrite, layout):
    files = [
        write_stream(trace, "alpha.nosv-u1000", 70, [("MCb", 11)], tid=9, rank=1, ranks=2, layout=layout),
        write_stream(trace, "alpha.nosv-u1000", 70, [("MCb", 12)], layout=layout),
        write_stream(trace, "beta", 5, [("MCb", 13)], rank=0, ranks=2, layout=layout),
        write_stream(trace, "aaa", 6, [("MCb", 14)], layout=layout),
    ]
    assert recognise(trace)
    described = pickle.loads(pickle.dumps(describe(trace, False)))
    assert [(process.host, process.rank) for process in described.processes] == [
        ("beta", 0),
        ("alpha", 1),
        ("aaa", None),
    ]
    assert [(stream.process, stream.first_ticks) for stream in described.streams] == [
        (0, 13),
        (1, 12),
        (1, 11),
        (2, 14),
    ]
    out, _ = rewrite(trace)
    assert [read_clocks(out / file.relative_to(trace))[0] for file in files] == [1011, 1012, 1013, 1014]
    before, after = contents(trace), contents(out)
    assert set(after) == {*before, "clock-offsets.txt"}
    assert all(after[name] == before[name] for name in before if name.endswith(".json"))


def test_folder_names_mean_nothing_in_the_newest_layout(trace, rewrite):
    file = write_stream(trace, "alpha", 7, EVENTS)
    (trace / "x" / "y z").mkdir(parents=True)
    file.parent.rename(trace / "x" / "y z" / "é")
    shutil.rmtree(trace / "loom.alpha")
    assert recognise(trace)
    assert describe(trace, False).processes[0].host == "alpha"
    assert read_clocks(rewrite(trace)[0] / "x/y z/é/stream.obs").tolist() == [1010, 1020]


def test_the_folder_of_a_job_stands_for_the_trace_in_it(trace):
    write_stream(trace, "a", 1, EVENTS)
    table = write_table(trace / "clock-offsets.txt", {"a": 0})
    (trace.parent / "job.log").write_text("done")
    described = describe(trace.parent, False)
    assert (described.path, described.name, described.offset_table) == (trace, "ovni", table)


def test_a_folder_of_several_traces_is_refused(tmp_path):
    for pid, name in enumerate(["monday", "tuesday"], start=1):
        write_stream(tmp_path / name, "a", pid, EVENTS)
        write_table(tmp_path / name / "clock-offsets.txt", {"a": 0})
    with pytest.raises(TracesyncError, match=r"name one, such as .*monday"):
        describe(tmp_path, False)


def test_other_folders_and_files_are_not_recognised(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "loom.txt").write_text("")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert not recognise(tmp_path)
    assert not recognise(tmp_path / "sub" / "loom.txt")


def test_a_backup_inside_the_trace_is_refused(trace):
    write_stream(trace, "a", 1, EVENTS)
    shutil.copytree(trace / "loom.a", trace / "old" / "loom.a")
    with pytest.raises(TracesyncError, match=r"old/loom\.a/.*the same thread as loom\.a"):
        describe(trace, False)


def test_hosts_known_by_address_stay_apart(trace):
    write_stream(trace, "10.0.0.1.77", 1, EVENTS)
    write_stream(trace, "10.0.0.2", 1, EVENTS)
    assert [process.host for process in describe(trace, False).processes] == ["10.0.0.1", "10.0.0.2"]


def test_of_two_applications_the_first_keeps_its_ranks(trace):
    edit(write_stream(trace, "a", 1, EVENTS, rank=0).with_suffix(".json"), app_id=2)
    write_stream(trace, "b", 2, EVENTS, rank=0)
    assert [(process.host, process.rank) for process in describe(trace, False).processes] == [("b", 0), ("a", None)]


def test_a_stream_of_another_part_is_corrected_with_its_loom(trace, rewrite):
    write_stream(trace, "a", 1, EVENTS)
    file = write_stream(trace, "a", 2, EVENTS)
    file.with_suffix(".json").write_text('{"version": 3, "ovni": {"part": "power", "loom": "a"}}')
    assert [process.host for process in describe(trace, False).processes] == ["a", "a"]
    assert read_clocks(rewrite(trace)[0] / file.relative_to(trace)).tolist() == [1010, 1020]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"loom": 5}, "`loom` must be a name"),
        ({"pid": None}, "`pid` must be a number"),
        ({"rank": -1}, "`rank` must be a whole number"),
        ({"rank": 1e300}, "`rank` must be a whole number"),
        ({"rank": float("nan")}, "`rank` must be a whole number"),
        ({"rank": 1}, "gives the same process rank 0"),
    ],
)
def test_wrong_metadata_is_named(trace, changes, complaint):
    write_stream(trace, "a", 1, EVENTS, rank=0)
    edit(write_stream(trace, "a", 1, EVENTS, tid=2).with_suffix(".json"), **changes)
    with pytest.raises(TracesyncError, match=rf"thread\.2/stream\.json: .*{complaint}"):
        describe(trace, False)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"version": 4}', "version 4 is unknown"),
        ("[]", "no JSON object"),
        ("[" * 100_000, "not JSON"),
        ('{\n"version": 3,', "line 2"),
        (" " * (2**24 + 1), "limit"),
    ],
    ids=["newer", "list", "deep", "cut", "huge"],
)
def test_unreadable_metadata_is_named(trace, text, complaint):
    write_stream(trace, "a", 1, EVENTS).with_suffix(".json").write_text(text)
    with pytest.raises(TracesyncError, match=rf"stream\.json: .*{complaint}"):
        describe(trace, False)


def test_a_pipe_in_place_of_a_stream_is_refused(trace):
    file = write_stream(trace, "a", 1, EVENTS)
    file.unlink()
    os.mkfifo(file)
    with pytest.raises(TracesyncError, match="not a regular file"):
        describe(trace, False)


def test_side_files_are_kept_but_not_those_that_hold_old_times(trace, rewrite):
    file = write_stream(trace, "a", 1, EVENTS)
    (trace / "cfg" / "cpu").mkdir(parents=True)
    kept = [trace / "cfg" / "cpu" / "a.cfg", trace / "cpu.pcf", trace / "mine.prv", file.with_name("notes")]
    for side in [*kept, trace / "cpu.prv", trace / "timeline.h5"]:
        side.write_text(side.name)
    out, (extent,) = rewrite(trace)
    assert all((out / side.relative_to(trace)).read_text() == side.name for side in kept)
    assert not (out / "cpu.prv").exists()
    assert not (out / "timeline.h5").exists()
    assert "cpu.prv" in extent.note


def test_the_output_has_a_table_of_zeros_in_the_spelling_of_the_looms(trace, rewrite):
    write_trace(trace, ["Alpha.x", "Alpha.y", "beta.example.org"], [[1, 2]] * 3)
    write_table(trace / "clock-offsets.txt", {"alpha.example.org": 0, "BETA": 77, "unused": 5})
    table = read_table(rewrite(trace)[0] / "clock-offsets.txt")
    assert (table.hosts, table.offset_ns.tolist()) == (("Alpha", "beta"), [[0, 0]])


def test_linked_streams_and_tables_become_files_of_the_output(trace, tmp_path, rewrite):
    elsewhere = tmp_path / "elsewhere"
    write_stream(elsewhere, "b", 2, EVENTS)
    write_table(elsewhere / "table", {"a": 0, "b": 5})
    file = write_stream(trace, "a", 1, EVENTS)
    file.symlink_to(file.rename(elsewhere / "events"))
    (trace / "loom.b").symlink_to(elsewhere / "loom.b")
    (trace / "clock-offsets.txt").symlink_to(elsewhere / "table")
    before = contents(elsewhere)
    out, _ = rewrite(trace)
    assert contents(elsewhere) == before
    assert not [entry for entry in out.rglob("*") if entry.is_symlink()]
    assert [read_clocks(file).tolist() for file in out.rglob("stream.obs")] == [[1010, 1020]] * 2
    assert elsewhere / "loom.b" in describe(trace, False).own_paths()


def test_a_link_within_the_trace_leads_within_the_output(trace, rewrite):
    write_stream(trace, "a", 1, EVENTS)
    (trace / "notes").mkdir()
    (trace / "notes" / "main").symlink_to(trace / "loom.a")
    (trace / "again").symlink_to(".")
    out, written = rewrite(trace)
    assert len(written) == 1
    assert ((out / "notes" / "main").resolve(), (out / "again").resolve()) == (out / "loom.a", out)


@pytest.mark.parametrize(
    ("name", "target", "complaint"), [("up", "..", "holds the trace"), ("loom.b", "gone", "nowhere")]
)
def test_a_link_that_hides_which_streams_belong_is_refused(trace, name, target, complaint):
    write_stream(trace, "a", 1, EVENTS)
    (trace / name).symlink_to(target)
    with pytest.raises(TracesyncError, match=f"{name}: .*{complaint}"):
        describe(trace, False)
