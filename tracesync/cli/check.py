"""tracesync check"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tracesync.cli import teamwork

if TYPE_CHECKING:
    from tracesync.work.team import Team


def configure(parser: argparse.ArgumentParser) -> None:
    teamwork.add_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    return teamwork.run_on_team(args, partial(_check, args))


def _check(args: argparse.Namespace, team: "Team") -> int:
    from tracesync.check import check_with
    from tracesync.reports.violations import print_violations, violations_json

    checked = check_with(team, Path(args.trace))
    if args.json:
        print(json.dumps(violations_json(checked), indent=2))
    else:
        print_violations(checked)
    return 1 if checked.violations else 0
