"""The generator and the scorer judge the product, so they are themselves checked."""

import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from tests.places import SHARED
from tests.truth.generate import TRUTH, cached, generate
from tests.truth.patterns import PATTERNS
from tests.truth.run import Run
from tests.truth.score import score

SMALL = Run(hosts=3, steps=20, late_share=0.2, asymmetry_ns=300, silences=((0.4, 0.5),))
EXACT = replace(SMALL, rates="linear", offset_noise_ns=0)


def scored(run, folder):
    return score(generate(run, folder), folder / TRUTH)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_exact_offsets_of_linear_clocks_show_the_truth_with_no_violation(pattern, tmp_path):
    result = scored(replace(EXACT, pattern=pattern, ticks_per_second=2_400_000_000), tmp_path)
    assert result.messages + result.collectives > 0
    assert (result.violations, result.unmatched, result.distorted) == (0, 0, 0)
    assert result.max_ns <= 2


def test_wandering_clocks_leave_the_straight_line_by_many_latencies(tmp_path):
    result = scored(SMALL, tmp_path)
    assert result.p99_ns > 10 * SMALL.latency_ns
    assert result.reversed > 0


def test_a_mismatch_is_the_only_violation_of_an_exact_run(tmp_path):
    assert scored(replace(EXACT, mismatch_ns=1000), tmp_path).violations == 1


def test_the_seed_decides_the_run(tmp_path):
    runs = {"a": SMALL, "b": SMALL, "c": replace(SMALL, seed=2)}
    a, b, c = (np.load(cached(run, tmp_path / name).with_name(TRUTH))["1"] for name, run in runs.items())
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


@pytest.mark.parametrize("pattern", ["nonblocking", "collectives", "subcommunicators"])
def test_the_scorer_agrees_with_the_slow_judge(pattern, tmp_path):
    judge = SHARED / "tools/judge.py"
    if not judge.exists():
        pytest.skip("the shared judge is absent")
    ours = asdict(scored(replace(SMALL, pattern=pattern), tmp_path))
    command = [sys.executable, judge, tmp_path / "traces.otf2", "--truth", tmp_path / TRUTH]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    theirs |= {f"{name}_ns": value for name, value in theirs.pop("error_ns").items()}
    assert ours == pytest.approx(theirs, abs=1e-5)
