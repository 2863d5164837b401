"""The trace's messages, as `fix` counts them, decide what ranks, hosts and times leave open."""

from dataclasses import replace

import numpy as np
import pytest

import tracesync
from tests.clusters import SECOND, Job, some_hosts
from tests.evidence.traces import local_ticks, otf2_trace
from tests.truth.reader import read
from tracesync.record.files import write_record


def fixed_worst_ns(tmp_path, trace, **options):
    analysis = tracesync.fix(trace.path, tmp_path / "out", **options)
    times = np.array(list(read(tmp_path / "out" / trace.path.name).times.values()))
    return analysis, np.ptp(times, axis=0).max()


@pytest.mark.parametrize("clock_name", ["monotonic", "monotonic_raw"])
def test_messages_tell_monotonic_from_raw(tmp_path, clock_name):
    job = Job([replace(host, monotonic_lead_ns=index * 300_000) for index, host in enumerate(some_hosts(3))])
    write_record(job.record(), "tracesync-records/launch")
    analysis, worst_ns = fixed_worst_ns(
        tmp_path, otf2_trace(tmp_path / "in", job, local_ticks(job, clock_name), ring=True)
    )
    assert f"in CLOCK_{clock_name.upper()})" in analysis.sources[0]
    assert analysis.notes == ()
    assert worst_ns < 200


def test_a_record_from_before_a_reboot_is_refuted_by_the_messages(tmp_path):
    job = Job(some_hosts(2))
    before = [job.hosts[0], replace(job.hosts[1], boot_ns=job.hosts[1].boot_ns + SECOND // 3)]
    write_record(Job(before).record(), "old")
    trace = otf2_trace(tmp_path / "in", job, local_ticks(job), ring=True)
    with pytest.raises(
        tracesync.TracesyncError, match="50% of the trace's messages and collectives would run backwards"
    ):
        tracesync.fix(trace.path, record="old")


def test_curved_drift_does_not_refute_the_jobs_own_record(tmp_path):
    job = Job(some_hosts(2))
    job.hosts[1].wander = lambda true_ns: 200_000 * np.sin(np.pi * true_ns / (job.seconds * SECOND))
    write_record(job.record(), "own")
    analysis, _ = fixed_worst_ns(tmp_path, otf2_trace(tmp_path / "in", job, local_ticks(job), ring=True), record="own")
    assert "the record own" in analysis.sources[0]


def test_of_two_runs_that_count_from_zero_the_messages_pick_the_right_one(tmp_path):
    job = Job(some_hosts(2))
    times = local_ticks(job)
    for name, late_ns in (("right", 0), ("other", 400_000)):
        origins = {0: int(times[0][0]) - 10**6, 1: int(times[1][0]) - 10**7 + late_ns}
        write_record(replace(job, origins=origins).record(), f"tracesync-records/{name}")
    from_zero = [times[0] - times[0][0] + 10**6, times[1] - times[1][0] + 10**7]
    trace = otf2_trace(tmp_path / "in", job, from_zero, ring=True, creator="EZTrace")
    analysis, worst_ns = fixed_worst_ns(tmp_path, trace)
    assert "tracesync-records/right" in analysis.sources[0]
    assert worst_ns < 300


def test_messages_give_the_origins_where_the_record_gives_only_the_drift(tmp_path):
    job = Job(some_hosts(3))
    write_record(job.record(), "tracesync-records/launch")
    from_zero = [own - own[0] + rank * 10**7 for rank, own in enumerate(local_ticks(job))]
    analysis, worst_ns = fixed_worst_ns(
        tmp_path, otf2_trace(tmp_path / "in", job, from_zero, ring=True, creator="APEX")
    )
    assert "gives only the drift" in analysis.notes[0]
    assert worst_ns < 3000


@pytest.mark.parametrize("stepped", [0, 1])
def test_the_drift_fit_keeps_what_the_local_logs_show(tmp_path, stepped):
    job = Job(some_hosts(3))
    job.hosts[2].slew = lambda true_ns: 20e-6 * np.abs(true_ns - 3 * SECOND)
    job.hosts[stepped].step = lambda true_ns: (true_ns > 5.1 * SECOND) * 2 * SECOND
    write_record(job.record(), "tracesync-records/launch")
    trace = otf2_trace(tmp_path / "in", job, local_ticks(job, "realtime"), ring=True)
    assert fixed_worst_ns(tmp_path, trace)[1] < 3000
