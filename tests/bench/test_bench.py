"""The benchmark works, at sizes whose times mean nothing."""

import subprocess
import sys

import numpy as np
import pytest

from tests.bench import programs
from tests.bench.inputs import otf2_trace
from tests.bench.timing import time_side_by_side
from tests.places import PROJECT
from tests.truth.reader import read
from tests.truth.score import score

needs_otf2 = pytest.mark.skipif(not programs.installed_otf2(), reason=programs.NO_OTF2)


def test_the_peak_is_the_commands_own_and_not_the_callers(tmp_path):
    commands = {"small": ["true"], "large": [sys.executable, "-c", "b'x' * 200_000_000"]}
    timings = time_side_by_side(commands, 2, tmp_path)
    assert timings["small"].peak_bytes < 10e6
    assert 200e6 < timings["large"].peak_bytes < 250e6


def test_a_command_that_fails_is_not_timed(tmp_path):
    with pytest.raises(programs.BenchError, match="status 3: no luck"):
        time_side_by_side({"failing": ["sh", "-c", "echo no luck >&2; exit 3"]}, 1, tmp_path)


@needs_otf2
def test_the_input_has_the_stated_size_and_violations_and_the_baseline_copies_it(tmp_path):
    trace = otf2_trace(tmp_path / "trace", 8, 80_000, 10, 20)
    found = score(trace.path)
    assert found.events == trace.events
    assert (found.messages, found.collectives) == pytest.approx((trace.messages, 500), rel=0.01)
    assert found.reversed > 0
    programs.output_of([programs.program("otf2_copy"), trace.path, tmp_path / "copy"])
    assert np.array_equal(read(tmp_path / "copy/traces.otf2").times[5], read(trace.path).times[5] + 1000)


@pytest.mark.slow
def test_the_generator_builds_with_the_python_packages_library(tmp_path):
    generator = programs.build("otf2_generate", tmp_path, programs.otf2_of_the_python_package(tmp_path))
    programs.output_of([generator, tmp_path / "trace", 2, 100, 10])
    assert score(tmp_path / "trace/traces.otf2").events == 200


@pytest.mark.slow
def test_the_quick_benchmark_runs_every_section():
    done = subprocess.run([sys.executable, "-m", "tests.bench", "--quick"], cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "failed" not in done.stdout
    assert "many: violations left" in done.stdout
