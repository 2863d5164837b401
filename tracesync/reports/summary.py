"""The few lines that end a fix: what it used, how far it moved each host, and where the result is."""

from collections.abc import Sequence

from tracesync.reports import words
from tracesync.reports.hosts import Host, figure_columns, figures_json, hosts_of, name_columns, noun_for, to_ns
from tracesync.reports.screen import Screen
from tracesync.reports.violations import counts_json, traffic, unmatched_in_words, worst_ns
from tracesync.results.analysis import Analysis

_HOSTS_SHOWN = 16  # with the lines around it, the table about fits a terminal of 24 lines
_NOTES_SHOWN = 8  # those on the evidence come first and are fewer, but salvage may add one for every stream


def print_summary(analysis: Analysis) -> None:
    screen = Screen()
    describe_method(screen, analysis)
    screen.gap()
    _list_hosts(screen, hosts_of(analysis))
    screen.gap()
    describe_changes(screen, analysis)
    if analysis.before and (unmatched := unmatched_in_words(analysis.before)):
        screen.say(f"{unmatched}.", "yellow", label="Not checked: ")
    describe_notes(screen, first_notes(analysis.notes))
    if analysis.output is not None:
        screen.say(str(analysis.output), "bold", label="Wrote: ")
    screen.show()


def summary_json(analysis: Analysis) -> dict[str, object]:
    hosts = [{"host": host.name, "ranks": host.ranks, **figures_json(host)} for host in hosts_of(analysis)]
    return {**method_json(analysis), "hosts": hosts}


def method_json(analysis: Analysis) -> dict[str, object]:
    rate, repair = analysis.ticks_per_second, analysis.repair
    return {
        "source": analysis.source,
        "output": None if analysis.output is None else str(analysis.output),
        "model": analysis.model,
        "used": list(analysis.sources),
        "notes": list(analysis.notes),
        "shift_ns": to_ns(analysis.shift_ticks, rate),
        "before": analysis.before and counts_json(analysis.before, rate),
        "after": analysis.after and counts_json(analysis.after, rate),
        "repair": {
            "events": int(repair.pushes),
            "largest_ns": to_ns(repair.largest_ticks, rate),
            "cycles": int(repair.cycles),
        },
        "contradictions": int(analysis.contradictions),
    }


def method(analysis: Analysis) -> str:
    model = "" if analysis.model == "auto" else f", with --model {analysis.model}"
    nothing = "no measurement, as a single clock needs none" if len(analysis.clocks) == 1 else "no measurement"
    return f"{'; '.join(analysis.sources) or nothing}{model}."


def changes(analysis: Analysis) -> list[tuple[str, str]]:
    """What the fix does besides applying the offsets, as a label and a sentence each."""
    before, after, rate = analysis.before, analysis.after, analysis.ticks_per_second
    done, lines = analysis.output is not None, []
    if before and traffic(before):
        text = "none"
        if before.violations or (after and after.violations):
            text = f"{before.violations:,} {'before' if done else 'now'}"
            if before.violations:
                text += f" (the worst by {words.duration(worst_ns(before, rate))})"
            text += f", {after.violations:,} after{'' if done else ' a fix'}," if after else ","
        lines.append(("Violations", f"{text} in {traffic(before)}."))
    if analysis.repair.pushes:
        largest = words.duration(to_ns(analysis.repair.largest_ticks, rate))
        events = words.count(analysis.repair.pushes, "event")
        lines.append(
            ("Repair", f"{events} {'moved' if done else 'would move'} later to keep order, by at most {largest}.")
        )
    if analysis.repair.cycles:
        left = words.count(analysis.repair.cycles, "violation")
        lines.append(("Cycles", f"{left} cannot be repaired, since an event would have to precede itself."))
    if analysis.shift_ticks:
        shift = words.offset(to_ns(analysis.shift_ticks, rate))
        lines.append(("Shift", f"{shift} on all times, so that none is negative."))
    return lines


def first_notes(notes: Sequence[str]) -> list[str]:
    """As many as a person reads, and then where to find the others."""
    if len(notes) <= _NOTES_SHOWN + 1:
        return list(notes)
    rest = f"There are {len(notes) - _NOTES_SHOWN:,} more notes. `tracesync report --all` lists them."
    return [*notes[:_NOTES_SHOWN], rest]


def describe_method(screen: Screen, analysis: Analysis) -> None:
    screen.say(method(analysis), label="Used: ")


def describe_changes(screen: Screen, analysis: Analysis) -> None:
    for label, sentence in changes(analysis):
        screen.say(sentence, label=f"{label}: ")


def describe_notes(screen: Screen, notes: Sequence[str]) -> None:
    for note in notes:
        screen.say(note, "yellow", label="Note: ")


def _list_hosts(screen: Screen, hosts: Sequence[Host]) -> None:
    shown = hosts
    if len(hosts) > _HOSTS_SHOWN:
        shown = sorted(hosts, key=_moved_ns, reverse=True)[:_HOSTS_SHOWN]
    screen.table([*name_columns(shown), *figure_columns(shown)])
    if len(shown) < len(hosts):
        among = words.count(len(hosts), noun_for(hosts))
        screen.say(f"The {len(shown)} of {among} that moved most. `tracesync report --all` lists all.", "dim")


def _moved_ns(host: Host) -> int:
    return max(abs(host.offset_start_ns or 0), abs(host.offset_end_ns or 0))
