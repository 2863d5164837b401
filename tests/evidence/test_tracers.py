"""Real tracers under `tracesync run`, then `tracesync fix TRACE` with no flag."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.evidence.jobs import STAMPING, stamp
from tests.mpi import TRACESYNC, Cluster, Host, build, find_mpi, skew_library
from tests.ovni_writer import read_clocks
from tracesync.results.store import FILE_NAME, load

SCOREP_OPTIONS = ("--nocompiler", "--mpp=mpi")


def skewed():
    """Each clock of the second host has an offset of its own, so that taking one for another shows."""
    beta = Host("beta", 7200, 200, monotonic_offset_s=0.004, realtime_offset_s=0.03)
    return Cluster([Host("alpha"), beta])


def needed(program):
    return Path(shutil.which(program) or pytest.skip(f"{program} is not on PATH"))


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def fix(cli, trace, *options):
    done = cli("fix", trace, "-o", "out", *options)
    assert done.returncode == 0, done.stderr
    assert "the record tracesync-records/" in " ".join(done.stdout.split())


def stated_ns(folder):
    analysis = load(folder / "out" / FILE_NAME)
    return max(clock.error_ticks.max() for clock in analysis.clocks) * 1e9 / analysis.ticks_per_second


def sends(anchor):
    """Each rank's sends, in ticks."""
    printed = output_of(needed("otf2-print"), anchor)  # the Python reader refuses EZTrace's definitions
    locations, ticks = np.array(re.findall(r"^MPI_SEND +(\d+) +(\d+)", printed, re.MULTILINE), np.int64).T
    return [ticks[locations == location] for location in np.unique(locations)]


def room_ns(job, sends_ns):
    """The program read its clock around each send. How far can the trace be shifted and keep all sends within?

    It is negative by the error of the timeline, if no shift does.
    """
    brackets = [job.cluster.global_ns(rank, job.brackets_ns(rank)) - sends_ns[rank][:, None] for rank in (0, 1)]
    before, after = np.concatenate(brackets).T
    return after.min() - before.max()


@pytest.mark.parametrize(("mpi_name", "module"), [("openmpi4", "openmpi"), ("mpich4", "mpich")])
def test_eztrace(tmp_path, cli, mpi_name, module):
    mpi = find_mpi(mpi_name)
    job = stamp(tmp_path, skewed(), 0.5, mpi=mpi, program=[needed("eztrace"), "-t", module, mpi.compile(STAMPING)])
    fix(cli, "stamping_trace")
    assert [member.host for member in load(tmp_path / "out" / FILE_NAME).members] == ["alpha", "beta"]
    assert -room_ns(job, sends(tmp_path / "out/eztrace_log.otf2")) <= stated_ns(tmp_path) < 1e6


@pytest.mark.parametrize("killed", [False, True])
def test_libovni(tmp_path, cli, killed):
    prefix, mpi = needed("ovniemu").resolve().parents[1], find_mpi()
    flags = ("-DWITH_OVNI", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lovni")
    program = [mpi.compile(STAMPING, *flags)]
    # A killed trace names no ranks, and then rank 0's host is not the first.
    cluster = Cluster([Host("omega"), skewed().hosts[1]])
    stamp(tmp_path, cluster, 0.7, *["--probe", "0.1"] * killed, killed=killed, mpi=mpi, program=program)
    fix(cli, "ovni", *["--salvage"] * killed)
    (stream,) = (tmp_path / "ovni").glob("loom.beta*/**/stream.obs")
    true_ns = cluster.global_ns(1, read_clocks(stream))
    written = read_clocks(tmp_path / "out" / stream.relative_to(tmp_path / "ovni"))[: len(true_ns)]
    assert np.abs(written - true_ns).max() <= stated_ns(tmp_path) < 1e6
    assert subprocess.run(["ovniemu", tmp_path / "out"], capture_output=True).returncode == 0


def under_scorep(folder, mpi, loading):
    """The words that start a rank."""
    if loading == "linked":
        return [build((needed("scorep"), *SCOREP_OPTIONS, *mpi.cc), STAMPING)]
    program = mpi.compile(STAMPING)
    scorep = output_of(needed("scorep-preload-init"), "--value-only", *SCOREP_OPTIONS, program, folder)
    order = [scorep, output_of(TRACESYNC, "preload")][:: 1 if loading == "before" else -1]
    # The last library starts first, and the host must be in place when Score-P starts.
    return ["env", f"LD_PRELOAD={':'.join(order)}:{skew_library()}", program]


@pytest.mark.parametrize("loading", ["linked", "before", "after"])
@pytest.mark.parametrize(
    ("timer", "clock_name"),
    [("tsc", "the TSC"), ("clock_gettime", "CLOCK_MONOTONIC_RAW"), ("gettimeofday", "CLOCK_REALTIME")],
)
def test_scorep(tmp_path, cli, timer, clock_name, loading):
    if "openmpi" not in output_of(needed("scorep-info"), "config-summary").lower():
        pytest.skip("this Score-P is not built for Open MPI")
    mpi = find_mpi("openmpi4")
    settings = {"TIMER": timer, "ENABLE_TRACING": 1, "ENABLE_PROFILING": 0, "EXPERIMENT_DIRECTORY": "scorep"}
    environment = {f"SCOREP_{name}": value for name, value in settings.items()}
    job = stamp(tmp_path, skewed(), 0.3, mpi=mpi, program=under_scorep(tmp_path, mpi, loading), environment=environment)
    fix(cli, "scorep/traces.otf2")
    if int(output_of("scorep-config", "--version").split(".")[0]) >= 9:
        clock_name = clock_name.removesuffix("_RAW")
    assert f"in {clock_name})" in load(tmp_path / "out" / FILE_NAME).sources[0]

    # Rank 0's sends and stamps give the scale of the ticks, which Score-P knows only to some 70 ppm for the TSC.
    ticks = sends(tmp_path / "out/traces.otf2")
    middles_ns = job.brackets_ns(0).mean(axis=1)
    widths_ns = np.diff(job.brackets_ns(0))[:, 0]
    scale = np.polyfit(ticks[0] - ticks[0][0], middles_ns - middles_ns[0], 1, w=1 / widths_ns)[0]
    sends_ns = [np.rint((own - ticks[0][0]) * scale).astype(np.int64) for own in ticks]
    assert -room_ns(job, sends_ns) <= stated_ns(tmp_path) + 2 * scale < 1e6
