import json

from tests.analyses import analysis, census, clock, small
from tests.ovni_writer import write_large_trace
from tracesync.reports.violations import print_violations, violations_json
from tracesync.results.analysis import Checked


def checked(counts, members=None, **fields):
    return Checked(**vars(counts) | fields, source="t", ticks_per_second=2 * 10**9, members=members or small().members)


def test_violations_add_up_by_pair_of_hosts_with_the_worst_first():
    pairs = [(0, 2, 1, 0, 400), (1, 3, 2, 1, 600), (4, 0, 1, 0, 9000)]
    result = json.loads(json.dumps(violations_json(checked(census([-1] * 4 + [5], pairs, 3)))))
    assert [result[key] for key in ("messages", "reversed", "collectives", "broken", "worst_ns")] == [5, 4, 3, 1, 4500]
    assert [tuple(pair.values()) for pair in result["pairs"]] == [
        ("node02", "node00", 1, 0, 4500, "rank 4", "rank 0"),
        ("node00", "node01", 3, 1, 300, "rank 1", "rank 3"),
    ]


def test_many_pairs_are_cut_to_the_worst(capsys):
    members = analysis([clock()] * 100).members
    print_violations(checked(census([-1] * 99, [(0, n, 1, 0, 2000 * n) for n in range(1, 100)]), members))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 24
    assert lines[3].split()[:6] == ["node00", "node99", "1", "0", "99", "µs"]


def test_a_trace_without_matches_is_not_called_consistent(capsys):
    print_violations(checked(census([]), unmatched=3))
    text = capsys.readouterr().out
    assert text.startswith("Order cannot be checked")
    assert "3 message events" in text


def test_an_ovni_trace_is_not_checked_because_its_format_names_no_peers(cli, tmp_path):
    write_large_trace(tmp_path / "ovni", 100)
    result = cli("check", "ovni")
    assert result.returncode == 0
    assert result.stdout.startswith("Order cannot be checked")
    assert "The ovni format names no peers." in result.stdout
