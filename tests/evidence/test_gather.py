import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests import ovni_writer
from tests.clusters import SECOND, Host, Job, some_hosts
from tests.evidence.traces import corrected, local_ticks, otf2_trace, ovni_trace, worst_ticks
from tracesync.errors import TracesyncError
from tracesync.evidence.gather import gather
from tracesync.record.files import write_record
from tracesync.traces.opening import open_trace


def saved(job, name="launch", folder="tracesync-records"):
    write_record(job.record(), Path(folder) / name)
    return Path(folder) / name


def has_offsets(evidence):
    return any(len(clock.offsets) for clock in evidence.clocks)


@pytest.fixture
def job():
    return Job(some_hosts(3), ranks_per_host=2)


@pytest.mark.parametrize("where", ["here", "job", "job/ovni", "variable"])
def test_the_record_is_found_in_the_current_folder_beside_the_trace_or_by_the_variable(
    tmp_path, monkeypatch, job, where
):
    trace = ovni_trace(tmp_path / "job/ovni", job)
    saved(job, folder=tmp_path / where / "tracesync-records")
    if where == "variable":
        monkeypatch.setenv("TRACESYNC_RECORD", str(tmp_path / where / "tracesync-records"))
    evidence = gather(trace)
    assert evidence.clock_of_stream.tolist() == [0, 0, 1, 1, 2, 2]
    assert worst_ticks(evidence, local_ticks(job)) < 60
    assert "2 tree rounds, in CLOCK_MONOTONIC" in evidence.sources[0]
    assert evidence.notes == ()


def test_a_copy_of_the_record_is_the_same_record(tmp_path, job):
    trace = ovni_trace(tmp_path / "job/ovni", job)
    shutil.copytree(saved(job).parent, tmp_path / "job/tracesync-records")
    assert worst_ticks(gather(trace), local_ticks(job)) < 60


def test_of_several_job_steps_the_one_that_ran_with_the_trace_is_used(tmp_path, job):
    for step, start_s in enumerate([-10.1, 0, 10.1]):
        saved(replace(job, start_s=start_s, killed=step == 0), f"step{step}")
    for record in (None, Path("tracesync-records")):
        assert "step1" in gather(ovni_trace(tmp_path / f"ovni{record}", job), record=record).sources[0]


def test_several_records_that_fit_are_an_error_that_lists_them(tmp_path, job):
    saved(job, "one")
    saved(replace(job, start_s=0.01), "two")
    with pytest.raises(TracesyncError, match=r"2 records fit it: \S*one, \S*two; choose one with --record"):
        gather(ovni_trace(tmp_path / "ovni", job))


OTHER_JOBS = {
    "on node0 it ended 10.* s before the trace began": lambda job: replace(job, start_s=-20),
    "on node0 it began 10.* s after the trace ended": lambda job: replace(job, start_s=20),
    "on node2 it": lambda job: replace(job, hosts=[*job.hosts[:2], replace(job.hosts[2], boot_ns=SECOND)]),
    "it has 3 ranks, and the trace has 6": lambda job: replace(job, ranks_per_host=1),
    "it has 9 ranks, and the trace has 6": lambda job: replace(job, ranks_per_host=3),
    "its rank 4 ran on far, and the trace's on node2": lambda job: replace(
        job, hosts=[*job.hosts[:2], replace(job.hosts[2], name="far")]
    ),
}


@pytest.mark.parametrize("reason", OTHER_JOBS)
def test_another_jobs_record_is_skipped_with_a_note_and_refused_if_named(tmp_path, job, reason):
    trace = otf2_trace(tmp_path / "in", job, local_ticks(job), creator="Score-P 9.0")
    launch = saved(OTHER_JOBS[reason](job))
    with pytest.raises(TracesyncError, match=f"launch: the record does not belong to .*: {reason}"):
        gather(trace, record=launch)
    evidence = gather(trace)
    assert not has_offsets(evidence)
    (note,) = evidence.notes
    assert note.startswith("Skipped the record")


def test_a_killed_jobs_record_ends_one_log_interval_after_its_last_entry(tmp_path, job):
    launch = saved(replace(job, killed=True))  # its last row is at 9.75 s
    evidence = gather(ovni_trace(tmp_path / "within", replace(job, start_s=9.85, seconds=0.2)), record=launch)
    assert "end round is missing" in evidence.notes[0]
    with pytest.raises(TracesyncError, match="before the trace began"):
        gather(ovni_trace(tmp_path / "after", replace(job, start_s=10, seconds=0.2)), record=launch)


