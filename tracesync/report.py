"""From a record, an offset table or a trace to its report."""

import os
from dataclasses import replace
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.record.files import find_records
from tracesync.reports.data import report_csv
from tracesync.reports.report import Report
from tracesync.reports.targets import check_targets
from tracesync.reports.verdict import Kind
from tracesync.results import store
from tracesync.results.analysis import Analysis
from tracesync.results.measured import analyse_record, analyse_table
from tracesync.saving import save
from tracesync.traces.opening import is_trace

_Path = str | os.PathLike[str]


def report(
    source: _Path | Analysis,
    *,
    csv: _Path | None = None,
    html: _Path | None = None,
    record: _Path | None = None,
    offsets: _Path | None = None,
    clock: str | None = None,
) -> Report:
    """Each rank's offset, drift and error, with a verdict and findings.

    `source` is a record, an offset table, a trace, the output of `fix`, or what `fix` returned. `csv` and `html` name
    files to write. `record`, `offsets` and `clock` are for an unfixed trace, and mean what they do to `fix`.
    """
    inputs = [Path(path) for path in (source, offsets) if path is not None and not isinstance(path, Analysis)]
    check_targets([Path(path) for path in (csv, html) if path is not None], inputs)

    kind = _kind_of(source)
    if kind != "trace" and (record, offsets, clock) != (None, None, None):
        raise TracesyncError("--record, --offsets and --clock apply only to an unfixed trace; leave them out")
    if isinstance(source, Analysis):
        analysis = source
    elif kind == "trace":
        from tracesync.analyse import analyse_trace

        analysis = analyse_trace(source, record=record, offsets=offsets, clock=clock)
    else:
        analysis = {"fixed": _stored, "record": _last_launch, "table": analyse_table}[kind](Path(source))
    result = Report.of(analysis, kind)

    texts = {}
    if csv is not None:
        texts[Path(csv)] = report_csv(result)
    if html is not None:
        from tracesync.reports.page import report_html

        texts[Path(html)] = report_html(result)
    save(texts)
    return result


def _kind_of(source: _Path | Analysis) -> Kind:
    if isinstance(source, Analysis):
        return "trace" if source.output is None else "fixed"
    path = Path(source)
    if not path.exists():
        raise TracesyncError(f"{path}: no such file or folder; name a record, an offset table or a trace")
    if store.find(path):
        return "fixed"
    if is_trace(path):
        return "trace"
    if find_records(path):
        return "record"
    if path.is_dir():
        raise TracesyncError(
            f"{path}: holds no record or trace; name the folder that `tracesync run` or a tracer wrote"
        )
    return "table"


def _stored(path: Path) -> Analysis:
    return store.load(store.find(path) or path)


def _last_launch(folder: Path) -> Analysis:
    *earlier, last = find_records(folder)
    analysis = analyse_record(last)
    if earlier:
        note = f"This is the last of {len(earlier) + 1} launches in {folder}. Name a subfolder to see another."
        analysis = replace(analysis, notes=(*analysis.notes, note))
    return analysis
