"""tracesync sync: measure the clocks of the job's hosts, and write an offset table."""

import argparse
import os
import sys

from tracesync.errors import TracesyncError
from tracesync.record.settings import ALGORITHMS, checked_settings
from tracesync.work.launch import launched_as, start_mpi

MPISYNC_FILE = "mpisync.txt"
MOST_MEASUREMENTS = 100_000  # nearly six days at the default wait
MOST_WAIT_SECONDS = 86_400


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help=f"the table (clock-offsets.txt in $OVNI_TRACEDIR or in ovni/; {MPISYNC_FILE} in mpisync's format)",
    )
    parser.add_argument("-n", dest="barriers", metavar="N", type=int, default=100, help="barriers in a round (100)")
    parser.add_argument(
        "-d", dest="measurements", metavar="N", type=int, default=1, help="measurements; several make a drift table (1)"
    )
    parser.add_argument(
        "-w", dest="wait_seconds", metavar="SECONDS", type=float, default=5, help="the wait between measurements (5)"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="print the readings after each barrier")
    parser.add_argument("--algorithm", choices=ALGORITHMS, default="tree", help="what gives the offsets (tree)")
    parser.add_argument("--format", choices=("ovni", "mpisync"), default="ovni", help="whose table to write (ovni)")


def execute(args: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would spin beside the first round
    from pathlib import Path

    from tracesync.record.sync import Plan, sync
    from tracesync.record.tables import OVNI_TABLE_NAME, Format

    try:
        _check(args)
    except TracesyncError:
        if launched_as()[1]:
            return 0  # Rank 0 says it, and the launcher passes on its status.
        raise
    start_mpi({name: value for name, value in vars(args).items() if name != "execute"})
    kind = Format.OVNI_DRIFT if args.measurements > 1 else Format(args.format)
    ovni_file = Path(os.environ.get("OVNI_TRACEDIR") or "ovni") / OVNI_TABLE_NAME
    file = Path(args.output or (MPISYNC_FILE if kind is Format.MPISYNC else ovni_file))
    table = sync(Plan(file, kind, args.algorithm, args.barriers, args.measurements, args.wait_seconds, args.verbose))
    if table is None:
        return 0
    if file.name == OVNI_TABLE_NAME and kind is not Format.OVNI:
        _warn(f"ovniemu cannot read this format, and looks for a table named {OVNI_TABLE_NAME}; rename {file}")
    if kind is Format.OVNI and any("." in host for host in table.hosts):
        _warn("ovniemu knows a host by its name up to the first dot, so it cannot tell some of these hosts apart")
    if len(table.hosts) == 1:
        _warn("all ranks ran on one host; start at least one on each, as in `mpirun -n N tracesync sync`")
    return 0


def _check(args: argparse.Namespace) -> None:
    checked_settings(args.algorithm, args.barriers, None, None)
    if not 1 <= args.measurements <= MOST_MEASUREMENTS:
        raise TracesyncError(f"-d must be from 1 to {MOST_MEASUREMENTS:,}, not {args.measurements}")
    if not 0 <= args.wait_seconds <= MOST_WAIT_SECONDS:
        raise TracesyncError(f"-w must be from 0 to {MOST_WAIT_SECONDS:,} seconds, not {args.wait_seconds:g}")
    if args.measurements > 1 and args.format == "mpisync":
        raise TracesyncError("mpisync's format holds one measurement; drop -d, or --format for a drift table")


def _warn(message: str) -> None:
    print(f"tracesync: warning: {message}", file=sys.stderr)
