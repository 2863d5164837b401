"""Times tracesync against its baselines, and prints Markdown tables."""

import argparse
import os
import platform
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.bench import speed
from tests.bench.bench import Bench
from tests.bench.programs import BenchError

SPEED = (speed.large, speed.workers, speed.mixes, speed.many, speed.ovni, speed.peers, speed.start)
MODULES = {
    "cost": "What the wrapper costs a job.",
    "rounds": "The error of a real round.",
    "prediction": "The simulator against a real round.",
    "accuracy": "The straight line against fix, on modelled runs.",
}
SUMMARIES = {section.__name__: section.__doc__ for section in SPEED} | MODULES


def _arguments():
    listing = "sections:\n" + "\n".join(f"  {name:12}{summary}" for name, summary in SUMMARIES.items())
    parser = argparse.ArgumentParser(
        "bin/bench", description=__doc__, epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default, all")
    parser.add_argument("--quick", action="store_true", help="small inputs and one run, to see that it works")
    parser.add_argument("--runs", type=int, help="of each command; 3 by default")
    parser.add_argument("--folder", type=Path, help="where to make the traces, 10 GB at most; by default $TMPDIR")
    args = parser.parse_args()
    if unknown := [name for name in args.sections if name not in SUMMARIES]:
        parser.error(f"no section {unknown[0]}; choose from {', '.join(SUMMARIES)}")
    if args.runs is not None and args.runs < 1:
        parser.error("--runs must be 1 or more")
    if args.folder and not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    return args


def _machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    processor = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    return f"{processor}, {memory / 2**30:.0f} GiB, Python {platform.python_version()}"


def main():
    args, failures = _arguments(), 0
    with tempfile.TemporaryDirectory(prefix="tracesync-bench-", dir=args.folder) as folder:
        bench = Bench(Path(folder).resolve(), args.quick, args.runs or (1 if args.quick else 3))
        print(f"{_machine()}. Runs of each command: {bench.runs}.")
        for name in args.sections or SUMMARIES:
            try:
                if name in MODULES:
                    import_module(f"tests.bench.{name}").run(args.quick)
                else:
                    getattr(speed, name)(bench)
            except BenchError as error:
                print(f"bench: {name}: {error}", file=sys.stderr)
                failures += 1
    if bench.goals:
        bench.print_goals()
    return 2 if failures else 0


sys.exit(main())