def test_a_damaged_record_is_an_error_only_if_named(tmp_path, job):
    trace = ovni_trace(tmp_path / "ovni", job)
    (saved(job, "bad") / "1.stamps").write_text("something else")
    assert "cannot be read" in gather(trace).notes[0]
    with pytest.raises(TracesyncError, match=r"1\.stamps: not a file of a tracesync record"):
        gather(trace, record=Path("tracesync-records/bad"))
    with pytest.raises(TracesyncError, match="nowhere: no such folder"):
        gather(trace, record=Path("nowhere"))


@pytest.mark.parametrize("form", ["{}.cluster.example", "{}.Cluster.example."])
def test_host_names_match_across_case_and_domain(tmp_path, job, form):
    long = replace(job, hosts=[replace(host, name=form.format(host.name.upper())) for host in job.hosts])
    assert worst_ticks(gather(ovni_trace(tmp_path / "a", job), record=saved(long, "a")), local_ticks(job)) < 60
    trace = otf2_trace(tmp_path / "b", long, local_ticks(job))
    assert worst_ticks(gather(trace, record=saved(job, "b")), local_ticks(job)) < 60


def test_the_record_names_the_hosts_that_the_trace_does_not(tmp_path, job):
    evidence = gather(otf2_trace(tmp_path / "in", job, local_ticks(job), names=[None] * 6), record=saved(job))
    assert evidence.hosts == ("node0", "node0", "node1", "node1", "node2", "node2")
    assert evidence.clock_of_stream.tolist() == [0, 0, 1, 1, 2, 2]


def test_containers_with_one_name_keep_their_own_clocks(tmp_path):
    job = Job([replace(host, name="same") for host in some_hosts(3)])
    assert worst_ticks(gather(ovni_trace(tmp_path / "ovni", job), record=saved(job)), local_ticks(job)) < 60


def test_a_trace_without_ranks_is_matched_by_its_hosts_and_put_on_the_clock_of_rank_0(tmp_path):
    job = Job(some_hosts(3)[::-1], extra_rounds_s=(5,))
    times = local_ticks(job)[::-1]
    for index, own in enumerate(times):
        ovni_writer.write_stream(tmp_path / "ovni", f"node{index}", 7, [("OB.", ticks) for ticks in own.tolist()])
    mapped = corrected(gather(open_trace(tmp_path / "ovni"), record=saved(job)), times)
    assert np.abs(np.array(mapped) - times[-1]).max() < 80


def test_a_host_that_could_not_write_gets_no_offset(tmp_path, job):
    (saved(job) / "1.stamps").unlink()
    evidence = gather(ovni_trace(tmp_path / "ovni", job))
    assert [own is None for own in corrected(evidence, local_ticks(job))] == [False, False, True, True, False, False]
    assert evidence.notes == ("The record lacks 2 of 6 ranks: a host could not write.",)


def test_an_algorithm_needs_a_record_that_holds_it(tmp_path, job):
    trace = ovni_trace(tmp_path / "ovni", job)
    with pytest.raises(TracesyncError, match="--algorithm needs the job's record"):
        gather(trace, algorithm="median")
    saved(job)
    assert "median" in gather(trace, algorithm="median").sources[0]
    with pytest.raises(TracesyncError, match="launch: the record holds no linear rounds"):
        gather(trace, algorithm="linear")


def steered_hosts():
    """MONOTONIC and MONOTONIC_RAW differ by milliseconds, and by another amount on each host."""
    return [replace(host, monotonic_lead_ns=index * 40_000_000) for index, host in enumerate(some_hosts(3))]


@pytest.mark.parametrize(
    ("clock_name", "per_second"), [("realtime", 10**6), ("realtime", SECOND), ("tsc", 2_499_900_123)]
)
def test_the_range_of_its_times_shows_the_clock_of_a_trace(tmp_path, clock_name, per_second):
    job = Job([replace(host, wall_lead_ns=index * 3_000_000) for index, host in enumerate(some_hosts(3))])
    times = local_ticks(job, clock_name, per_second)
    evidence = gather(otf2_trace(tmp_path / "in", job, times, ticks_per_second=per_second), record=saved(job))
    assert worst_ticks(evidence, times, per_second) <= 2 + 80e-9 * per_second
    assert evidence.notes == ()


def test_with_nothing_to_go_by_monotonic_is_assumed_and_clock_overrides(tmp_path):
    job = Job(steered_hosts())
    saved(job)
    times = local_ticks(job, "monotonic_raw")
    trace = otf2_trace(tmp_path / "in", job, times)
    assert "CLOCK_MONOTONIC is assumed; --clock overrides" in gather(trace).notes[0]
    assert worst_ticks(gather(trace, clock="monotonic_raw"), times) < 60
    with pytest.raises(TracesyncError, match="by CLOCK_REALTIME"):
        gather(trace, record=Path("tracesync-records"), clock="realtime")


