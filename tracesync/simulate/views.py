"""The outcomes of a simulation as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from tracesync.reports import words
from tracesync.reports.screen import Column, Screen
from tracesync.simulate.scenario import Scenario
from tracesync.simulate.simulation import Outcome


def outcomes_json(scenario: Scenario, outcomes: Sequence[Outcome]) -> dict[str, object]:
    settings = {name: value for name, value in asdict(scenario).items() if name != "hosts"}
    return {"simulated": True, "scenario": settings, "results": [asdict(outcome) for outcome in outcomes]}


def print_outcomes(scenario: Scenario, outcomes: Sequence[Outcome], written: Sequence[str] = ()) -> None:
    screen = Screen()
    screen.say(headline(scenario, outcomes), "bold")
    screen.gap()
    screen.table(columns(outcomes))
    screen.gap()
    for note in notes(scenario, outcomes):
        screen.say(note, "dim")
    for name in written:
        screen.say(name, "bold", label="Wrote: ")
    screen.show()


def headline(scenario: Scenario, outcomes: Sequence[Outcome]) -> str:
    where = (
        f"a {scenario.network}" if _several_sizes(outcomes) else f"{scenario.hosts:,} hosts of a {outcomes[0].network}"
    )
    traffic = f"under {scenario.traffic} traffic at load {scenario.load:g}" if scenario.traffic != "none" else "idle"
    return f"Simulated: a job of {words.duration(scenario.length_s * 1e9)} on {where}, {traffic}."


def columns(outcomes: Sequence[Outcome]) -> list[Column]:
    """For one size they fit into 80 columns."""
    table = [Column("Hosts", [f"{outcome.hosts:,}" for outcome in outcomes])] if _several_sizes(outcomes) else []
    table += [
        Column("Method", [outcome.algorithm for outcome in outcomes], left=True),
        Column("Round", [words.duration(outcome.round_ns) for outcome in outcomes]),
    ]
    for title, errors in (("At round", [o.at_round for o in outcomes]), ("Mid-job", [o.mid_job for o in outcomes])):
        table += [
            Column(f"{title} p50", [words.duration(error.p50_ns) for error in errors]),
            Column("p99", [words.duration(error.p99_ns) for error in errors]),
            Column("worst", [words.duration(error.worst_ns) for error in errors], spare=1),
        ]
    return table


def notes(scenario: Scenario, outcomes: Sequence[Outcome]) -> list[str]:
    lines = ["Errors are against the true time, before the messages of a trace improve on them."]
    last = {outcome.algorithm: outcome for outcome in outcomes}
    if "median" in last and scenario.barrier == "collective":
        lines.append(
            "median: on a fan-in and fan-out collective. For the barrier of `tracesync run`, "
            "add --barrier dissemination."
        )
    if (probe := last.get("probe")) and probe.probed_s:
        line = f"probe: the tree's rounds, and probes every {words.duration(scenario.probe_s * 1e9)}."
        if probe.probed_s < scenario.length_s:
            line += f" On {probe.hosts:,} hosts only the middle {words.duration(probe.probed_s * 1e9)} were played."
        if probe.scored_hosts < probe.hosts - 1:
            line += f" The errors are those of {probe.scored_hosts:,} hosts picked at random."
        lines.append(line)
    return lines


def _several_sizes(outcomes: Sequence[Outcome]) -> bool:
    return outcomes[0].hosts != outcomes[-1].hosts
