import subprocess
import sys

import pytest

from tracesync.work.threads import Threads

INTERRUPTED = """
import faulthandler, signal, subprocess, sys, threading
from tracesync.work.threads import Threads

faulthandler.dump_traceback_later(60, exit=True)
signal.signal(signal.SIGTERM, signal.default_int_handler)
sender = subprocess.Popen(
    [sys.executable, "-c", "import os, random, sys, time\\nwhile sys.stdin.read(1):"
     " time.sleep(random.random() / 2000); os.kill(os.getppid(), 15)"], stdin=-1, bufsize=0)
for _ in range(int(sys.argv[1])):
    try:
        sender.stdin.write(b".")
        while True:
            Threads(3).map(abs, range(9))
    except KeyboardInterrupt:
        assert threading.active_count() == 1
sender.communicate()
"""


def test_results_come_in_order_and_a_failure_is_raised():
    threads = Threads(3)
    with pytest.raises(ZeroDivisionError):
        threads.map(lambda number: 1 // number, range(-50, 50))
    assert threads.map(lambda number: threads.check() or -number, range(100)) == [-number for number in range(100)]
    assert threads.map(lambda number: threads.check() or number, [7]) == [7]


def test_a_signal_at_any_moment_leaves_no_thread_and_no_lock_behind():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, "1500"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
