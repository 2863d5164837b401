import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tracesync.clocks.maps import ClockMap
from tracesync.clocks.paths import chained, joined_path, simplified

SECOND = 10**9
rises = st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=40)


def path_of(rises):
    return ClockMap(np.arange(len(rises)) * SECOND, np.cumsum(rises))


@given(rises, st.integers(0, 10**6))
def test_a_simplified_path_stays_within_its_tolerance(rises, tolerance):
    path = path_of(rises)
    assert np.abs(simplified(path, tolerance)(path.local_ticks) - path.global_ticks).max() <= tolerance + 1


@given(rises, rises)
def test_a_chain_is_one_map_after_the_other_also_beyond_their_knots(first, second):
    first, second, times = path_of(first), path_of(second), np.arange(-4, 170) * SECOND // 4
    assert (
        np.abs(chained(first, second)(times) - second(first(times))).max() <= 2 + 170
    )  # a tick at the outer knots grows with the distance beyond them


@given(st.lists(st.tuples(st.integers(0, 10**10), st.integers(-(10**10), 10**10)), min_size=1, max_size=12))
def test_a_path_through_any_points_is_increasing(points):
    assert joined_path(*np.array(points).T).increasing


def test_noise_between_close_points_is_not_carried_beyond_them():
    path = joined_path(np.array([0, 100_000, 10 * SECOND]), np.array([0, 50, 0]))
    assert abs(path([-SECOND // 4])[0] + SECOND // 4) <= 50
