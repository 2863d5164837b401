import numpy as np
import pytest

from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.lines import WANDER_PER_ROOT_SECOND, measured_model, seen_wander

SECOND = 10**9
BASE = 2**60


def evidence(seconds, offsets_ns, sigma_ns=10.0):
    local = BASE + (np.array(seconds) * SECOND).astype(np.int64)
    return ClockEvidence(Offsets(local, np.array(offsets_ns, np.int64), np.full(len(local), sigma_ns)))


def bound(model, ticks):
    return np.interp(ticks - BASE, model.error_local_ticks - BASE, model.error_ticks)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("auto", [7, 5007, 1007, -2993]), ("linear", [7, 507, 1007, 1507]), ("offset", [7, 7, 7, 7])],
)
def test_each_model_is_exact_to_the_tick_and_owns_up_to_what_it_ignores(name, expected):
    model = measured_model(evidence([0, 1, 2], [7, 5007, 1007]), BASE, BASE + 3 * SECOND, SECOND, name)
    times = BASE + np.arange(4) * SECOND
    assert (model.clock_map(times) - times).tolist() == expected
    assert (bound(model, times[:3]) >= np.abs(np.subtract(expected[:3], [7, 5007, 1007]))).all()
    assert model.error_local_ticks[[0, -1]].tolist() == [BASE, BASE + 3 * SECOND]


def test_a_clock_without_offsets_has_no_model():
    assert measured_model(ClockEvidence(drift_ppm=3.0), 0, SECOND, SECOND) is None


def test_one_offset_is_a_constant_whose_error_covers_any_quartz():
    model = measured_model(evidence([0], [42]), BASE, BASE + 10 * SECOND, SECOND, "linear")
    assert model.clock_map([BASE + 10 * SECOND]) == BASE + 10 * SECOND + 42
    assert bound(model, BASE) < 30
    assert bound(model, BASE + 10 * SECOND) > 200e-6 * 10 * SECOND


@pytest.mark.parametrize(("seconds", "published_ns"), [(600, 2e3), (3600, 31e3), (36_000, 1e6)])
def test_the_error_covers_the_published_residues_of_the_straight_line(seconds, published_ns):
    model = measured_model(evidence([0, seconds], [0, 0]), BASE, BASE + seconds * SECOND, SECOND)
    assert 3 * published_ns < model.error_ticks.max() < 25 * published_ns


def random_walks(count, seconds, wander):
    rates = np.random.default_rng(1).normal(0, wander, (count, seconds)).cumsum(axis=1)
    return np.rint(rates.cumsum(axis=1) * SECOND).astype(np.int64)


def test_the_error_holds_for_99_percent_of_random_walks_between_and_beyond_the_offsets():
    times = BASE + np.arange(9000) * SECOND
    missed = []
    for true_ns in random_walks(300, len(times), WANDER_PER_ROOT_SECOND):
        model = measured_model(evidence([1000, 8000], true_ns[[1000, 8000]]), times[0], times[-1], SECOND)
        missed.append(np.abs(model.clock_map(times) - times - true_ns) > bound(model, times))
    assert 0.001 < np.mean(missed) < 0.02


def test_wander_is_read_off_the_offsets():
    (true_ns,) = random_walks(1, 20_000, 1e-7)
    assert seen_wander(evidence(np.arange(0, 20_000, 20), true_ns[::20]).offsets, SECOND) == pytest.approx(
        1e-7, rel=0.1
    )
