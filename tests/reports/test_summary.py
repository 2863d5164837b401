import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from tests.analyses import cluster, small
from tests.ovni_writer import Event, execute, write_stream
from tracesync.reports.summary import print_summary, summary_json


def test_the_summary_says_what_was_used_what_moved_and_where_the_result_is(capsys):
    print_summary(replace(small(), output=Path("job-synced")))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "Used: the record job."
    assert "node01 2-3 -7200.000000 s -7200.004100 s +41.000 ppm 500 ns" in lines
    assert "Violations: 4 before (the worst by 30 µs), 0 after, in 5 messages and 7 collectives." in lines
    assert lines[-2:] == ["Note: the record old was skipped", "Wrote: job-synced"]


def test_the_summary_of_many_hosts_is_short_and_its_json_is_whole(capsys):
    found = cluster(200, 4, knots=2)
    print_summary(found)
    assert len(capsys.readouterr().out.splitlines()) < 25
    result = json.loads(json.dumps(summary_json(found)))
    assert (len(result["hosts"]), result["hosts"][1]["ranks"], result["after"]["reversed"]) == (200, [4, 5, 6, 7], 0)


def test_the_summary_loads_no_library_for_pages_or_terminals():
    code = "import sys, tracesync.reports.summary; print({'rich', 'jinja2', 'plotly'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_of_many_salvaged_streams_the_first_are_named_and_report_all_names_the_rest(cli, tmp_path):
    for pid in range(1, 41):
        write_stream(tmp_path / "ovni", "a.1", pid, [execute(10), Event("OHe", 20)], rank=pid - 1, ranks=40)
    for stream in tmp_path.rglob("stream.obs"):
        stream.write_bytes(stream.read_bytes()[:-3])

    summary = cli("fix", "ovni", "--salvage").stdout
    for text in (summary, cli("report", "ovni-synced").stdout):
        assert text.count("stream.obs") == 8
        assert "There are 32 more notes" in text
    assert cli("report", "ovni-synced", "--all").stdout.count("stream.obs") == 40
    assert len(json.loads(cli("report", "ovni-synced", "--json").stdout)["notes"]) == 40
