"""tracesync simulate"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tracesync.errors import TracesyncError
from tracesync.simulate.scenario import ALGORITHMS, OPTIONS, Scenario

_GROUPS = {
    "hosts": "the job",
    "network": "the network",
    "traffic": "background traffic",
    "barrier": "barriers",
    "offset_s": "clocks",
    "probe_s": "probing",
}
"""Each by its first option."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--algorithm", metavar="NAMES", type=_algorithms, default=ALGORITHMS, help=f"default: {','.join(ALGORITHMS)}"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.add_argument("--html", "--plot", metavar="FILE", help="also write a page of plots against the hosts")
    parser.add_argument("-o", dest="record", metavar="RECORD", help="also save the largest job's record")
    for name, option in OPTIONS.items():
        if name in _GROUPS:
            group = parser.add_argument_group(_GROUPS[name])
        default = getattr(Scenario, name)
        group.add_argument(
            option.flag,
            dest=name,
            metavar=option.unit or None,
            type=str if option.choices else int if option.whole else float,
            choices=option.choices or None,
            nargs="+" if name == "hosts" else None,
            help=option.help if default is None else f"{option.help} (default: {str(default).removesuffix('.0')})",
        )


def execute(args: argparse.Namespace) -> int:
    scenarios = _scenarios(args)

    import json
    from pathlib import Path

    from tracesync.reports.targets import check_targets
    from tracesync.saving import save
    from tracesync.simulate.machine import network_of
    from tracesync.simulate.simulation import check_record_folder, simulate
    from tracesync.simulate.views import outcomes_json, print_outcomes

    largest, folder = scenarios[-1], Path(args.record) if args.record else None
    network_of(largest)  # refuse now what would fail after the smaller jobs
    check_targets([Path(args.html)] if args.html else [], [])
    if folder:
        check_record_folder(folder)
        if args.html and Path(args.html).resolve() == folder.resolve():
            raise TracesyncError(f"{folder}: named for both the record and the page; give each its own name")

    outcomes = []
    for scenario in scenarios:
        with _progress(scenario.hosts) as begin:
            outcomes += simulate(scenario, args.algorithm, folder if scenario is largest else None, begin)
    if args.html:
        from tracesync.simulate.page import outcomes_html

        save({Path(args.html): outcomes_html(largest, outcomes)})
    if args.json:
        print(json.dumps(outcomes_json(largest, outcomes), indent=2))
    else:
        print_outcomes(largest, outcomes, [name for name in (args.record, args.html) if name])
    return 0


def _algorithms(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(ALGORITHMS):
        raise argparse.ArgumentTypeError(f"{text!r}: choose from {', '.join(ALGORITHMS)}, with commas between several")
    return [name for name in ALGORITHMS if name in names]


def _scenarios(args: argparse.Namespace) -> list[Scenario]:
    """One for each number of hosts, rising. A plot needs several, so one number brings the powers of 4 below it."""
    given = {name: value for name in OPTIONS if (value := getattr(args, name)) is not None}
    if "load" in given and given.setdefault("traffic", "uniform") == "none" and given["load"]:
        raise TracesyncError("--load needs traffic; drop it, or choose another --traffic")
    sizes = set(given.pop("hosts", [Scenario.hosts]))
    largest = Scenario(hosts=max(sizes), **given)
    if args.html and len(sizes) == 1:
        sizes |= {4**power for power in range(1, largest.hosts.bit_length()) if 4**power < largest.hosts}
    return [replace(largest, hosts=hosts) for hosts in sorted(sizes)]


@contextmanager
def _progress(hosts: int) -> Iterator[Callable[[str], object]]:
    if not sys.stderr.isatty():
        yield lambda algorithm: None
        return
    from rich.console import Console

    with Console(stderr=True).status(f"Simulating {hosts:,} hosts") as status:
        yield lambda algorithm: status.update(f"Simulating {hosts:,} hosts: {algorithm}")
