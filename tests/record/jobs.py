"""What the tests of the wrapper share."""

import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from tests.mpi import Cluster, Host, find_mpi, launch
from tests.places import SAMPLES, TRACESYNC
from tracesync.record.files import read_record
from tracesync.record.stamps import Moment

PROGRAMS = Path(__file__).with_name("programs")
RUN = [TRACESYNC, "run", "--"]
RECORDS = "tracesync-records"
WHOLE = [Moment.START, Moment.END]
READING_NS = 5  # the pretend clocks round to a nanosecond, and so does the truth about them
# Open MPI's daemon wants an interface besides loopback. This one leads nowhere, and has an address for examples.
PRIVATE_NETWORK = (
    "ip link set lo up; ip link add name v0 type veth peer name v1; ip address add 192.0.2.1/24 dev v0; "
    "ip link set v0 up; ip link set v1 up"
)


def hosts(count):
    return Cluster([Host(f"node{number}", offset_s=7200 * number, drift_ppm=70 * number) for number in range(count)])


def job(*arguments, ranks=2, mpi="mpich5"):
    """The words that launch programs/job.c."""
    mpi = find_mpi(mpi)
    return [*mpi.launcher(ranks), mpi.compile(PROGRAMS / "job.c"), *arguments]


def ring(seconds, ranks=2, mpi="mpich5"):
    mpi = find_mpi(mpi)
    return [*mpi.launcher(ranks), mpi.compile(SAMPLES / "ring.c"), seconds]


def recorded(command, folder, *settings, **options):
    """Runs a job that must end well and in silence. Returns its output and its record."""
    done = launch(command, folder, *settings, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout, read_record(folder / RECORDS)


def moments(record):
    return [taken.moment for taken in record.rounds]


def warnings(done):
    return [line for line in done.stderr.splitlines() if line.startswith("tracesync:")]


def legs_ns(cluster, exchanges):
    """For each edge, the true time that each exchange took to the child (column 0) and back (column 1)."""
    for parent, child, start, count in exchanges.edges.tolist():
        stamps = exchanges.stamps[start : start + count]
        sides = zip((parent, child, child, parent), stamps.T, strict=True)
        true = [cluster.true_ns(host, column, "raw") for host, column in sides]
        yield np.column_stack([true[1] - true[0], true[3] - true[2]])


def assert_true_stamps(cluster, exchanges, tolerance_ns=READING_NS):
    """No message arrived before it was sent: the true offset is inside every exchange's bounds."""
    assert len(exchanges.edges) == len(cluster.hosts) - 1
    assert min(legs.min() for legs in legs_ns(cluster, exchanges)) > -tolerance_ns


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def unshared(*kinds, setup="true"):
    """Words that run a command in new namespaces, after a line of shell. Skips where that is forbidden."""
    words = ["unshare", "--map-root-user", *kinds, "sh", "-ec", f'{setup}; exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip(f"cannot make the namespaces {' '.join(kinds)} here")
    return words
