"""The straight line against `tracesync fix`, on runs whose true times are known.

usage: python -m tests.bench.accuracy [CASE ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from time import perf_counter

from tests.bench.tables import Table
from tests.places import TRACESYNC
from tests.truth.catalogue import CASES
from tests.truth.generate import ANCHOR, TRUTH, cached
from tests.truth.score import score

COLUMNS = ("line p99 µs", "line violations", "p50 µs", "p99 µs", "max µs", "distorted", "violations")
COLUMNS += ("error_ns, µs", "÷ p99", "fix s")


def _microseconds(ns):
    return f"{ns / 1e3:,.0f}" if ns >= 1e5 else f"{ns / 1e3:.2f}"


def _line(anchor):
    """The official reader draws the straight line, where the trace has two ClockOffsets for it."""
    line = score(anchor, anchor.with_name(TRUTH))
    return ("none", "") if line.p99_ns > 1e12 else (_microseconds(line.p99_ns), line.violations)


def _fixed(anchor, out):
    start = perf_counter()
    done = subprocess.run([TRACESYNC, "fix", anchor, "-o", out], capture_output=True, text=True)
    seconds = perf_counter() - start
    if done.returncode:
        print(done.stderr, end="", file=sys.stderr)
        return ("failed",) * (len(COLUMNS) - 2)
    report = json.loads(subprocess.run([TRACESYNC, "report", out, "--json"], stdout=subprocess.PIPE, check=True).stdout)
    error_ns = max(rank["error_ns"] for rank in report["ranks"])
    fixed = score(out / ANCHOR, anchor.with_name(TRUTH))
    return (
        *map(_microseconds, (fixed.p50_ns, fixed.p99_ns, fixed.max_ns)),
        f"{fixed.distorted:.5f}",
        fixed.violations,
        _microseconds(error_ns),
        f"{error_ns / max(fixed.p99_ns, 1):.1f}",
        f"{seconds:.1f}",
    )


def print_accuracy(anchors):
    """`anchors` yields pairs of a name and a trace that has a truth.npz beside it."""
    table = Table("Accuracy: the straight line, then `fix`", "case", *COLUMNS)
    for name, anchor in anchors:
        with tempfile.TemporaryDirectory() as folder:
            table.row(name, *_line(anchor), *_fixed(anchor, Path(folder) / "fixed"))


def run(quick):
    with tempfile.TemporaryDirectory() as cache:
        print_accuracy((name, cached(CASES[name], cache)) for name in (["two-hosts"] if quick else CASES))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], epilog="cases: " + ", ".join(CASES))
    parser.add_argument("cases", nargs="*", default=["*"], help="names, patterns such as 'halo*', or trace folders")
    parser.add_argument("--cache", type=Path, help="keep the generated traces in this folder")
    parser.add_argument("--seed", type=int, default=0, help="another draw of the same cases")
    args = parser.parse_args()

    def anchors(cache):
        for wanted in args.cases:
            names = [name for name in CASES if fnmatch(name, wanted)]
            for name in names:
                yield name, cached(replace(CASES[name], seed=CASES[name].seed + 1000 * args.seed), cache)
            if not names and not Path(wanted, TRUTH).exists():
                parser.error(f"{wanted} is neither a case nor a folder with a {TRUTH}")
            if not names:
                yield Path(wanted).name, Path(wanted, ANCHOR)

    with tempfile.TemporaryDirectory() as folder:
        print_accuracy(anchors(args.cache or folder))


if __name__ == "__main__":
    main()
