from dataclasses import replace
from pathlib import Path

import pytest

from tests.clusters import SECOND, Job, some_hosts
from tests.evidence.traces import corrected, local_ticks, otf2_trace, ovni_trace, worst_ticks
from tests.ovni_writer import write_table
from tracesync.errors import TracesyncError
from tracesync.evidence.gather import gather
from tracesync.record.files import write_record
from tracesync.traces.opening import open_trace


@pytest.fixture
def steady():
    hosts = [replace(host, drift_ppm=0, wall_lead_ns=index * 2_000_000) for index, host in enumerate(some_hosts(3))]
    return Job(hosts, ranks_per_host=2)


def offsets_ns(job, clock_name="monotonic", at_s=0.0, reference=0):
    world = job.hosts[reference].read(clock_name, at_s * SECOND)
    return {host.name: int(world - host.read(clock_name, at_s * SECOND)) for host in job.hosts}


def mpisync_table(job):
    rows = (f"{name} 0.000002 {offset / SECOND:.6f}\n" for name, offset in offsets_ns(job, "realtime").items())
    Path("mpisync.txt").write_text("".join(rows))
    return Path("mpisync.txt")


def drift_table(job, file="drift.txt"):
    rows = [["wallclock", *(host.name for host in job.hosts)]]
    for at_s in range(-2, 13, 2):
        wall_us = job.hosts[0].read("realtime", at_s * SECOND) // 1000
        rows.append([f"{wall_us // 10**6}.{wall_us % 10**6:06}", *map(str, offsets_ns(job, at_s=at_s).values())])
    Path(file).write_text("".join(" ".join(row) + "\n" for row in rows))
    return Path(file)


def with_own_table(folder, job, write):
    ovni_trace(folder, job)
    write(folder / "clock-offsets.txt")
    return open_trace(folder)


@pytest.mark.parametrize("reference", [0, 2])
def test_the_traces_own_table_is_applied_exactly_whichever_host_it_counts_from(tmp_path, steady, reference):
    trace = with_own_table(
        tmp_path / "ovni", steady, lambda file: write_table(file, offsets_ns(steady, reference=reference))
    )
    evidence = gather(trace)
    assert worst_ticks(evidence, local_ticks(steady)) == 0
    assert "ovni offset table" in evidence.sources[0]


def test_a_host_without_a_row_gets_no_offset(tmp_path, steady):
    table = write_table(
        "table.txt", {name.upper() + ".example": ns for name, ns in offsets_ns(steady).items() if name != "node1"}
    )
    evidence = gather(ovni_trace(tmp_path / "ovni", steady), offsets=table)
    assert [own is None for own in corrected(evidence, local_ticks(steady))] == [False, False, True, True, False, False]


def test_a_table_of_other_hosts_is_refused(tmp_path, steady):
    with pytest.raises(TracesyncError, match="it lacks host node0"):
        gather(ovni_trace(tmp_path / "ovni", steady), offsets=write_table("table.txt", {"x": 0, "y": 5}))


def test_a_record_beats_the_traces_own_table_which_fills_its_gaps(tmp_path, steady):
    stale = {name: ns + 7000 * (name != "node0") for name, ns in offsets_ns(steady).items()}
    trace = with_own_table(tmp_path / "ovni", steady, lambda file: write_table(file, stale))
    write_record(steady.record(), "tracesync-records/launch")
    times = local_ticks(steady)
    assert worst_ticks(gather(trace), times) < 60
    Path("tracesync-records/launch/2.stamps").unlink()
    errors = [abs(own - times[0]).max() for own in corrected(gather(trace), times)]
    assert errors == pytest.approx([0, 0, 0, 0, 7000, 7000], abs=60)


def test_a_named_table_beats_a_record_that_was_only_found(tmp_path, steady):
    write_record(steady.record(), "tracesync-records/launch")
    table = write_table("table.txt", {name: ns + 7000 * (name == "node2") for name, ns in offsets_ns(steady).items()})
    assert worst_ticks(gather(ovni_trace(tmp_path / "ovni", steady), offsets=table), local_ticks(steady)) == 7000


def test_an_mpisync_table_serves_a_trace_in_microseconds_of_the_wall_clock(tmp_path, steady):
    times = local_ticks(steady, "realtime", 10**6)
    trace = otf2_trace(tmp_path / "in", steady, times, ticks_per_second=10**6)
    assert worst_ticks(gather(trace, offsets=mpisync_table(steady)), times, 10**6) == 0


def test_a_table_in_another_clock_than_the_traces_is_refused(tmp_path, steady):
    with pytest.raises(TracesyncError, match="it measures CLOCK_REALTIME, and the trace is in CLOCK_MONOTONIC"):
        gather(ovni_trace(tmp_path / "ovni", steady), offsets=mpisync_table(steady))
    table = write_table("table.txt", offsets_ns(steady))
    for name, options in {
        "CLOCK_REALTIME": {},
        "CLOCK_MONOTONIC_RAW": {"creator": "Score-P 8.4"},
        "the TSC": {"ticks_per_second": 2_499_900_123},
        "a clock with an origin for each process": {"creator": "EZTrace"},
    }.items():
        trace = otf2_trace(tmp_path / name, steady, local_ticks(steady, "realtime"), **options)
        with pytest.raises(TracesyncError, match=f"it measures CLOCK_MONOTONIC, and the trace is in {name};"):
            gather(trace, offsets=table)


def test_a_drift_table_that_nothing_ties_to_the_trace_says_so(tmp_path):
    job = Job(some_hosts(3))
    trace = with_own_table(tmp_path / "ovni", job, lambda file: drift_table(job, file))
    assert "rows carry only wall time" in gather(trace).notes[0]
    with pytest.raises(TracesyncError, match="neither a record nor messages tie"):
        gather(trace, offsets=trace.offset_table)


@pytest.mark.parametrize("named", [False, True])
def test_a_killed_jobs_record_ties_a_drift_table_to_the_trace(tmp_path, named):
    job = Job(some_hosts(3), killed=True)
    write_record(job.record(), "tracesync-records/launch")
    trace = with_own_table(tmp_path / "ovni", job, lambda file: drift_table(job, file))
    assert worst_ticks(gather(trace, offsets=trace.offset_table if named else None), local_ticks(job)) < 5


def test_with_messages_a_drift_table_gives_the_drift(tmp_path):
    job = Job(some_hosts(3))
    evidence = gather(otf2_trace(tmp_path / "in", job, local_ticks(job), ring=True), offsets=drift_table(job))
    true_ppm = [(host.drift_ppm - job.hosts[0].drift_ppm) / (1 + job.hosts[0].drift_ppm * 1e-6) for host in job.hosts]
    assert [clock.drift_ppm for clock in evidence.clocks[1:]] == pytest.approx(true_ppm[1:], abs=0.001)
    assert not any(len(clock.offsets) for clock in evidence.clocks)


def test_a_damaged_table_in_the_trace_is_an_error_only_if_it_is_needed(tmp_path):
    job = Job(some_hosts(2), killed=True)
    trace = with_own_table(tmp_path / "ovni", job, lambda file: file.write_text("nothing useful\n"))
    with pytest.raises(TracesyncError, match="no offset table"):
        gather(trace)
    write_record(job.record(), "tracesync-records/launch")
    assert "Skipped the table" in gather(trace).notes[-1]
