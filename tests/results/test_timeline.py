from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analyses import SPAN, START, analysis, clock, small
from tests.otf2_writer import visit, write_trace
from tests.truth.generate import generate
from tests.truth.reader import read
from tests.truth.run import Run
from tracesync import NoEvidenceError, Timeline, TracesyncError, fix
from tracesync.results import store

AHEAD = 7200 * 10**9  # ranks 2 and 3 of the small analysis, which also run 41 ppm fast


@pytest.mark.parametrize("name", ["", "timeline.h5", "traces.otf2"])
def test_a_timeline_loads_from_the_folder_its_anchor_or_the_file(name, tmp_path):
    store.save(small(), tmp_path / "timeline.h5")
    (tmp_path / "traces.otf2").touch()
    timeline = Timeline.load(str(tmp_path / name))
    local = START + AHEAD + np.array([1, 1_000_041_001])
    assert timeline.to_global(3, local).tolist() == [START + 1, START + 1_000_000_001]
    assert (timeline.ranks, timeline.ticks_per_second) == (list(range(6)), 10**9)


def test_a_folder_that_fix_did_not_write_is_an_error(tmp_path):
    with pytest.raises(TracesyncError, match=r"no timeline\.h5 there"):
        Timeline.load(tmp_path)


@given(st.floats(-1000, 1000), st.integers(-(10**6), 10**6), st.lists(st.integers(-SPAN, 2 * SPAN), min_size=1))
def test_the_inverse_returns_to_within_a_tick_and_order_is_kept(drift_ppm, bend, elapsed):
    timeline = Timeline(analysis([clock(), clock(AHEAD, drift_ppm, bend=bend, knots=7)]))
    local = START + AHEAD + np.sort(elapsed)
    mapped = timeline.to_global(1, local)
    assert np.all(np.diff(mapped) >= 0)
    assert np.abs(timeline.to_local(1, mapped) - local).max() <= 1


def test_integers_of_any_shape_and_kind_are_taken_and_left_unchanged():
    timeline, grid = Timeline(small()), np.full((4, 3), START + AHEAD)
    assert timeline.to_global(np.int32(2), START + AHEAD) == START
    assert timeline.to_global("node01", grid.T[:, ::2]).tolist() == [[START] * 2] * 3
    assert timeline.to_global(2, grid.astype(np.uint64)).dtype == np.int64
    assert timeline.to_global(2, grid.astype(">u8"))[0, 0] == START
    assert timeline.to_global(2, []).shape == (0,)
    assert np.all(grid == START + AHEAD)


def test_the_error_is_interpolated_and_grows_outside_the_run():
    errors = Timeline(analysis([clock(error=400)])).error(0, START + SPAN * np.array([0, 1, 2, 4]) // 2)
    assert errors.tolist() == pytest.approx([200, 300, 400, 1000])


@pytest.mark.parametrize(
    ("rank", "times", "cause"),
    [
        (0, [1.5e18], "integer ticks, not float64"),
        (0, ["12"], "integer ticks"),
        (0, [2**63], r"below 2\^63"),
        (6, [1], "no rank 6 in this trace; its ranks are 0 to 5"),
        (-1, [1], "no rank -1"),
        ("node9", [1], "no host or process 'node9'"),
        ([0, 1], [1, 2], "one integer or one name"),
    ],
)
def test_a_bad_argument_gets_an_error_that_names_the_cause(rank, times, cause):
    with pytest.raises(TracesyncError, match=cause):
        Timeline(small()).to_global(rank, times)


def test_a_host_with_several_clocks_is_not_guessed_at():
    with pytest.raises(TracesyncError, match="'node' has 2 clocks"):
        Timeline(analysis([clock(), clock(5)], ["node", "node"])).to_global("node", [1])


def test_a_clock_without_evidence_is_not_given_offset_0():
    with pytest.raises(NoEvidenceError):
        Timeline(replace(small(), clocks=(clock(), None, None))).to_global(2, [1])


def test_the_order_of_many_times_does_not_change_their_result():
    timeline = Timeline(analysis([clock(), clock(AHEAD, 30, bend=10**7, knots=300)]))
    local = START + AHEAD + np.random.default_rng(1).integers(-SPAN // 10, SPAN + SPAN // 10, 100_000)
    assert timeline.to_global(1, local)[::50].tolist() == [timeline.to_global(1, ticks) for ticks in local[::50]]


@pytest.mark.parametrize("model", ["auto", "linear", "offset"])
@pytest.mark.parametrize("ticks_per_second", [10**9, 2_494_000_000])
def test_to_global_gives_the_ticks_that_fix_wrote(model, ticks_per_second, tmp_path):
    """Rank 1 is behind by more than rank 0's first time, so the whole trace also shifts."""
    stored = [np.arange(0, 10**12, 10**9) + 5, np.arange(0, 10**12, 10**9) * 1_000_041 // 10**6 + 2**60 + 1]
    events = [[e for ticks in times.reshape(-1, 2).tolist() for e in visit(*ticks)] for times in stored]
    offsets = {0: [(0, 0), (10**12, 0)], 1: [(2**60, -(2**60) - 9000), (2**60 + 10**12, -(2**60) - 41_007_000)]}
    anchor = write_trace(tmp_path / "in", events, hosts=["a", "b"], offsets=offsets, ticks_per_second=ticks_per_second)
    assert fix(anchor, tmp_path / "out", model=model).shift_ticks > 0
    timeline, written = Timeline.load(tmp_path / "out"), read(tmp_path / "out" / anchor.name).times
    for rank, times in enumerate(stored):
        assert timeline.to_global(rank, times).tolist() == written[rank].tolist()


def test_to_global_gives_the_ticks_of_a_fit_to_messages(tmp_path):
    anchor = generate(Run(hosts=4, steps=200, offsets="none"), tmp_path / "in")
    analysis = fix(anchor, tmp_path / "out")
    timeline, written = Timeline.load(tmp_path / "out"), read(tmp_path / "out" / anchor.name).times
    moved = np.concatenate([written[r] - timeline.to_global(r, times) for r, times in read(anchor).times.items()])
    assert moved.min() == 0
    assert moved.max() == analysis.repair.largest_ticks
    assert np.mean(moved == 0) > 0.99
