"""`tracesync report` on a stored timeline: the terminal, CSV and JSON, and the files that it writes."""

import csv
import json
import os
import pty
import re
import resource
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests import analyses
from tracesync.results import store

ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


@pytest.fixture
def fixed(tmp_path):
    def write(analysis=None):
        (tmp_path / "out").mkdir()
        store.save(analysis or analyses.small(), tmp_path / "out" / store.FILE_NAME)
        return tmp_path / "out"

    return write


def on_terminal(out, columns, **variables):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    environment = {"TERM": "xterm", "LANG": "C.UTF-8", **variables}
    command = [sys.executable, "-m", "tracesync", "report", out]
    chunks = []
    with subprocess.Popen(command, stdout=writer, env=environment) as process:
        os.close(writer)
        with suppress(OSError):  # how a terminal reports that the program has ended
            while chunk := os.read(reader, 4096):
                chunks.append(chunk)
    os.close(reader)
    assert process.returncode == 0
    return b"".join(chunks).decode().replace("\r\n", "\n")


def test_terminal_csv_and_json_agree(cli, fixed, tmp_path):
    text = cli("report", fixed(), "--csv", "ranks.csv").stdout
    result = json.loads(cli("report", "out/timeline.h5", "--json").stdout)
    with (tmp_path / "ranks.csv").open(newline="") as file:
        assert list(csv.DictReader(file)) == [
            {key: str(value) for key, value in row.items()} for row in result["ranks"]
        ]
    assert text.splitlines()[0] == result["verdict"]
    assert all(finding["remedy"] in text for finding in result["findings"])
    row = result["ranks"][3]
    assert list(row.values())[:7] == [3, "node01", -7200 * 10**9, -7200_004_100_000, pytest.approx(41), 500, 2000]
    assert " ".join(text.splitlines()[6].split()) == "3 node01 -7200.000000 s -7200.004100 s +41.000 ppm 500 ns 2 µs"
    assert "\x1b" not in text


def test_thousands_of_ranks_are_grouped_by_host_with_the_worst_first(cli, fixed):
    lines = cli("report", fixed(analyses.cluster(512, 4, knots=2))).stdout.splitlines()
    assert len(lines) < 50
    assert lines[3].split()[:2] == ["node07", "28-31"]
    every = cli("report", "out", "--all").stdout
    assert re.findall(r"^ *(\d+)  node", every, re.MULTILINE) == [str(rank) for rank in range(2048)]


def test_ranks_with_clocks_of_their_own_are_grouped_by_host_too(cli, fixed):
    clocks = [analyses.clock(error=900 if rank == 45 else 100) for rank in range(64)]
    lines = cli("report", fixed(analyses.analysis(clocks, [f"n{rank // 8}" for rank in range(64)]))).stdout.splitlines()
    assert (lines[3].split()[:2], lines[3].split()[-2:]) == (["n5", "40-47"], ["900", "ns"])
    assert lines[11].startswith("Of a host with several clocks, the worst is shown.")


def test_hostile_host_names_stay_text(cli, fixed, tmp_path):
    clocks = [analyses.clock(drift_ppm=300 * (number == 2)) for number in range(len(analyses.HOSTILE))]
    out = fixed(analyses.analysis(clocks, analyses.HOSTILE))
    for text in (cli("report", out, "--csv", "ranks.csv").stdout, ESCAPE.sub("", on_terminal(out, 120))):
        assert all(name in text for name in [*analyses.HOSTILE[:3], r"a\x1b[31m\nb", "结点\\udcff", "[bold] drifts"])
    with (tmp_path / "ranks.csv").open(encoding="utf-8", newline="") as file:
        assert [row["host"] for row in csv.DictReader(file)][:3] == ["<script>alert(1)</script>", "'=cmd()", "[bold]"]
    assert [row["host"] for row in json.loads(cli("report", out, "--json").stdout)["ranks"]] == analyses.HOSTILE


def test_a_narrow_terminal_loses_spare_columns_and_no_digit(fixed):
    text = ESCAPE.sub("", on_terminal(fixed(), 40))
    assert [line for line in text.splitlines() if len(line) > 40 and "/" not in line] == []  # paths stay whole
    assert "   2  node01  +41.000 ppm  500 ns\n" in text


def test_no_color_is_respected(fixed):
    out = fixed()
    assert "\x1b[33m" in on_terminal(out, 100)
    assert set(ESCAPE.findall(on_terminal(out, 100, NO_COLOR="1"))) <= {"\x1b[0m", "\x1b[1m", "\x1b[2m"}


def test_an_ascii_locale_gets_ascii(cli, fixed):
    result = cli("report", fixed(), env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert "+230.000 us" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["out", "--csv", "out/timeline.h5"], "exists and is not a report"),
        (["out", "--html", "link.html"], "exists and is not a report"),
        (["table.csv", "--csv", "./table.csv"], "is an input"),
        (["out", "--csv", "out"], "is a folder"),
        (["out", "--html", "nowhere/page.html"], "folder does not exist"),
        (["out", "--csv", "both", "--html", "both"], "both the CSV and the page"),
        (["out", "--record", "out"], "only to an unfixed trace"),
        (["missing"], "no such file or folder"),
        (["."], "holds no record or trace"),
    ],
)
def test_a_bad_request_gets_one_line_and_changes_nothing(arguments, cause, cli, fixed, tmp_path):
    (tmp_path / "link.html").symlink_to(fixed() / store.FILE_NAME)
    (tmp_path / "table.csv").write_text("a table")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before, result = contents(), cli("report", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert contents() == before


def test_a_report_replaces_an_earlier_one_whatever_its_name(cli, fixed):
    out = fixed()
    assert [cli("report", out, "--csv", "ranks", "--html", "page").returncode for _ in range(2)] == [0, 0]


def test_a_write_that_fails_leaves_the_earlier_files_and_no_litter(cli, fixed, tmp_path):
    (tmp_path / "page.html").write_text("earlier")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    result = cli("report", fixed(), "--csv", "ranks.csv", "--html", "page.html", preexec_fn=limit)
    assert (result.returncode, result.stderr) == (2, "tracesync: error: page.html: File too large\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "page.html"]
    assert (tmp_path / "page.html").read_text() == "earlier"


def test_the_csv_can_go_to_a_pipe(cli, fixed, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert cli("report", fixed(), "--csv", "pipe").returncode == 0
        assert pipe.read().startswith(b"rank,host,offset_start_ns,")
