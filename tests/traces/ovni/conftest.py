import shutil
import subprocess

import pytest

from tracesync.clocks.maps import ClockMap
from tracesync.traces.ovni.describe import describe
from tracesync.traces.trace import Correction


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "ovni"


@pytest.fixture(scope="session")
def rewrite(tmp_path_factory):
    """Rewrites all streams through one map, and returns the output folder and each stream's extent."""

    def run(path, clock_map=None, salvage=False):
        described = describe(path, salvage)
        out = tmp_path_factory.mktemp("out")
        corrections = [Correction(clock_map or ClockMap.constant(1000))] * len(described.streams)
        described.begin_rewrite(out)
        written = [described.rewrite(index, each, out, lambda _: None) for index, each in enumerate(corrections)]
        described.finish_rewrite(corrections, written, out)
        return out, written

    return run


@pytest.fixture
def ovni_tool():
    """Runs one of ovni's own programs, which must succeed."""
    if not shutil.which("ovniemu"):
        pytest.skip("ovni's tools are not on PATH")

    def run(*command):
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
        assert result.returncode == 0, result.stderr
        return result

    return run
