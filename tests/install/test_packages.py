"""Each way to install, into a fresh environment outside the checkout."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

from tests.places import TRACESYNC
from tests.truth.generate import ANCHOR, generate
from tests.truth.run import Run
from tests.truth.score import score

pytestmark = pytest.mark.slow


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def sdist(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, repository)
    (archive,) = folder.iterdir()
    return archive


@pytest.fixture(scope="module", params=["wheel", "sdist", "git"])
def installed(request, repository, sdist, tmp_path_factory):
    """The command, in an environment of its own."""
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{repository.as_uri()}" if request.param == "git" else sdist
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", folder, sdist)
        (source,) = folder.iterdir()
    run(sys.executable, "-m", "venv", folder / "environment")
    run(folder / "environment/bin/pip", "install", source)
    return folder / "environment/bin/tracesync"


def test_the_source_archive_holds_every_file_of_the_project(repository, sdist):
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert set(run("git", "-C", repository, "ls-files", "-z").split("\0")) - packed <= {".gitignore"}


def test_fix_and_report_work_where_no_mpi_can_be_loaded(installed, tmp_path):
    place = {"cwd": tmp_path, "env": {"PATH": str(installed.parent), "MPI4PY_LIBMPI": str(tmp_path / "no-libmpi.so")}}
    loading = subprocess.run([installed.with_name("python"), "-c", "from mpi4py import MPI"], **place)
    assert loading.returncode != 0
    trace = generate(Run(hosts=3, steps=50), tmp_path / "trace")
    run(installed, "fix", trace, "-o", "out", **place)
    assert score(tmp_path / "out" / ANCHOR).violations == 0 < score(trace).violations
    report = json.loads(run(installed, "report", "out", "--json", "--html", "report.html", **place))
    assert len(report["ranks"]) == 6
    assert "node002" in (tmp_path / "report.html").read_text()


def test_run_records_a_real_job(installed, tmp_path):
    assert os.path.commonpath([run(installed, "preload").strip(), installed]) == str(installed.parent.parent)
    job = [TRACESYNC.with_name("mpiexec"), "-n", "2", sys.executable, "-c", "from mpi4py import MPI"]
    run(installed, "run", "--", *job, cwd=tmp_path, timeout=120)
    report = json.loads(run(installed, "report", "tracesync-records", "--json", cwd=tmp_path))
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1]
