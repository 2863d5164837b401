"""Simulated clocks, against their settings and the published residues of a straight line."""

import numpy as np
import pytest

from tracesync.simulate.oscillators import Oscillators
from tracesync.simulate.scenario import Scenario

HOSTS = 1000


def readings_ns(length_s, **settings):
    """At the start, in the middle and at the end."""
    clocks = Oscillators(Scenario(hosts=HOSTS, **settings), length_s * 1e9)
    return clocks.read(np.arange(HOSTS), np.array([0, 1, 2]) * length_s * 10**9 // 2).T


def test_clocks_start_and_drift_apart_as_far_as_asked():
    start, _, end = readings_ns(100, offset_s=7200, drift_ppm=25)
    assert np.ptp(start) == pytest.approx(7200e9, rel=0.01)
    assert np.std(end - start) / 100e3 == pytest.approx(25, rel=0.1)


@pytest.mark.parametrize(("length_s", "residue_ns"), [(600, 2e3), (3600, 31e3), (36000, 1e6)])
def test_two_clocks_leave_the_straight_line_by_the_published_residues(length_s, residue_ns):
    start, middle, end = readings_ns(length_s)
    assert np.std(np.diff(middle - (start + end) // 2)) == pytest.approx(residue_ns, rel=0.12)


def test_perfect_clocks_are_exact_to_the_nanosecond_beyond_2_to_the_53():
    start, middle, _ = readings_ns(2, offset_s=1e9, drift_ppm=0, wander_ppb=0)
    assert start.max() > 2**53
    assert set(middle - start) == {10**9}
