"""The Python examples in docs/ run, and do what their pages say."""

import re
import sys
from dataclasses import fields

import numpy as np
import pytest

import tracesync
from tests import analyses
from tests.mpi import Cluster, Host, find_mpi, launch
from tests.places import PROJECT
from tests.truth.generate import generate
from tests.truth.reader import read
from tests.truth.run import Run
from tracesync.record.files import read_record
from tracesync.reports.report import Rank
from tracesync.results import store


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", (PROJECT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def run(example):
    names = {}
    exec(example, names)
    return names


def test_the_examples_fix_a_trace_and_put_a_log_on_its_timeline(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    anchor = generate(Run(hosts=4, steps=100, offsets="none"), tmp_path / "trace")
    logged = read(anchor).times[3][:5]
    (tmp_path / "rank3.log").write_text("".join(f"{ticks} checkpoint\n" for ticks in logged))
    fixing, logs, _ = examples("python.md")
    run(fixing)
    assert "Order is consistent." in capsys.readouterr().out
    assert (tmp_path / "report.html").exists()
    assert run(logs)["global_ticks"][0] == read(tmp_path / "synced" / anchor.name).times[3][0]


def test_the_example_of_extra_rounds_leaves_a_record_that_shows_the_offset(tmp_path):
    (tmp_path / "job.py").write_text(examples("python.md")[2])
    mpi, cluster = find_mpi(), Cluster([Host("alpha"), Host("beta", offset_s=7200)])
    done = launch([*mpi.launcher(2), sys.executable, "job.py"], tmp_path, mpi, cluster)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(read_record(tmp_path / "tracesync-records").rounds) == 4
    row = tracesync.report(tmp_path / "tracesync-records").ranks[1]
    assert (row.host, row.offset_start_ns) == ("beta", pytest.approx(-7200e9, abs=1e8))


def test_the_format_page_is_enough_to_read_a_timeline(tmp_path):
    store.save(analyses.small(), tmp_path / store.FILE_NAME)
    to_global, timeline = run(*examples("timeline-format.md"))["to_global"], tracesync.Timeline.load(tmp_path)
    local = (analyses.START + np.linspace(-0.5, 1.5, 23) * analyses.SPAN).astype(np.int64).tolist()
    assert [to_global(tmp_path / store.FILE_NAME, 5, ticks) for ticks in local] == timeline.to_global(5, local).tolist()


def test_the_report_page_explains_every_column():
    page = (PROJECT / "docs" / "report.md").read_text()
    assert [field.name for field in fields(Rank) if f"`{field.name}`" not in page] == []
