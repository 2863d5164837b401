"""Runs a command on the root of a team: this process alone, or all the tasks that a launcher started."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tracesync.work.launch import launched_as, start_mpi

if TYPE_CHECKING:
    from tracesync.work.team import Team


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="an OTF2 anchor, the folder that holds one, or an ovni folder")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.add_argument("--jobs", type=int, metavar="N", help="threads to use (default: the cores that are allowed)")


def run_on_team(args: argparse.Namespace, command: "Callable[[Team], int]") -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here uses it, and its threads spin at start
    from tracesync.work.team import Team

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that a partial output is removed
    if launched_as()[0] == 1:
        return command(Team(args.jobs, show_progress=True))

    from tracesync.work.ranks import Ranks

    arguments = {name: value for name, value in vars(args).items() if name != "execute"}
    ranks = Ranks(start_mpi((arguments, Path.cwd())))
    team = Team(args.jobs, ranks, show_progress=True)
    if ranks.rank:
        team.serve()
        return 0  # the launcher passes on the root's status
    try:
        return command(team)
    finally:
        ranks.dismiss()
