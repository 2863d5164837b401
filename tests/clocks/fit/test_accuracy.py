"""The default `fix` on modelled runs, scored against their true times by the official reader."""

from dataclasses import replace

import numpy as np
import pytest

import tracesync
from tests.truth.catalogue import CASES, ONE_WAY
from tests.truth.generate import ANCHOR, TRUTH, generate
from tests.truth.run import Run
from tests.truth.score import score


def fixed(run, folder):
    """The analysis, the scores of the straight line and of the fix, and the largest reported error in ns."""
    anchor = generate(run, folder / "in")
    analysis = tracesync.fix(anchor, folder / "out")
    line, result = (score(trace, anchor.with_name(TRUTH)) for trace in (anchor, folder / "out" / ANCHOR))
    error_ticks = max(clock.error_ticks.max() for clock in analysis.clocks)
    return analysis, line, result, error_ticks * 1e9 / run.ticks_per_second


@pytest.mark.parametrize("name", CASES)
def test_the_error_is_small_and_honestly_reported(tmp_path, name):
    _, line, result, error_ns = fixed(CASES[name], tmp_path)
    assert (result.violations, result.backwards, result.outside) == (0, 0, 0)
    assert result.distorted <= 0.001
    assert result.p99_ns <= min(line.p99_ns + 2, 20_000 if name in ONE_WAY else 2_000)
    assert result.p99_ns <= error_ns <= max(10 * result.p99_ns, 3_000)


def test_exact_offsets_of_linear_clocks_are_left_exact_whatever_the_asymmetry(tmp_path):
    _, _, result, _ = fixed(Run(rates="linear", offset_noise_ns=0, asymmetry_ns=800, hosts=4), tmp_path)
    assert result.max_ns <= 2


@pytest.mark.parametrize("pattern", ["halo", "pipeline"])
def test_a_wild_offset_is_set_aside_and_named(tmp_path, pattern):
    analysis, _, result, _ = fixed(Run(pattern, hosts=4, ranks_per_host=1, offsets="wild"), tmp_path)
    assert result.p99_ns < 2_000
    assert [len(clock.set_aside) for clock in analysis.clocks] == [0, 0, 0, 1]


def test_a_message_that_is_seconds_wrong_does_not_bend_the_clocks(tmp_path):
    analysis, _, result, _ = fixed(Run(mismatch_ns=5 * 10**9), tmp_path)
    assert (result.p99_ns < 1_000, result.violations, analysis.contradictions) == (True, 0, 1)


def test_the_error_grows_in_a_silence(tmp_path):
    analysis, *_ = fixed(Run(hosts=4, silences=((0.4, 0.6),)), tmp_path)
    clock = analysis.clocks[2]
    share = (clock.error_local_ticks - clock.error_local_ticks[0]) / np.ptp(clock.error_local_ticks)
    assert np.interp(0.5, share, clock.error_ticks) > 5 * np.interp(0.2, share, clock.error_ticks)


HARD = {
    "ntp-one-way": (Run("pipeline", hosts=4, ranks_per_host=1, steps=600, rates="ntp"), 20_000),
    "rough-one-way": (Run("pipeline", hosts=4, ranks_per_host=1, steps=600, walk_ppb=20, warm_up_ppm=3), 20_000),
    "one-way-without-offsets": (Run("pipeline", hosts=4, ranks_per_host=1, offsets="none"), 20_000),
    "violent-wander": (Run(hosts=3, seconds=20, steps=500, walk_ppb=3000), 2_000),
    "a-second-without-offsets": (Run(seconds=1, steps=100, drift_ppm=200, offsets="none"), 2_000),
    "microsecond-ticks": (Run(hosts=4, ticks_per_second=10**6), 2_000),
    "three-steps-without-offsets": (Run(seconds=1, steps=3, offsets="none"), np.inf),
}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", HARD)
def test_hard_runs_stay_within_their_limit_and_their_reported_error(tmp_path, name, seed):
    run, limit_ns = HARD[name]
    _, _, result, error_ns = fixed(replace(run, seed=seed), tmp_path)
    assert result.violations == 0
    assert result.p99_ns <= min(limit_ns, error_ns)
