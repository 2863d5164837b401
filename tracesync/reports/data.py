"""A report for other programs: CSV and JSON, one row a rank."""

import csv
import io
from dataclasses import asdict, fields

from tracesync.reports import words
from tracesync.reports.report import Rank, Report
from tracesync.reports.summary import method_json

COLUMNS = tuple(field.name for field in fields(Rank))


def report_json(report: Report) -> dict[str, object]:
    return {
        "verdict": str(report.verdict),
        "grade": report.verdict.grade,
        "kind": report.kind,
        **method_json(report.analysis),
        "findings": [{**asdict(finding), "hosts": list(finding.hosts)} for finding in report.findings],
        "ranks": [vars(row).copy() for row in report.ranks],
    }


def report_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_inert(v) if isinstance(v, str) else v for v in vars(row).values()] for row in report.ranks)
    return text.getvalue()


def _inert(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    name = words.printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