def own_offsets(times, error_ticks=0):
    return {
        rank: [(int(own[end]), int(times[0][end] - own[end]) + error_ticks * (rank > 0)) for end in (0, -1)]
        for rank, own in enumerate(times)
    }


@pytest.mark.parametrize("creator", ["", "Score-P 8.4", "Score-P 9.0"])
@pytest.mark.parametrize("clock_name", ["monotonic", "monotonic_raw"])
def test_its_own_offsets_show_the_clock_and_then_become_a_lesser_source(tmp_path, clock_name, creator):
    job = Job(steered_hosts())
    times = local_ticks(job, clock_name)
    trace = otf2_trace(tmp_path / "in", job, times, offsets=own_offsets(times, 900), creator=creator)
    evidence = gather(trace, record=saved(job))
    assert worst_ticks(evidence, times) < 60
    assert evidence.clocks[1].other_offsets.offset_ticks[0] == times[0][0] - times[1][0] + 900
    assert len(evidence.sources) == 1
    assert evidence.notes == ()


@pytest.mark.parametrize("clock_name", ["monotonic", "monotonic_raw"])
def test_the_start_round_inside_mpi_init_shows_the_clock(tmp_path, clock_name):
    job = Job(steered_hosts())
    times = local_ticks(job, clock_name)
    init = [host.read(clock_name, [-0.02 * SECOND, 0.02 * SECOND]) for host in job.hosts]
    evidence = gather(otf2_trace(tmp_path / "in", job, times, init=init), record=saved(job))
    assert worst_ticks(evidence, times) < 60
    assert evidence.notes == ()


def test_a_record_that_the_traces_own_offsets_contradict_is_refused(tmp_path, job):
    times = local_ticks(job)
    trace = otf2_trace(tmp_path / "in", job, times, offsets=own_offsets(times, SECOND))
    with pytest.raises(TracesyncError, match=r"differ from the trace's own by 1\.000 s"):
        gather(trace, record=saved(job))


def test_offsets_that_are_all_zero_contradict_nothing(tmp_path, job):
    times = local_ticks(job)
    zeros = {rank: [(int(own[0]), 0), (int(own[-1]), 0)] for rank, own in enumerate(times)}
    evidence = gather(otf2_trace(tmp_path / "in", job, times, offsets=zeros), record=saved(job))
    assert worst_ticks(evidence, times) < 60
    assert not len(evidence.clocks[1].other_offsets)


def from_own_origins(job):
    origins = {rank: int(own[0]) - (5 + rank) * 1_000_000 for rank, own in enumerate(local_ticks(job))}
    return origins, [own - origins[rank] for rank, own in enumerate(local_ticks(job))]


def test_recorded_origins_tie_a_trace_that_counts_from_zero(tmp_path, job):
    origins, times = from_own_origins(job)
    trace = otf2_trace(tmp_path / "in", job, times, names=[None] * 6, creator="EZTrace")
    evidence = gather(trace, record=saved(replace(job, origins=origins)))
    assert len(evidence.clocks) == 6
    assert worst_ticks(evidence, times) < 60


@pytest.mark.parametrize(("creator", "drifts_ppm"), [("", [25]), ("APEX", [0, 25, 25])])
def test_without_origins_the_record_gives_only_the_drift(tmp_path, creator, drifts_ppm):
    job = Job([Host("a", drift_ppm=10), Host("b", 5000 * SECOND, drift_ppm=35)], ranks_per_host=2)
    trace = otf2_trace(tmp_path / "in", job, from_own_origins(job)[1], creator=creator)
    saved(replace(job, seconds=100), "longer")
    assert "it lasts 100.0 s, and the trace 9.9 s" in gather(trace).notes[0]
    saved(job)
    evidence = gather(trace)
    assert not has_offsets(evidence)
    assert [clock.drift_ppm for clock in evidence.clocks[1:]] == pytest.approx(drifts_ppm, abs=0.01)
    assert "gives only the drift" in evidence.notes[0]


def test_own_offsets_that_a_busy_host_spoilt_do_not_overrule_the_tracers_clock(tmp_path):
    job = Job([Host("a"), Host("b", monotonic_lead_ns=4_000_000)])
    times = local_ticks(job, "monotonic_raw")
    trace = otf2_trace(tmp_path / "in", job, times, offsets=own_offsets(times, -3_700_000), creator="Score-P 8.4")
    assert worst_ticks(gather(trace, record=saved(job)), times) < 60
