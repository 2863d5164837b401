"""The wrapper, built with warnings as errors, in real jobs under the compiler's sanitizers."""

import subprocess
from pathlib import Path

import pytest

from tests.mpi import build, find_mpi, launch
from tests.record.jobs import RECORDS, WHOLE, hosts, job, moments, ring
from tracesync.record.files import read_record
from tracesync.record.launch import LIBRARY

FLAGS = "-std=gnu11 -g -Wall -Wextra -Wconversion -Werror -fvisibility=hidden -pthread -shared -fPIC -ldl"
EVERYTHING = {"TRACESYNC_ALGORITHM": "tree,median,linear", "TRACESYNC_PROBE": "0.01", "TRACESYNC_BARRIERS": "301"}


def sanitized(command, folder, name, variables):
    runtime = subprocess.run(["cc", "-print-file-name=libasan.so"], capture_output=True, text=True).stdout.strip()
    if not Path(runtime).is_absolute():
        pytest.skip("the C compiler has no AddressSanitizer")
    sources = sorted(LIBRARY.with_name("wrapper").glob("*.c"))
    wrapper = build(("cc",), *sources, *FLAGS.split(), "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    cluster, mpi = hosts(3), find_mpi(name)
    preload = f"LD_PRELOAD={cluster.environment['LD_PRELOAD']}:{runtime}:{wrapper}"
    # MPI libraries leak by design. The pretend clocks come first, or the sanitizer's own hooks would hide them.
    options = {"ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0", **variables}
    done = launch([*command[:-2], "env", preload, *command[-2:]], folder, mpi, cluster, options)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("name", ["mpich5", "openmpi4"])
def test_a_job_that_uses_everything_trips_no_sanitizer(name, tmp_path):
    assert sanitized(ring(1.2, 4, name), tmp_path, name, EVERYTHING) == ""
    record = read_record(tmp_path / RECORDS)
    assert (moments(record), len(record.probes.edges)) == (WHOLE, 2)


@pytest.mark.parametrize("text", ["x" * 5000, "a/" * 2040, ",", "1e999", "%s%n\n"], ids=lambda text: repr(text[:5]))
def test_absurd_settings_trip_no_sanitizer(text, tmp_path):
    names = ["RECORD", "ALGORITHM", "BARRIERS", "PROBE", "PROBE_INTERFACE", "TAG", "TIMEOUT"]
    errors = sanitized(job("plain"), tmp_path, "mpich5", {f"TRACESYNC_{name}": text for name in names})
    assert all(line.startswith("tracesync: warning:") for line in errors.splitlines())
    assert "ignoring TRACESYNC_PROBE" in errors
