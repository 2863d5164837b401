"""A report as one HTML page that needs no network."""

from tracesync.reports import words
from tracesync.reports.hosts import noun_for, saw_traffic
from tracesync.reports.plots import plots_of
from tracesync.reports.report import Report
from tracesync.reports.summary import changes, first_notes, method
from tracesync.reports.templating import asset, page_of, plotting_scripts
from tracesync.reports.violations import host_pairs

_PAIRS_LISTED = 10  # as tall as the map beside them


def report_html(report: Report) -> str:
    analysis = report.analysis
    pairs = host_pairs(analysis.before, analysis.members, analysis.ticks_per_second) if analysis.before else []
    number_of = {(host.name, host.clock): number for number, host in enumerate(report.hosts)}
    return page_of(
        "tracesync.reports",
        "report.html",
        report=report,
        noun=noun_for(report.hosts),
        tiles=_tiles(report),
        facts=[("Used", method(analysis)), *changes(analysis), *(("Note", note) for note in first_notes(report.notes))],
        rows=[(row, number_of[row.host, row.clock]) for row in report.ranks],
        compared=any(row.disagreement_ns is not None for row in report.ranks),
        pairs=pairs[:_PAIRS_LISTED],
        plots=plots_of(report, pairs),
        scripts=[asset("table.js"), *plotting_scripts(), asset("plots.js")],
    )


def _tiles(report: Report) -> list[tuple[str, str, str]]:
    """The headline figures, each as a title, a value and a remark."""
    analysis, hosts = report.analysis, report.hosts
    tiles = [
        (
            "Ranks" if report.row_noun == "rank" else "Processes",
            f"{len(report.ranks):,}",
            f"on {words.count(len(hosts), noun_for(hosts))}",
        )
    ]
    if worst := max((host for host in hosts if host.error_ns), key=lambda host: host.error_ns or 0, default=None):
        tiles.append(("Largest error", words.duration(worst.error_ns), f"99% bound, on {worst.label}"))
    if worst := max(
        (host for host in hosts if host.drift_ppm), key=lambda host: abs(host.drift_ppm or 0), default=None
    ):
        tiles.append(("Largest drift", words.drift(worst.drift_ppm), f"on {worst.label}"))
    before, after = analysis.before, analysis.after
    if before and after and saw_traffic(analysis):
        if report.kind == "fixed":
            tiles.append(("Violations", f"{after.violations:,}", f"{before.violations:,} before the fix"))
        else:
            tiles.append(("Violations", f"{before.violations:,}", f"{after.violations:,} after a fix"))
    return tiles
