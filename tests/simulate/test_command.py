"""`tracesync simulate` as users run it."""

import json
import resource

import pytest

from tracesync.cli import main
from tracesync.record.files import read_record
from tracesync.reports.words import duration
from tracesync.simulate.scenario import OPTIONS

SMALL = ("simulate", "--hosts", 12, "--length", 20)


def results(done):
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["results"]


def test_the_table_and_the_json_say_the_same_for_each_algorithm(cli):
    rows, text = results(cli(*SMALL, "--json")), cli(*SMALL).stdout
    assert [row["algorithm"] for row in rows] == ["tree", "linear", "median", "probe"]
    assert text.startswith("Simulated: a job of 20 s on 12 hosts of a dragonfly of 9 groups of 4 routers, idle.")
    assert max(map(len, text.split("\n\n")[1].splitlines())) <= 80
    for row in rows:
        errors_ns = [row[at][name] for at in ("at_round", "mid_job") for name in ("p50_ns", "p99_ns", "worst_ns")]
        assert " ".join([row["algorithm"], *map(duration, [row["round_ns"], *errors_ns])]) in " ".join(text.split())


def test_the_same_seed_gives_the_same_bytes_and_another_seed_others(cli, tmp_path):
    def everything(seed, folder):
        rows = results(cli(*SMALL, "--traffic", "uniform", "--seed", seed, "--json", "-o", folder))
        return rows, {file.name: file.read_bytes() for file in (tmp_path / folder).iterdir()}

    first = everything(7, "first")
    assert everything(7, "again") == first
    assert everything(8, "other")[0] != first[0]


def test_report_opens_the_saved_record_and_sees_the_medians_bias(cli, tmp_path):
    results(cli(*SMALL, "--drift", 0, "--wander", 0, "--json", "-o", "a record"))
    record = read_record(tmp_path / "a record")
    assert all(part is not None for taken in record.rounds for part in vars(taken).values())
    assert len(record.probes.edges) == 11

    ranks = json.loads(cli("report", "a record", "--json").stdout)["ranks"]
    assert [rank["host"] for rank in ranks] == [f"sim{host:02}" for host in range(12)]
    for rank, log in list(zip(ranks, record.logs, strict=True))[1:]:
        assert abs(rank["offset_start_ns"] - (record.logs[0]["raw_ns"][0] - log["raw_ns"][0])) < 30
        assert abs(rank["drift_ppm"]) < 0.01
        assert rank["disagreement_ns"] == pytest.approx(6730, abs=50)


def test_several_sizes_come_in_order_and_the_largest_is_saved(cli, tmp_path):
    rows = results(cli("simulate", "--hosts", 9, 3, "--algorithm", "median,tree", "--json", "-o", "record"))
    assert [(row["hosts"], row["algorithm"]) for row in rows] == [
        (3, "tree"),
        (3, "median"),
        (9, "tree"),
        (9, "median"),
    ]
    assert len(read_record(tmp_path / "record").hosts) == 9


def test_a_load_alone_means_uniform_traffic(cli):
    assert "under uniform traffic at load 0.5" in cli(*SMALL, "--load", 0.5).stdout


def test_a_record_that_cannot_be_written_whole_is_not_left_in_part(cli, tmp_path):
    def limit_files():  # clock 0 is nobody's child, so only its file is this small
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    done = cli(*SMALL, "-o", "record", preexec_fn=limit_files)
    assert done.returncode == 2
    assert "record" in done.stderr
    assert "File too large" in done.stderr
    assert not any((tmp_path / "record").iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--hosts 1", "--hosts 1: must be from 2 to 262,144"),
        ("--hosts 16 0", "--hosts 0: must be from 2"),
        ("--hosts 10000000000", "--hosts 10,000,000,000: must be"),
        ("--hosts 4,096", "--hosts: invalid int value: '4,096'"),
        ("--load 1.5", "--load 1.5: must be from 0 to 1"),
        ("--load 0.5 --traffic none", "--load needs traffic"),
        ("--length 0", "--length 0: must be"),
        ("--jitter nan", "--jitter nan: must be"),
        ("--latency inf", "--latency inf: must be"),
        ("--bandwidth 0", "--bandwidth 0: must be"),
        ("--seed -1", "--seed -1: must be"),
        ("--network mesh", "invalid choice: 'mesh'"),
        ("--algorithm tree,best", "choose from tree, linear, median, probe"),
        ("--radix 4", "add --network torus"),
        ("--network torus --group-routers 4", "add --network dragonfly"),
        ("--group-routers 5", "needs an even number"),
        ("--group-routers 4 --hosts 16 73", "holds 72 hosts, not 73; raise --group-routers"),
        ("--network torus --radix 4", "a torus of 4x4x4 nodes holds 64 hosts, not 1,024; raise --radix"),
        ("--network torus --radix 2000", "limit of 1,048,576 nodes; lower --radix"),
        ("--network torus --dimensions 1", "hops across"),
        ("-o taken", "taken: exists and is not an empty folder"),
        ("-o .", ".: exists and is not an empty folder"),
        ("-o taken/record", "taken/record: Not a directory"),
        ("-o same --html same", "same: named for both"),
        ("--html taken", "taken: exists and is not a report"),
        ("--html nowhere/page.html", "its folder does not exist"),
    ],
)
def test_impossible_parameters_get_one_line_and_change_nothing(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("mine")
    assert main(["simulate", *arguments.split()]) == 2
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert cause in errors
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("taken", "mine")]


SIZES = ("hosts", "dimensions", "radix", "group_routers")
LIMITS = [
    (option.flag, limit)
    for name, option in OPTIONS.items()
    for limit in (option.lowest, option.highest)
    if not option.choices and name not in SIZES
]


@pytest.mark.parametrize(("flag", "limit"), LIMITS)
def test_each_option_works_at_its_limits(flag, limit, capsys):
    assert main(["simulate", "--hosts", "5", "--length", "2", "--load", "0.9", "--json", flag, str(limit)]) == 0
    for row in json.loads(capsys.readouterr().out)["results"]:
        assert row["round_ns"] > 0
        assert row["at_round"]["worst_ns"] < row["round_ns"]
