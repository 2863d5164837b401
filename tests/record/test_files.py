"""Records on disk."""

import os
import shutil
import struct
import tracemalloc
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mpi import Cluster, Host
from tests.record.fuzz import KEPT, fuzz
from tests.record.jobs import WHOLE, assert_true_stamps, moments
from tracesync.errors import TracesyncError
from tracesync.record.decoding import decode
from tracesync.record.encoding import encode
from tracesync.record.files import find_records, read_record, write_record
from tracesync.record.stamps import EDGE, LOG, Exchanges, Moment, Record, Round


def plain(value):
    if is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, tuple):
        return list(map(plain, value))
    return value.tolist() if isinstance(value, np.ndarray) else value


@pytest.fixture
def launch(tmp_path):
    return shutil.copytree(KEPT, tmp_path / "launch")


def made_up(names, seed):
    chance, clocks = np.random.default_rng(seed), len(names)

    def times(*shape):
        return np.sort(chance.integers(1, 2**62, shape))

    def exchanges():
        if clocks == 1 or chance.random() < 0.3:
            return None
        edges = np.zeros(clocks - 1, EDGE)
        edges["child"], edges["count"] = np.arange(1, clocks), chance.integers(1, 5, clocks - 1)
        edges["parent"], edges["start"] = chance.integers(edges["child"]), np.cumsum(edges["count"]) - edges["count"]
        return Exchanges(edges, times(edges["count"].sum(), 4))

    def barriers():
        return times(clocks, chance.integers(1, 10)) if chance.random() < 0.7 else None

    rounds = [Round(moment, exchanges(), exchanges(), barriers()) for moment in list(Moment)[: chance.integers(1, 4)]]
    logs = [times(4, chance.integers(1, 4)).T.copy().view(LOG)[:, 0] for _ in names]
    clock_of_rank = np.concatenate([np.arange(clocks), chance.integers(-1, clocks, chance.integers(20))])
    return Record(tuple(names), clock_of_rank, tuple(rounds), tuple(logs), 10**9, exchanges(), {0: -seed}, "realtime")


@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=60), min_size=1), st.integers(0, 999))
def test_any_record_comes_back_as_it_was(names, seed):
    record = made_up(names, seed)
    assert plain(decode("it", encode(record))) == plain(record)


def test_a_record_of_many_hosts_comes_back_from_disk(tmp_path):
    record = made_up([f"node{number}" for number in range(5000)], 3)
    write_record(record, tmp_path / "launch")
    assert plain(read_record(tmp_path)) == plain(record)
    with pytest.raises(TracesyncError, match="already holds a record"):
        write_record(record, tmp_path / "launch")


def test_a_record_of_version_1_opens_for_ever():
    record = read_record(KEPT)
    cluster = Cluster([Host("alpha"), Host("beta", 7200, 200), Host("gamma", 60, -35)], epoch_ns=3_081_427_399_263)
    assert (record.hosts, record.clock_of_rank.tolist()) == (("alpha", "beta", "gamma"), [0, 1, 2, 0])
    assert (moments(record), sorted(record.origins), record.origin_clock) == (WHOLE, [0, 1, 2, 3], "monotonic")
    assert_true_stamps(cluster, record.probes)
    for taken in record.rounds:
        assert_true_stamps(cluster, taken.tree)
        assert_true_stamps(cluster, taken.linear)
        assert taken.barriers.shape == (3, 10)


@pytest.mark.parametrize("filler", [b"", bytes(4096)], ids=["cut", "zeros"])
def test_a_torn_tail_loses_only_the_round_that_it_tears(filler):
    root, torn, other = (path.read_bytes() for path in sorted(KEPT.iterdir()))
    whole = read_record(KEPT)
    kept = set()
    for size in range(40, len(torn), 211):
        record = decode("it", enumerate([root, torn[:size] + filler, other]))
        present = tuple(1 in taken.tree.edges["child"] for taken in record.rounds)
        for taken, original, there in zip(record.rounds, whole.rounds, present, strict=True):
            assert plain(taken) == plain(original) if there else not taken.barriers[1].any()
        kept.add(present)
    assert kept >= {(False, False), (True, False)}


def test_a_missing_host_leaves_the_others(launch):
    (launch / "1.stamps").unlink()
    record = read_record(launch)
    assert (record.hosts, record.clock_of_rank.tolist()) == (("alpha", "", "gamma"), [0, -1, 2, 0])
    assert (len(record.logs[1]), record.rounds[0].tree.edges["child"].tolist()) == (0, [2])


def patch(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


@pytest.mark.parametrize(
    ("at", "data", "message"),
    [
        (0, b"#!/bin/sh", "not a file of a tracesync record"),
        (8, struct.pack("<I", 2), "record format 2.*upgrade"),
        (12, struct.pack("<I", 3), "damaged at byte 0"),
        (16, b"another!", "another launch"),
        (24, struct.pack("<II", 2**31, 2**31), "more than the limit"),
        (1015, b"\xff", "damaged at byte 1000"),
    ],
)
def test_damage_is_refused_with_the_file_and_the_cause(at, data, message, launch):
    patch(launch / "1.stamps", at, data)
    with pytest.raises(TracesyncError, match=f"1.stamps: .*{message}"):
        read_record(launch)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.truncate(shutil.copy(__file__, path), 2**31)])
def test_what_is_no_plain_file_of_a_sane_size_is_refused_at_once(make, launch):
    make(launch / "3.stamps")
    with pytest.raises(TracesyncError, match="not a plain file"):
        read_record(launch)


def test_a_small_file_that_claims_a_million_hosts_takes_little_memory():
    record = made_up(["only"], 0)
    rounds = (Round(Moment.START, barriers=np.ones((1, 4000), np.int64)),)
    ((_, data),) = encode(Record(record.hosts, record.clock_of_rank, rounds, record.logs, 10**9))
    tracemalloc.start()
    with pytest.raises(TracesyncError, match="files are missing"):
        decode("it", [("0", data[:24] + struct.pack("<II", 2**20, 2**20) + data[32:])])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_job_that_died_before_its_first_round_ended_is_refused(launch):
    for path, size in zip(sorted(launch.iterdir()), (0, 20, 200), strict=True):
        os.truncate(path, size)
    with pytest.raises(TracesyncError, match="no whole round"):
        read_record(launch)


def test_launches_are_found_among_other_things(launch, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").touch()
    (launch / "._0.stamps").touch()
    assert find_records(tmp_path) == find_records(launch) == [launch]
    assert find_records(tmp_path / "absent") == find_records(tmp_path / "notes.txt") == []
    assert plain(read_record(tmp_path)) == plain(read_record(KEPT))
    shutil.copytree(launch, tmp_path / "second")
    with pytest.raises(TracesyncError, match=r"2 launches.*second"):
        read_record(tmp_path)
    with pytest.raises(TracesyncError, match="no record here"):
        read_record(tmp_path / "empty")


def test_one_file_of_a_launch_stands_for_the_launch():
    assert find_records(KEPT / "1.stamps") == [KEPT]


def test_damaged_records_are_read_or_refused_in_one_line(tmp_path):
    outcomes = fuzz(tmp_path, 500, seed=0)
    assert min(outcomes["passed"], outcomes["refused"]) > 100
