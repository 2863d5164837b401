import pytest

import tracesync
from tests.mishaps.folders import contents, names
from tests.otf2_writer import visit, write_trace
from tracesync import TracesyncError
from tracesync.work.output import staged


@pytest.fixture
def anchor(tmp_path):
    return write_trace(tmp_path / "in", [visit(1, 2)])


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("in", "holds the input"),
        (".", "holds the input"),
        ("in/traces/new", "inside the input"),
        ("link/new", "inside the input"),
        ("in/traces.otf2", "inside the input"),
        ("notes", "not an output"),
        ("notes/file", "not an output"),
    ],
)
def test_even_force_replaces_only_an_earlier_output(anchor, tmp_path, out, cause):
    (tmp_path / "link").symlink_to("in/traces")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/file").write_text("a week's work")
    before = contents(tmp_path)
    with pytest.raises(TracesyncError, match=cause):
        tracesync.fix(anchor, tmp_path / out, force=True)
    assert contents(tmp_path) == before


def test_an_earlier_output_needs_force_and_is_never_its_own_replacement(anchor, tmp_path):
    tracesync.fix(anchor, tmp_path / "out")
    with pytest.raises(TracesyncError, match="--force"):
        tracesync.fix(anchor, tmp_path / "out")
    with pytest.raises(TracesyncError, match="holds the input"):
        tracesync.fix(tmp_path / "out", tmp_path / "out", force=True)
    tracesync.fix(anchor, tmp_path / "out", force=True, model="offset")
    assert names(tmp_path) == ["in", "out"]


def test_the_output_may_lie_beside_the_trace(anchor):
    tracesync.fix(anchor, anchor.with_name("traces-synced"))
    assert (anchor.parent / "traces-synced/traces.otf2").is_file()


def test_two_runs_do_not_write_one_output(anchor, tmp_path):
    with staged(tmp_path / "out", [], force=False) as folder:
        (folder / "first").touch()
        with pytest.raises(TracesyncError, match="another run"):
            tracesync.fix(anchor, tmp_path / "out")
    assert names(tmp_path / "out") == ["first"]


def test_an_earlier_output_that_a_kill_left_aside_comes_back(anchor, tmp_path):
    tracesync.fix(anchor, tmp_path / "out")
    before = contents(tmp_path / "out")
    (tmp_path / ".out.partial/new").mkdir(parents=True)
    (tmp_path / "out").rename(tmp_path / ".out.partial/old")
    with pytest.raises(TracesyncError, match="--force"):
        tracesync.fix(anchor, tmp_path / "out")
    assert contents(tmp_path / "out") == before
    assert names(tmp_path) == ["in", "out"]
