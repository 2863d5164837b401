"""Violations, counted in all and by pair of hosts. This is what `check` prints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tracesync.causality.census import Census
from tracesync.reports import words
from tracesync.reports.hosts import to_ns
from tracesync.reports.screen import Column, Screen
from tracesync.results.analysis import Checked, Member

_PAIRS_SHOWN = 15  # with the lines around it, the table fits a terminal of 24 lines


@dataclass(frozen=True)
class Pair:
    """The violations from one host to another. A process whose host is unnamed stands for itself."""

    source: str
    target: str
    reversed: int
    broken: int
    worst_ns: int
    worst_source: str
    """The two processes of the worst violation."""
    worst_target: str


def host_pairs(census: Census, members: Sequence[Member], ticks_per_second: int) -> list[Pair]:
    """The worst first."""
    if not len(census.pairs):
        return []
    places = [member.place for member in members]
    processes = [member.label for member in members]
    numbers = {place: number for number, place in enumerate(places)}
    place_of_member = np.array([numbers[place] for place in places])
    rows = census.pairs[np.argsort(-census.pairs["worst_ticks"], kind="stable")]
    keys = place_of_member[rows["source"]] * len(places) + place_of_member[rows["target"]]
    _, worst, pair_of_row = np.unique(keys, return_index=True, return_inverse=True)
    merged = rows[worst]
    for kind in ("reversed", "broken"):
        merged[kind] = np.bincount(pair_of_row, rows[kind])
    return [
        Pair(places[a], places[b], reversed_, broken, to_ns(ticks, ticks_per_second), processes[a], processes[b])
        for a, b, reversed_, broken, ticks in merged[np.argsort(worst)].tolist()
    ]


def worst_ns(census: Census, ticks_per_second: int) -> int:
    return to_ns(census.pairs["worst_ticks"].max(initial=0), ticks_per_second)


def traffic(census: Census) -> str:
    """`12 messages and 3 collectives`."""
    kinds = ((census.messages, "message"), (census.collectives, "collective"))
    return words.listed([words.count(number, noun) for number, noun in kinds if number])


def violations_in_words(census: Census) -> str:
    """For a census with violations."""
    parts = []
    if census.reversed:
        verb = "arrives before it was sent" if census.reversed == 1 else "arrive before they were sent"
        parts.append(f"{census.reversed:,} of {words.count(census.messages, 'message')} {verb}")
    if census.broken:
        verb = "ends" if census.broken == 1 else "end"
        parts.append(
            f"{census.broken:,} of {words.count(census.collectives, 'collective')} {verb} on one rank "
            "before a rank it needs has entered"
        )
    return ", and ".join(parts)


def unmatched_in_words(census: Census) -> str:
    """Empty if everything was matched."""
    parts = []
    if census.unmatched:
        parts.append(f"{words.count(census.unmatched, 'message event')} on channels whose sends and receives differ")
    if census.unmatched_collectives:
        parts.append(f"{words.count(census.unmatched_collectives, 'collective call')} on which the ranks disagree")
    return ", and ".join(parts)


def counts_json(census: Census, ticks_per_second: int) -> dict[str, object]:
    return {
        "messages": int(census.messages),
        "reversed": int(census.reversed),
        "collectives": int(census.collectives),
        "broken": int(census.broken),
        "unmatched": int(census.unmatched),
        "unmatched_collectives": int(census.unmatched_collectives),
        "worst_ns": worst_ns(census, ticks_per_second),
    }


def violations_json(checked: Checked) -> dict[str, object]:
    pairs = host_pairs(checked, checked.members, checked.ticks_per_second)
    counts = counts_json(checked, checked.ticks_per_second)
    return {"source": checked.source, **counts, "pairs": [vars(pair) for pair in pairs]}


def print_violations(checked: Checked) -> None:
    screen = Screen()
    if checked.violations:
        screen.say(f"Order is broken: {violations_in_words(checked)}.", "bold red")
        screen.gap()
        _list_pairs(screen, host_pairs(checked, checked.members, checked.ticks_per_second))
        screen.gap()
    elif traffic(checked):
        screen.say(f"Order is consistent: no violation in {traffic(checked)}.", "bold green")
    elif unmatched_in_words(checked):
        screen.say("Order cannot be checked: the trace has no matched message or collective.", "bold yellow")
    else:
        screen.say("Order cannot be checked: no event of the trace names a peer.", "bold yellow")
        screen.say("The ovni format names no peers. An OTF2 trace does, if its tracer recorded MPI calls.")
    if unmatched := unmatched_in_words(checked):
        screen.say(f"Not checked: {unmatched}.", "yellow")
    if checked.violations:
        screen.say("`tracesync fix` writes a copy of the trace without them.")
    screen.show()


def _list_pairs(screen: Screen, pairs: Sequence[Pair]) -> None:
    shown = pairs[:_PAIRS_SHOWN]
    screen.table(
        [
            Column("from", [pair.source for pair in shown], left=True),
            Column("to", [pair.target for pair in shown], left=True),
            Column("messages", [f"{pair.reversed:,}" for pair in shown]),
            Column("collectives", [f"{pair.broken:,}" for pair in shown]),
            Column("worst", [words.duration(pair.worst_ns) for pair in shown]),
            Column("worst case", [f"{p.worst_source} to {p.worst_target}" for p in shown], left=True, spare=1),
        ]
    )
    if len(pairs) > len(shown):
        screen.say(f"The worst {len(shown)} of {len(pairs):,} pairs. --json lists all.", "dim")
