"""Offset tables as the tools write them, and as people save and edit them."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import damage, generators
from tracesync.errors import TracesyncError
from tracesync.record.table_lines import MAX_BYTES
from tracesync.record.table_text import format_table
from tracesync.record.tables import Format, Table, read_table

PLAIN = """\
rank       hostname             offset_median        offset_mean          offset_std          
0          alpha                0                    0.000000             0.000000            
4          beta                 -52000731            -52000728.400000     96.120000           
8          gamma                9007199254740993     9007199254740992.000000 1949.172308         
"""  # noqa: W291
DRIFT = """\
wallclock            alpha                beta                 gamma               
1767225600.250000    0                    -52000731            9007199254740993    
1767225605.251200    0                    -52003310            9007199254740999    
"""  # noqa: W291
MPISYNC = """\
alpha 0.000000 0.000000
beta 0.000004 -0.052001
gamma 0.000012 9007199.254741
"""
OFFSETS = {
    PLAIN: [[0, -52000731, 9007199254740993]],
    DRIFT: [[0, -52000731, 9007199254740993], [0, -52003310, 9007199254740999]],
    MPISYNC: [[0, -52001000, 9007199254741000]],
}
every_format = pytest.mark.parametrize("text", OFFSETS, ids=["plain", "drift", "mpisync"])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("tables") / "table.txt"

    def run(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(file)

    return run


def joined(text, separator, quote="", end=""):
    return "".join(
        separator.join(quote + field + quote for field in line.split()) + end + "\n" for line in text.splitlines()
    )


def test_each_format_gives_its_clock_and_its_other_columns(read):
    plain, drift, mpisync = map(read, OFFSETS)
    assert [table.clock_name for table in (plain, drift, mpisync)] == ["monotonic", "monotonic", "realtime"]
    assert (plain.ranks, plain.std_ns.tolist()) == ((0, 4, 8), [0, 96.12, 1949.172308])
    assert drift.wall_ns.tolist() == [1767225600250000000, 1767225605251200000]
    assert mpisync.round_trip_ns.tolist() == [0, 4000, 12000]


SAVED = {
    "as written": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "no last line break": lambda text: text.rstrip(),
    "tabs": lambda text: joined(text, "\t"),
    "no-break spaces": lambda text: joined(text, "\xa0"),
    "commas": lambda text: joined(text, ", "),
    "semicolons and quotes": lambda text: joined(text, ";", '"', ";;") + ";;;\n",
    "blank lines": lambda text: "\n" + text.replace("\n", "\n   \n\n"),
    "comments": lambda text: "# 3 hosts\n" + text.replace("\n", " # checked, 2 times\n#beta 1 2\n"),
    "a title": lambda text: "Offsets of the cluster\n" + text,
    "typographic minus": lambda text: text.replace("-", "−"),
    "last row twice": lambda text: text + text.splitlines(keepends=True)[-1],
}


@every_format
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, text, form):
    table = read(SAVED[form](text))
    assert (table.hosts, table.offset_ns.tolist()) == (("alpha", "beta", "gamma"), OFFSETS[text])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.partition("\n")[2],
        PLAIN + PLAIN,
        PLAIN + "5 BETA.example.org -52000731 0 0\n",
        "rank host median mean std\n" + PLAIN.partition("\n")[2],
        "Offset_Median Hostname\n0 alpha\n-52000731.9 beta\n+9.007199254740993e15 gamma\n",
        PLAIN.replace("96.120000", "-nan"),
    ],
    ids=["no header", "joined", "host twice", "other header", "other columns", "one sample"],
)
def test_an_edited_ovni_table_reads_like_the_clean_one(read, text):
    table = read(text)
    assert (table.hosts, table.offset_ns.tolist()) == (("alpha", "beta", "gamma"), OFFSETS[PLAIN])


def test_of_the_ranks_of_one_host_the_best_mpisync_row_counts(read):
    table = read("a 0.000000 0.000000\na 0.000001 0.000001\nb 0.000090 5.000040\nb 0.000004 5.000001\n")
    assert (table.hosts, table.ranks, table.offset_ns.tolist()) == (("a", "b"), (0, 2), [[0, 5_000_001_000]])


def test_of_the_ranks_of_one_host_the_first_drift_column_counts(read):
    table = read("wallclock a a b b\n1.5 0 300 70 95\n2.5 0 -20 80 60\n")
    assert (table.hosts, table.ranks, table.offset_ns.tolist()) == (("a", "b"), (0, 2), [[0, 70], [0, 80]])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (PLAIN + "5 Beta -52000732 0 0\n", "line 5: host Beta already has another offset in line 3"),
        (MPISYNC + "beta 0.000004 -0.052101\n", "line 4: host beta already has another offset in line 2"),
        ("wallclock a a\n1 0 5000000000\n", "line 2: the columns of host a disagree"),
        (MPISYNC + "Total 0.000013 5.200000\n", "line 4: Total seems to sum up the hosts"),
        ("hostname,offset_median\nalpha,0\nbeta,8\nAVERAGE:,4\n", "line 4: AVERAGE: seems to sum up"),
        ("wallclock alpha beta sum\n1 0 5 5\n", "line 1: sum seems to sum up"),
        (PLAIN + "9 delta 123\n", "line 5: 3 fields, not 5"),
        (PLAIN.replace("-52000731", "-52,000,731"), "line 3: '-52,000,731' is not a plain number"),
        (PLAIN.replace("-52000731", "-52 000 731"), "line 3: 7 fields, not 5"),
        (PLAIN.replace("-52000731", "-5.2E+07"), "line 3: .* has been rounded"),
        (PLAIN.replace("-52000731", "nan"), "line 3: 'nan' is not a plain number"),
        (PLAIN.replace("-52000731", "1" * 20), "line 3: .* out of range"),
        (PLAIN.replace("4    ", "-4"), "line 3: -4 is no rank"),
        (PLAIN.replace("beta", "be\x1b[2Jta"), "line 3: .* is no host name"),
        (PLAIN.partition("\n")[0], "line 1: .* no rows"),
        (MPISYNC.replace(".", ","), "line 1: '0,000000' is not a plain number"),
        (DRIFT.replace(".", ","), "line 2: '1767225600,250000' is not a plain number"),
        ("alpha,#N/A,0.000000\nbeta,0.1,0.2\n", "line 1: .* nor a whole row"),
        (MPISYNC.replace("0.000000 0.000000", "0.000000"), "line 1: .* nor a whole row"),
        (MPISYNC.replace("0.000004 -0.052001", "-0.052001 0.000004"), "line 2: the round trip is negative"),
        (DRIFT + "1767225601.0 0 1 2\n", "line 4: wallclock does not rise from line 3"),
        (DRIFT[:-10], "line 3: .* cut short"),
        (DRIFT[:-30], "line 3: 3 fields, not 4"),
        (PLAIN.encode("utf-16"), "line 1: not UTF-8"),
        ("Dear colleague,\nthe job has ended.\n", "line 1: this is no offset table"),
        ("\n# nothing\n", "empty"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_a_faulty_table_is_refused_by_its_line(read, text, complaint):
    with pytest.raises(TracesyncError, match=rf"table\.txt.*{complaint}"):
        read(text)


def test_a_host_that_is_named_like_a_total_is_read_with_its_domain(read):
    assert read("total1 0 0\ntotal.example.org 0.000004 1\n").hosts == ("total1", "total.example.org")


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(TracesyncError, match="No such file"):
        read_table(tmp_path / "huge")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(TracesyncError, match="limit"):
        read_table(tmp_path / "huge")


@pytest.mark.parametrize("name", ["ovni/clock-offsets.txt", "ovnisync-drift.txt"])
def test_tables_are_written_byte_for_byte_as_by_ovnisync(shared_trace, name):
    file = shared_trace("ovni-synced") / name
    assert "".join(format_table(read_table(file))) == file.read_text()


@given(offsets=st.lists(st.integers(-(2**61), 2**61), min_size=1, max_size=5), kind=st.sampled_from(Format))
def test_what_is_written_is_read_back_to_the_nanosecond(read, offsets, kind):
    hosts = tuple(f"n{index}" for index in range(len(offsets)))
    wall_ns = np.array([1767225600250000000]) if kind is Format.OVNI_DRIFT else None
    table = read("".join(format_table(Table(kind, hosts, tuple(range(len(hosts))), np.array([offsets]), wall_ns))))
    assert (table.format, table.hosts, table.offset_ns.tolist()) == (kind, hosts, [offsets])


def mangle(text, rng):
    pieces = [*'\n\r\t ,;|"#-+.eE019\0\xa0−', "nan", "1e999", "1e-999", "9" * 30, "wallclock", "hostname", "alpha", ""]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        piece = rng.choice(pieces) if rng.random() < 0.8 else text[rng.randrange(len(text) + 1) :][:90]
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 5, 25, 500]) :]
    return text


def fuzz(scratch, inputs, seed):
    """A target of tests.fuzz."""
    file, counts = scratch / "table.txt", Counter()
    for rng in generators(inputs, seed):
        content = mangle(rng.choice(list(SAVED.values()))(rng.choice(list(OFFSETS))), rng).encode()
        file.write_bytes(damage(content, rng) if rng.random() < 0.2 else content)
        try:
            table = read_table(file)
        except TracesyncError as error:
            assert str(error).startswith(str(file)) and "\n" not in str(error)
            counts["refused"] += 1
        else:
            assert table.offset_ns.shape[1] == len(set(table.hosts)) == len(table.ranks) > 0
            counts["passed"] += 1
    return counts


def test_a_damaged_table_is_read_or_refused(tmp_path):
    assert set(fuzz(tmp_path, 2000, seed=0)) == {"passed", "refused"}
