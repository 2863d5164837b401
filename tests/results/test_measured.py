import pytest

import tracesync
from tests.clusters import SECOND, Host, Job
from tests.ovni_writer import write_table
from tracesync.record.files import write_record

HOSTS = [Host("a"), Host("b", boot_ns=8200 * SECOND, drift_ppm=200), Host("c", boot_ns=SECOND, drift_ppm=-7)]


def test_a_record_gives_each_ranks_offset_and_drift(tmp_path):
    write_record(Job(HOSTS, ranks_per_host=2, pause_ns=0).record(), tmp_path / "launch")
    ranks = tracesync.report(tmp_path).ranks
    assert [rank.host for rank in ranks] == list("aabbcc")
    assert [rank.drift_ppm for rank in ranks[::2]] == pytest.approx([0, 200, -7], abs=0.01)
    assert ranks[2].offset_start_ns == pytest.approx(-7200 * SECOND, abs=100)
    assert ranks[2].offset_end_ns == pytest.approx(-7200 * SECOND - 2_000_000, abs=300)


def test_the_ranks_of_a_host_that_could_not_write_have_no_offset(tmp_path):
    write_record(Job(HOSTS).record(), tmp_path)
    (tmp_path / "1.stamps").unlink()
    assert [rank.offset_start_ns is None for rank in tracesync.report(tmp_path).ranks] == [False, True, False]


def test_a_plain_table_gives_offsets_and_no_drift(tmp_path):
    _, other = tracesync.report(write_table(tmp_path / "table.txt", {"a": 0, "b": -52_000_731})).ranks
    assert (other.host, other.offset_start_ns, other.drift_ppm) == ("b", -52_000_731, None)


def test_a_drift_table_gives_the_drift(tmp_path):
    (tmp_path / "drift.txt").write_text("wallclock a b\n100.0 0 -1000\n105.0 0 -6000\n110.0 0 -11000\n")
    _, other = tracesync.report(tmp_path / "drift.txt").ranks
    assert (other.offset_start_ns, other.offset_end_ns) == (-1000, -11_000)
    assert other.drift_ppm == pytest.approx(1.0)
