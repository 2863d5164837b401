"""What a user should know about these clocks, each with its remedy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tracesync.clocks.pooling import SIGMAS_PER_MAD
from tracesync.record.measurement import TABLE
from tracesync.reports import words
from tracesync.reports.courses import measured_clock
from tracesync.reports.hosts import Host, saw_traffic, to_ns, was_probed
from tracesync.reports.violations import unmatched_in_words
from tracesync.results.analysis import Analysis

ODD_DRIFT_PPM = 15.0  # boards of one kind run within some 10 ppm of each other
ODD_DRIFT_SIGMAS = 5.0  # chance puts none of 100,000 hosts that far out
WILD_DRIFT_PPM = 100.0  # the loosest tolerance at which crystals are sold
DISAGREEMENT_NS = 25_000  # ranks leave a healthy barrier some µs apart, and the median algorithm is off by that
CURVE_NS = 5_000  # a few message latencies; less reorders next to nothing


@dataclass(frozen=True)
class Finding:
    kind: str
    headline: str
    detail: str
    remedy: str
    hosts: tuple[str, ...] = ()
    """The labels of the hosts concerned, the worst first."""

    @property
    def grave(self) -> bool:
        """It belongs in the verdict. The others only qualify the result."""
        return self.kind in ("no_evidence", "step", "drift", "no_end", "one_round")


def findings_of(analysis: Analysis, hosts: Sequence[Host]) -> tuple[Finding, ...]:
    """The gravest first."""
    rules = (_no_evidence, _cycles, _steps, _odd_drift, _no_end, _disagreement, _set_aside, _curved, _unmatched)
    return tuple(finding for rule in rules for finding in rule(analysis, hosts))


def _labels(hosts: Sequence[Host]) -> tuple[str, ...]:
    return tuple(host.label for host in hosts)


def _named(hosts: Sequence[Host]) -> str:
    return words.listed(_labels(hosts))


def _worst_first(hosts: Sequence[Host], excess: Callable[[Host], float]) -> list[Host]:
    return sorted((host for host in hosts if excess(host) > 0), key=excess, reverse=True)


def _no_evidence(analysis: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    if lost := [host for host in hosts if analysis.clocks[host.clock] is None]:
        yield Finding(
            "no_evidence",
            f"There is no evidence for {_named(lost)}.",
            "No round, offset or message relates such a clock to the global one, so `tracesync fix` refuses.",
            "Run the job under `tracesync run`, with a record folder that all hosts can write. "
            "For a trace, name an existing record with --record, or an offset table with --offsets.",
            _labels(lost),
        )


def _cycles(analysis: Analysis, _: Sequence[Host]) -> Iterator[Finding]:
    if analysis.repair.cycles:
        yield Finding(
            "cycles",
            f"{words.count(analysis.repair.cycles, 'ordering')} cannot be restored.",
            "Obeying them would put an event before itself, so some sends and receives do not belong together.",
            "Run `tracesync check` on the fixed trace to see which ranks, and see whether the tracer lost events.",
        )


def _steps(analysis: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    measurement = analysis.measurement
    if measurement is None or not len(measurement.steps):
        return
    steps = measurement.steps[np.argsort(-np.abs(measurement.steps["size_ns"]), kind="stable")].tolist()
    labels = {measured_clock(measurement, host): host.label for host in hosts}
    stepped = tuple(dict.fromkeys(labels.get(clock, measurement.hosts[clock]) for clock, _, _ in steps))
    _, elapsed_ns, size_ns = steps[0]
    which = "It" if len(steps) == 1 else f"The largest of {len(steps):,} steps, on {stepped[0]},"
    yield Finding(
        "step",
        f"The wall clock of {words.listed(stepped)} was stepped.",
        f"{which} went {'back' if size_ns < 0 else 'forward'} by {words.duration(abs(size_ns))}, "
        f"{words.duration(elapsed_ns)} into the run. A trace in a monotonic clock is unaffected.",
        "Let the tracer use a monotonic clock, or have NTP slew the clock instead of stepping it.",
        stepped,
    )


def _odd_drift(_: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    drifts = {host.label: host.drift_ppm for host in hosts if host.drift_ppm is not None and host.span_ns}
    if len(drifts) < 2:
        return
    # Against the median, because the odd one may be rank 0's host. Of two, nothing says which is right.
    values = np.array(list(drifts.values()))
    usual = float(np.median(values)) if len(drifts) > 2 else 0.0
    sigma = SIGMAS_PER_MAD * float(np.median(np.abs(values - usual)))
    limit = min(max(ODD_DRIFT_PPM, ODD_DRIFT_SIGMAS * sigma), WILD_DRIFT_PPM)

    def excess(host: Host) -> float:
        if host.label not in drifts or host.error_ns is None:
            return 0
        return abs(drifts[host.label] - usual) - limit - 2e6 * host.error_ns / host.span_ns

    if not (odd := _worst_first(hosts, excess)):
        return
    worst, apart = odd[0], drifts[odd[0].label] - usual
    than = "the rest" if len(drifts) > 2 and limit < WILD_DRIFT_PPM else "a healthy clock"
    if len(odd) > 1:
        headline = f"{_named(odd)} drift far more than {than}."
    elif abs(drifts[worst.label]) > abs(apart) / 2:
        headline = f"{worst.label} drifts {drifts[worst.label]:,.0f} ppm, far more than {than}."
    else:
        headline = f"{worst.label} drifts {apart:,.0f} ppm against the rest."
    yield Finding(
        "drift",
        headline,
        f"Over the run, {worst.label} {'gains' if apart > 0 else 'loses'} "
        f"{words.duration(abs(apart) * worst.span_ns / 1e6)} on {'a typical host' if len(drifts) > 2 else 'rank 0'}. "
        "The timeline allows for it.",
        "Have the host's NTP service and clock source checked, and trust no unfixed times from it.",
        _labels(odd),
    )


def _no_end(analysis: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    measurement = analysis.measurement
    if measurement is None or measurement.has_end or len(hosts) < 2:
        return
    if TABLE in measurement.offsets:
        yield Finding(
            "one_round",
            "The table measures each clock only once.",
            "That shows no drift, and a clock 10 ppm off loses 36 ms an hour.",
            "Run the job under `tracesync run`, which measures at its start and its end.",
        )
    else:
        yield Finding(
            "no_end",
            "The end round is missing.",
            "The job was killed or aborted, or still runs. After the last measurement, only messages show the drift.",
            "Let the job reach MPI_Finalize, or record with `tracesync run --probe SECONDS`, which survives a kill.",
        )


def _disagreement(_: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    if apart := _worst_first(hosts, lambda host: (host.disagreement_ns or 0) - DISAGREEMENT_NS):
        yield Finding(
            "disagreement",
            f"The tree and median algorithms disagree about {_named(apart)}.",
            f"They differ by up to {words.duration(apart[0].disagreement_ns)}. Ranks that leave a barrier late "
            "mislead the median; a path that is slower one way misleads the tree.",
            "Prefer the tree, the default. Look for oversubscribed cores or a busy network at the start and the end.",
            _labels(apart),
        )


def _set_aside(analysis: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    aside = {clock: model.set_aside for clock, model in enumerate(analysis.clocks) if model and len(model.set_aside)}
    if aside:
        wild_ticks = {
            clock: np.abs(model.clock_map(at.local_ticks) - analysis.shift_ticks - at.local_ticks - at.offset_ticks)
            for clock, at in aside.items()
            if (model := analysis.clocks[clock])
        }
        wild = _worst_first(hosts, lambda host: 1 + wild_ticks[host.clock].max() if host.clock in aside else 0)
        number, worst_ticks = sum(map(len, aside.values())), max(ticks.max() for ticks in wild_ticks.values())
        yield Finding(
            "offsets_set_aside",
            f"{words.count(number, 'measured offset')} of {_named(wild)} {_was(number)} set aside.",
            f"The other evidence contradicts {'it by' if number == 1 else 'them by up to'} "
            f"{words.duration(to_ns(worst_ticks, analysis.ticks_per_second))}.",
            "A measurement is disturbed now and then. If it recurs, record with `tracesync run`, and spare a core.",
            _labels(wild),
        )
    if number := analysis.contradictions:
        what = "1 message or collective" if number == 1 else f"{number:,} messages or collectives"
        yield Finding(
            "messages_set_aside",
            f"{what} {_was(number)} set aside.",
            "No plausible course of the clocks agrees with such evidence, so the fit ignored it.",
            "If there are many, see whether the tracer lost events, or several threads sent on one tag.",
        )


def _was(number: int) -> str:
    return "was" if number == 1 else "were"


def _curved(analysis: Analysis, hosts: Sequence[Host]) -> Iterator[Finding]:
    if was_probed(analysis):
        return
    remedy = "Record with `tracesync run --probe SECONDS`, which measures all through the job."

    def seen(host: Host) -> float:
        model = analysis.clocks[host.clock]
        # With two rounds and no messages, a bend comes from the host's own log, which follows it exactly.
        if model is None or not (saw_traffic(analysis) or len(model.used) > 2):
            return 0
        return (host.bend_ns or 0) - CURVE_NS

    def unseen(host: Host) -> float:
        model = analysis.clocks[host.clock]
        if model is None or len(model.used) < 2 or model.error_ticks.max() < 4 * model.error_ticks.min():
            return 0
        return (host.error_ns or 0) - 4 * CURVE_NS

    if bent := _worst_first(hosts, seen):
        by = "messages" if saw_traffic(analysis) else "rounds"
        yield Finding(
            "curved",
            f"The drift of {_named(bent)} is too curved for a start and an end round alone.",
            f"A straight line would be up to {words.duration(bent[0].bend_ns)} wrong. "
            f"The timeline follows the curve where {by} show it.",
            remedy,
            _labels(bent),
        )
    elif vague := _worst_first(hosts, unseen):
        yield Finding(
            "thin",
            f"The evidence for {_named(vague)} is too thin to follow curved drift.",
            f"Away from the measurements, the error grows to {words.duration(vague[0].error_ns)}.",
            remedy,
            _labels(vague),
        )


def _unmatched(analysis: Analysis, _: Sequence[Host]) -> Iterator[Finding]:
    if analysis.before and (unmatched := unmatched_in_words(analysis.before)):
        yield Finding(
            "unmatched",
            "Some communication could not be matched.",
            f"Neither checked nor used: {unmatched}.",
            "See whether the tracer filtered MPI calls or ranks, or stopped recording early.",
        )
