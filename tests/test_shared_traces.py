"""The default `fix` on other people's traces, on real tracers with known offsets, and on runs with known truth."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

import tracesync
from tests.places import SHARED
from tests.truth.reader import read
from tests.truth.score import score

NAMES = sorted(
    path.name.removesuffix(".tar.xz") for path in SHARED.glob("traces/*/*.tar.xz") if "ovni" not in path.name
)
SLOW_TO_JUDGE = 50_000  # events


def anchor_in(folder):
    return next(folder.rglob("*.otf2"))


@pytest.mark.parametrize("name", NAMES)
def test_no_violation_is_left_and_nothing_but_time_changes(shared_trace, tmp_path, name):
    anchor = anchor_in(shared_trace(name))
    tracesync.fix(anchor, tmp_path / "out")
    out = tmp_path / "out" / anchor.name
    assert tracesync.check(out).violations == 0
    if sum(file.stat().st_size for file in out.parent.rglob("*.evt")) < 12 * SLOW_TO_JUDGE:
        judge = [sys.executable, SHARED / "tools/judge.py", out, "--original", anchor]
        verdict = json.loads(subprocess.run(judge, capture_output=True, check=True).stdout)
        assert [verdict[key] for key in ("reversed", "broken", "backwards", "outside", "changed")] == [0] * 5
    else:
        result = score(out)
        assert (result.violations, result.backwards, result.outside) == (0, 0, 0)


@pytest.mark.parametrize("name", [name for name in NAMES if not re.match("eztrace|halo-ntp-raw", name)])
def test_the_linear_model_gives_the_official_readers_times(shared_trace, tmp_path, name):
    anchor = anchor_in(shared_trace(name))
    analysis = tracesync.fix(anchor, tmp_path / "out", model="linear")
    before, after = read(anchor).times, read(tmp_path / "out" / anchor.name).times
    assert all(np.array_equal(before[location] + analysis.shift_ticks, after[location]) for location in before)


@pytest.mark.parametrize(
    ("name", "limit_ns"), [("halo-wander", 500), ("halo-ntp-raw", 1500), ("collectives-wander", 2000)]
)
def test_curved_drift_is_followed(shared_trace, tmp_path, name, limit_ns):
    folder = shared_trace(name)
    tracesync.fix(folder, tmp_path / "out")
    result = score(tmp_path / "out/traces.otf2", folder / "truth.npz")
    error_ns = max(rank.error_ns for rank in tracesync.report(tmp_path / "out").ranks)
    assert result.p99_ns <= min(limit_ns, error_ns)
    assert error_ns <= 10 * result.p99_ns
    assert result.distorted <= 0.001


@pytest.mark.parametrize("name", [name for name in NAMES if re.match("eztrace|scorep", name)])
def test_real_tracers_end_at_their_true_offsets(shared_trace, tmp_path, name):
    folder = shared_trace(name)
    tracesync.fix(anchor_in(folder), tmp_path / "out")
    ranks = tracesync.report(tmp_path / "out").ranks
    rows = [line.split() for line in (folder / "TRUE_OFFSETS.txt").read_text().splitlines() if not line.startswith("#")]
    for _, members, true_ns in rows:
        for rank in (ranks[int(member)] for member in members.split(",")):
            for offset_ns in (rank.offset_start_ns, rank.offset_end_ns):
                assert abs(offset_ns + int(true_ns)) <= min(1000, 1.5 * rank.error_ns)  # paths are asymmetric


@pytest.mark.parametrize("name", ["sst-macro-10-nodes", "motiv-partdiff-4-nodes", "casita-cloverleaf-2-nodes"])
def test_a_sound_trace_of_several_hosts_moves_no_more_than_its_offsets_are_uncertain(shared_trace, tmp_path, name):
    anchor = anchor_in(shared_trace(name))
    analysis = tracesync.fix(anchor, tmp_path / "out")
    before, after = read(anchor).times, read(tmp_path / "out" / anchor.name).times
    moved_ticks = max(np.abs(after[location] - before[location]).max() for location in before)
    assert moved_ticks <= 2e-6 * analysis.ticks_per_second
