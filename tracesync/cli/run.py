"""tracesync run: run an MPI job and record its clocks."""

import argparse

from tracesync.errors import TracesyncError
from tracesync.record.settings import DEFAULT_RECORD, checked_settings, record_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-o RECORD] [--algorithm NAMES] [--probe SECONDS] [--probe-interface NAME] -- COMMAND..."
    parser.epilog = (
        "Wrap the launcher (tracesync run -- mpirun -n 64 ./app) or each rank (srun tracesync run -- ./app)."
    )
    parser.add_argument(
        "-o", "--output", metavar="RECORD", help=f"a folder that all hosts share (default: ./{DEFAULT_RECORD})"
    )
    parser.add_argument(
        "--algorithm",
        metavar="NAMES",
        action="append",
        help="what a round runs: tree, median, linear, or several with commas between (default: tree,median)",
    )
    parser.add_argument("--probe", metavar="SECONDS", type=float, help="also probe the clocks this often, over UDP")
    parser.add_argument("--probe-interface", metavar="NAME", help="the network interface for probes, such as ib0")
    parser.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="the launcher, or the program")


def execute(args: argparse.Namespace) -> int:
    from tracesync.record.job import run_job

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise TracesyncError("no command to run; write it last, as in `tracesync run -- mpirun -n 4 ./app`")
    if args.probe_interface and args.probe is None:
        raise TracesyncError("--probe-interface does nothing by itself; add --probe SECONDS")
    algorithm = ",".join(args.algorithm) if args.algorithm else None
    settings = checked_settings(algorithm, None, args.probe, args.probe_interface)
    return run_job(command, record_folder(args.output), settings)
