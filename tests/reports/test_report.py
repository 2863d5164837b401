"""The figures, findings and verdict of a report, against the clocks that were injected."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analyses import SPAN, analysis, census, clock, small, with_rounds
from tracesync.clocks.maps import ClockMap
from tracesync.reports.report import Report
from tracesync.results.analysis import Member, Repair


def healthy(*drifts_ppm, **fields):
    return analysis([clock(error=0), *(clock(10**9, ppm) for ppm in drifts_ppm)], **fields)


def findings(found):
    return {finding.kind: finding for finding in Report.of(found, "fixed").findings}


@given(st.integers(-(10**18), 10**18), st.floats(-500, 500), st.integers(0, 10**15))
def test_a_clock_that_is_ahead_and_fast_has_a_negative_offset_and_a_positive_drift(ahead, drift_ppm, shift):
    models = [replace(m, clock_map=m.clock_map.shifted(shift)) for m in (clock(), clock(ahead, drift_ppm))]
    first, second = Report.of(analysis(models, shift_ticks=shift), "fixed").ranks
    assert (first.offset_start_ns, first.offset_end_ns, first.drift_ppm) == (0, 0, 0)
    assert second.offset_start_ns == -ahead
    assert abs(second.offset_end_ns + ahead + round(drift_ppm * SPAN / 1e6)) <= 1
    assert second.drift_ppm == pytest.approx(drift_ppm, abs=1e-4)


def test_ticks_become_nanoseconds():
    row = Report.of(analysis([clock(), clock(5000, 10, 250, 7500, 3)], ticks_per_second=2_500_000_000), "fixed").ranks[
        1
    ]
    assert (row.offset_start_ns, row.error_ns, row.drift_ppm) == (-2000, 100, pytest.approx(10))
    assert row.bend_ns == pytest.approx(3000, abs=1)


def test_one_measurement_shows_no_drift():
    once = replace(clock(), clock_map=ClockMap.constant(77))
    row = Report.of(analysis([clock(), once]), "table").ranks[1]
    assert (row.offset_start_ns, row.offset_end_ns, row.drift_ppm) == (77, 77, None)


def test_the_start_round_of_a_killed_job_shows_no_drift():
    bent_by_its_log = replace(clock(knots=3), used=clock().used.take([0]))
    assert Report.of(analysis([clock(), bent_by_its_log]), "record").ranks[1].drift_ppm is None


def test_the_verdict_of_a_fixed_trace():
    found = healthy(1, -2, 41, 0.5, before=census([-5, 9], [(0, 1, 1, 0, 5)]), after=census([7, 9]))
    assert str(Report.of(found, "fixed").verdict) == (
        "Order is consistent. Times agree within 500 ns across 5 hosts. node03 drifts 41 ppm, far more than the rest."
    )
    unfixed = Report.of(found, "trace").verdict
    assert unfixed.grade == "bad"
    assert str(unfixed).startswith("Order is broken. 1 of 2 messages arrives before it was sent.")


def test_order_that_was_not_checked_is_not_called_consistent():
    assert "Order was not checked" in str(Report.of(healthy(1, model="linear"), "fixed").verdict)


def test_violations_that_remain_are_not_hidden():
    left = census([-5, 9], [(0, 1, 1, 0, 5)])
    report = Report.of(healthy(1, before=left, after=left, repair=Repair(cycles=1)), "fixed")
    assert (report.verdict.grade, report.findings[0].kind) == ("bad", "cycles")


def test_healthy_clocks_give_no_finding():
    report = Report.of(with_rounds(healthy(3, -6, 9, 1)), "record")
    assert (report.findings, report.verdict.grade) == ((), "good")


@pytest.mark.parametrize(
    ("drifts_ppm", "blamed"),
    [((1, 41, -2), ("node02",)), ((-40, -41, -42), ("node00",)), ((200,), ("node01",)), ((-30, 25, 14, -18), None)],
)
def test_the_host_that_drifts_unlike_the_rest_is_blamed(drifts_ppm, blamed):
    finding = findings(healthy(*drifts_ppm)).get("drift")
    assert (finding and finding.hosts) == blamed


def test_a_drift_within_its_own_error_is_not_blamed():
    assert "drift" not in findings(analysis([clock(), clock(), clock(drift_ppm=41, error=5e6)]))


def test_a_step_names_its_host_size_and_time():
    step = findings(small())["step"]
    assert step.hosts == ("node01",)
    assert "went back by 250 ms, 5 s into the run" in step.detail


def test_a_missing_end_round_is_in_the_verdict():
    report = Report.of(with_rounds(healthy(1), has_end=False), "record")
    assert "The end round is missing." in report.verdict.sentences


def test_a_host_without_evidence_is_named_and_has_no_figures():
    report = Report.of(analysis([clock(), clock(), None]), "trace")
    assert (report.verdict.grade, report.findings[0].hosts) == ("bad", ("node02",))
    assert (report.ranks[2].offset_start_ns, report.ranks[2].error_ns) == (None, None)
    assert "would agree" not in str(report.verdict)


def test_disagreement_follows_ranks_where_the_record_numbers_its_clocks_otherwise():
    found = with_rounds(healthy(1, 2), median_bias=80_000, clock_of_rank=np.array([1, 0, 2]))
    report = Report.of(found, "fixed")
    assert [row.disagreement_ns for row in report.ranks] == [80_000, 0, 80_000]
    assert findings(found)["disagreement"].hosts == ("node00", "node02")


def test_evidence_set_aside_is_reported_with_its_size():
    found = findings(small())
    assert (found["offsets_set_aside"].hosts, "messages_set_aside" in found) == (("node02",), True)
    assert "by 4.97 ms" in found["offsets_set_aside"].detail


def test_curved_drift_asks_for_probes_unless_they_ran():
    found = analysis([clock(), clock(bend=150_000, knots=9)], before=census([1000]))
    curved = findings(found)["curved"]
    assert "150 µs" in curved.detail
    assert "--probe" in curved.remedy
    assert "curved" not in findings(with_rounds(found, offsets={"probe": ()}))


def test_an_error_that_swells_between_the_rounds_asks_for_probes():
    swollen = replace(clock(knots=3), error_ticks=np.array([200.0, 90_000, 200]))
    assert "--probe" in findings(analysis([clock(), swollen]))["thin"].remedy


def test_clocks_of_one_host_or_of_no_named_host_are_told_apart():
    members = [Member("p", 0, "a", 0), Member("q", 1, "a", 1), Member("r", 2, None, 2), Member("io", None, None, 3)]
    report = Report.of(analysis([clock()] * 4, members=tuple(members)), "fixed")
    assert [host.label for host in report.hosts] == ["a (rank 0)", "a (rank 1)", "rank 2", "io"]
    assert "across 4 clocks" in str(report.verdict)
