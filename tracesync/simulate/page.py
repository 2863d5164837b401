"""The outcomes of a simulation against the number of hosts, as one HTML page that needs no network."""

from collections.abc import Sequence
from dataclasses import asdict

from tracesync.reports.templating import asset, page_of, plotting_scripts
from tracesync.simulate.scenario import ALGORITHMS, OPTIONS, Scenario
from tracesync.simulate.simulation import Outcome
from tracesync.simulate.views import columns, headline, notes


def outcomes_html(scenario: Scenario, outcomes: Sequence[Outcome]) -> str:
    settings = {option.flag: getattr(scenario, name) for name, option in OPTIONS.items() if name != "hosts"}
    return page_of(
        "tracesync.simulate",
        "simulation.html",
        headline=headline(scenario, outcomes),
        columns=columns(outcomes),
        notes=notes(scenario, outcomes),
        settings=[f"{flag} {value}".removesuffix(".0") for flag, value in settings.items() if value is not None],
        numbers={"algorithms": ALGORITHMS, "outcomes": [asdict(outcome) for outcome in outcomes]},
        scripts=[*plotting_scripts(), asset("simulation.js", "tracesync.simulate")],
    )
