"""`fix` is killed at random moments. KILLS in the environment asks for more kills in each test."""

import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from random import Random

import pytest

from tests.mishaps.folders import contents
from tests.places import TRACESYNC

KILLS = int(os.environ.get("KILLS", "3"))
SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]


def files_beside(out):
    return sum(len(files) for entry in out.parent.iterdir() if entry != out for _, _, files in os.walk(entry))


def kill(subject, out, random, number):
    """Python's start takes most of the time, so two kills in three wait until some of the output is there."""
    with subprocess.Popen(subject.command(out, "--force"), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as fix:
        if number % 3 == 2:
            time.sleep(random.uniform(0, subject.seconds))
        else:
            files = random.randint(1, len(subject.whole))
            while fix.poll() is None and files_beside(out) < files:
                pass
            time.sleep(0.02 * random.random() ** 4)
        fix.send_signal(SIGNALS[number % len(SIGNALS)])
        fix.communicate(timeout=120)
    return fix.returncode


def misleads(folder, whole, earlier):
    """Whether it opens as a trace though part of it is missing. The remains of a replaced output do not count."""
    found = contents(folder).items()
    if earlier and found <= earlier.items():
        return False
    missing = {name for name, _ in whole.items() - found} - {"timeline.h5"}
    return missing and subprocess.run([TRACESYNC, "check", folder], capture_output=True).returncode != 2


@pytest.mark.parametrize("replacing", [False, True], ids=["new", "replacing"])
def test_a_kill_loses_nothing_and_the_next_run_clears_up(subject, replacing, tmp_path):
    random, out, outcomes = Random(replacing), tmp_path / "out", Counter()
    before = contents(subject.earlier_out) if replacing else None
    for number in range(KILLS):
        if replacing:
            shutil.copytree(subject.earlier_out, out)
        status = kill(subject, out, random, number)
        assert contents(subject.trace) == subject.original
        assert contents(out) in ([subject.whole] if status == 0 else [before, subject.whole])
        litter = [entry for entry in tmp_path.iterdir() if entry != out]
        assert not [folder for entry in litter for folder in entry.iterdir() if misleads(folder, subject.whole, before)]
        outcomes["finished first" if status == 0 else "killed, litter left" if litter else "killed"] += 1

        subprocess.run(subject.command(out, "--force"), check=True, stdout=subprocess.DEVNULL)
        assert contents(out) == subject.whole
        assert list(tmp_path.iterdir()) == [out]
        shutil.rmtree(out)
    print(dict(outcomes))
