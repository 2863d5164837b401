import pytest

from tracesync.reports import words


@pytest.mark.parametrize(
    ("ns", "text"),
    [
        (0, "0 ns"),
        (612.4, "612 ns"),
        (999.7, "1 µs"),
        (41_260, "41.3 µs"),
        (2.5e9, "2.5 s"),
        (7.2e12, "2 h"),
        (None, "-"),
    ],
)
def test_a_duration_has_three_digits_in_a_fitting_unit(ns, text):
    assert words.duration(ns) == text


@pytest.mark.parametrize(
    ("ns", "text"),
    [
        (-12, "-12 ns"),
        (1500, "+1.500 µs"),
        (-2_000_400, "-2.000 ms"),
        (1_700_000_000_123_456_789, "+1700000000.123457 s"),
    ],
)
def test_an_offset_keeps_its_sign_and_its_microseconds(ns, text):
    assert words.offset(ns) == text


def test_ranks_are_listed_as_runs():
    assert words.ranges([0, 1, 2, 3, 8]) == "0-3,8"
    assert words.ranges(range(0, 64, 4)) == "0,4,8,..."


def test_long_lists_of_names_are_cut():
    assert [words.listed("abcdef"[:n]) for n in (1, 2, 6)] == ["a", "a and b", "a, b, c and 3 more"]
