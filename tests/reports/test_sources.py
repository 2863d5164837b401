"""`tracesync report` on each kind of source, against the truth that went into it."""

import json

import pytest

import tracesync
from tests import ovni_writer
from tests.clusters import Host, Job
from tests.truth.generate import generate
from tests.truth.run import Run
from tracesync.record.files import write_record

HOSTS = [Host("a"), Host("b", 8200 * 10**9, 41), Host("c", drift_ppm=-2, step=lambda ns: (ns > 4e9) * -2e8)]


def report(cli, *arguments):
    done = cli("report", *arguments, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def kinds(result):
    return [finding["kind"] for finding in result["findings"]]


def test_a_record_shows_each_hosts_drift_and_a_stepped_clock(cli, tmp_path):
    write_record(Job(HOSTS, ranks_per_host=2).record(), tmp_path / "launch")
    result = report(cli, "launch")
    assert [row["drift_ppm"] for row in result["ranks"]] == pytest.approx([0, 0, 41, 41, -2, -2], abs=0.05)
    assert result["ranks"][2]["offset_start_ns"] == pytest.approx(-7200e9, abs=500)
    assert 0 < result["ranks"][2]["disagreement_ns"] < 1000
    assert (result["kind"], kinds(result)) == ("record", ["step", "drift"])


def test_a_folder_of_launches_shows_its_last_and_says_so(cli, tmp_path):
    write_record(Job(HOSTS).record(), tmp_path / "1")
    write_record(Job(HOSTS[:2], killed=True).record(), tmp_path / "2")
    result = report(cli, ".")
    assert ([row["drift_ppm"] for row in result["ranks"]], kinds(result)) == ([0, None], ["no_end"])
    assert "the last of 2 launches" in result["notes"][-1]


def test_a_table_shows_its_offsets(cli, tmp_path):
    ovni_writer.write_table(tmp_path / "offsets.txt", {"a": 0, "b": -123_456_789_000})
    result = report(cli, "offsets.txt")
    assert [(row["host"], row["offset_end_ns"]) for row in result["ranks"]] == [("a", 0), ("b", -123_456_789_000)]
    assert (result["kind"], kinds(result)) == ("table", ["one_round"])


def test_an_unfixed_trace_shows_what_fix_then_does(cli, tmp_path):
    anchor = generate(Run(hosts=4, steps=200), tmp_path / "in")
    unfixed = report(cli, anchor)
    assert (unfixed["grade"], unfixed["before"]["reversed"]) == ("bad", tracesync.check(anchor).reversed)
    assert "curved" in kinds(unfixed)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in"]
    returned = tracesync.report(tracesync.fix(anchor, tmp_path / "out"))
    for source in ("out", f"out/{anchor.name}"):
        fixed = report(cli, source)
        assert fixed["ranks"] == unfixed["ranks"] == [vars(row) for row in returned.ranks]
        assert fixed["verdict"].startswith("Order is consistent. Times agree within")


def test_a_trace_that_fix_would_refuse_is_still_reported(cli, shared_trace):
    result = report(cli, shared_trace("ovni-unsynced"))
    assert (result["grade"], result["findings"][0]["hosts"]) == ("bad", ["node02", "node03", "node04"])
