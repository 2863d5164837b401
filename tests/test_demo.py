"""The demo, in the tests' own environment."""

import subprocess
import sys

import pytest

from tests.places import PROJECT, SAMPLES
from tests.truth.score import score

DEMO = [sys.executable, SAMPLES / "demo.py", "--output"]


def test_the_demo_recovers_the_injected_clocks(tmp_path):
    output = tmp_path / "a folder"
    done = subprocess.run([*DEMO, output], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    before, after = (score(output / name / "traces.otf2", output / "truth.npz") for name in ("trace", "fixed"))
    assert before.reversed > 100
    assert after.violations == 0
    assert after.max_ns < 200_000 < before.p50_ns  # on a loaded machine, ranks wait for a core in the rounds
    _, host, injected, found, *_ = done.stdout.splitlines()[-3].split()
    assert (host, injected) == ("node4", "+200.00")
    assert float(found) == pytest.approx(200, abs=50)
    assert "node4" in (output / "report.html").read_text()
    subprocess.run([sys.executable, PROJECT / "docs" / "picture.py", output, tmp_path / "messages.svg"], check=True)
    assert f"{before.reversed} of 1,200 messages" in (tmp_path / "messages.svg").read_text()


def test_the_demo_leaves_a_folder_of_other_things_alone(tmp_path):
    (tmp_path / "trace").mkdir()
    done = subprocess.run([*DEMO, tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert "name a new folder" in done.stderr
    assert [entry.name for entry in tmp_path.iterdir()] == ["trace"]
