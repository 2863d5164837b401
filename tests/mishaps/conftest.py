"""A trace of each format, with what `fix` makes of it when nothing goes wrong."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import pytest

from tests.mishaps.folders import contents
from tests.ovni_writer import write_large_trace
from tests.places import TRACESYNC
from tests.truth.generate import TRUTH, generate
from tests.truth.run import Run


@dataclass(frozen=True)
class Subject:
    trace: Path
    original: dict
    whole: dict
    """The contents of the output."""
    earlier_out: Path
    """Another output of the same trace, for `--force` to replace."""
    seconds: float

    def command(self, out, *options):
        return [TRACESYNC, "fix", self.trace, "-o", out, *options]


@pytest.fixture(scope="session", params=["otf2", "ovni"])
def subject(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    trace = folder / "trace"
    if request.param == "otf2":
        generate(Run(hosts=4, ranks_per_host=8, steps=100), trace).with_name(TRUTH).unlink()
    else:
        write_large_trace(trace, 500_000, ranks=16)
    original, start = contents(trace), monotonic()
    subprocess.check_output([TRACESYNC, "fix", trace, "-o", folder / "whole"])
    seconds = monotonic() - start
    subprocess.check_output([TRACESYNC, "fix", trace, "-o", folder / "earlier", "--model", "offset"])
    return Subject(trace, original, contents(folder / "whole"), folder / "earlier", seconds)
