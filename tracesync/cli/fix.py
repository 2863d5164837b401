"""tracesync fix"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tracesync.cli import teamwork
from tracesync.record.settings import ALGORITHMS

if TYPE_CHECKING:
    from tracesync.work.team import Team


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="a new folder (default: NAME-synced)")
    parser.add_argument("--force", action="store_true", help="replace OUT, if it is an earlier output")
    parser.add_argument("--salvage", action="store_true", help="keep the whole events of streams that were cut short")
    teamwork.add_arguments(parser)
    timeline = parser.add_argument_group("the timeline")
    timeline.add_argument("--record", metavar="RECORD", help="the job's record, if it is not found by itself")
    timeline.add_argument("--offsets", metavar="FILE", help="an ovnisync or mpisync table")
    timeline.add_argument(
        "--model",
        choices=("auto", "linear", "offset"),
        default="auto",
        help="auto follows curved drift and leaves no violation (default); the others apply a line or a constant",
    )
    timeline.add_argument("--algorithm", choices=ALGORITHMS, help="which recorded rounds to use")
    timeline.add_argument(
        "--clock", metavar="NAME", help="the trace's clock: monotonic, monotonic_raw, realtime, tsc or per_process"
    )


def execute(args: argparse.Namespace) -> int:
    return teamwork.run_on_team(args, partial(_fix, args))


def _fix(args: argparse.Namespace, team: "Team") -> int:
    from tracesync.fix import fix_with
    from tracesync.reports.summary import print_summary, summary_json
    from tracesync.work.timeline import Choices

    choices = Choices.of(args.record, args.offsets, args.model, args.algorithm, args.clock)
    analysis = fix_with(team, Path(args.trace), args.output, choices, args.force, args.salvage)
    if args.json:
        print(json.dumps(summary_json(analysis), indent=2))
    else:
        print_summary(analysis)
    return 0
