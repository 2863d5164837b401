"""What users meet when they fix a trace."""

import json
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from otf2.enums import CollectiveOp

import tracesync
from tests.mishaps.folders import contents, names
from tests.otf2_writer import collective, recv, send, thread, visit, write_trace
from tests.places import TRACESYNC
from tests.truth.generate import generate
from tests.truth.reader import read
from tests.truth.run import Run

LATENCY = 1000
ALLREDUCE = CollectiveOp.ALLREDUCE.value


def ping_pong(origins, rounds=40, late_ticks=0):
    """Each rank's events, and their true times. Rank 0 plays with each other rank in turn."""
    true, now = [[] for _ in origins], 10**6
    for turn in range(rounds):
        for rank in range(1, len(origins)):
            wait = late_ticks * (turn == rounds // 2 and rank == 1) + turn * 37 % 50
            true[0] += [send(now, rank), recv(now + 2 * LATENCY + 100 + wait, rank)]
            true[rank] += [recv(now + LATENCY + wait, 0), send(now + LATENCY + 100 + wait, 0)]
            now += 10**6 + wait
    local = [[(event[0] + origin, *event[1:]) for event in own] for own, origin in zip(true, origins, strict=True)]
    return local, [np.array([event[0] for event in own]) for own in true]


def times_of(folder):
    return read(folder / "traces.otf2").times


def errors_of(folder, true):
    times = times_of(folder)
    return [np.abs(times[rank] - times[0][0] - own + true[0][0]).max() for rank, own in enumerate(true)]


@pytest.fixture
def curved(tmp_path):
    return generate(Run(hosts=3, steps=100), tmp_path / "in")


@pytest.mark.parametrize("hosts", [None, [None] * 3, ["node"] * 3], ids=["named", "unnamed", "misnamed"])
def test_origins_are_recovered_and_a_late_rank_stays_late(tmp_path, hosts):
    events, true = ping_pong([0, 7 * 10**9, -900_000], late_ticks=50 * 10**6)
    tracesync.fix(write_trace(tmp_path / "in", events, hosts=hosts), tmp_path / "out")
    assert max(errors_of(tmp_path / "out", true)) < 100


def test_times_that_are_right_without_any_offsets_stay_to_the_tick(tmp_path):
    events, true = ping_pong([2**60] * 3)
    tracesync.fix(write_trace(tmp_path / "in", events), tmp_path / "out")
    assert all(np.array_equal(times_of(tmp_path / "out")[rank], own + 2**60) for rank, own in enumerate(true))


def test_a_negative_time_shifts_the_whole_trace_by_a_constant_that_is_kept(tmp_path):
    offsets = {0: [(0, 0), (900, 0)], 1: [(5000, -5300), (6000, -5300)]}
    anchor = write_trace(tmp_path / "in", [visit(100, 200), visit(5000, 6000)], offsets=offsets)
    analysis = tracesync.fix(anchor, tmp_path / "out")
    assert analysis.shift_ticks == 300
    assert [times.tolist() for times in times_of(tmp_path / "out").values()] == [[400, 500], [0, 1000]]
    assert tracesync.Timeline.load(tmp_path / "out").to_global(0, np.array([100])).tolist() == [400]


@pytest.mark.parametrize("model", ["auto", "linear", "offset"])
def test_ticks_above_2_to_the_53_are_exact(tmp_path, model):
    far = 2**62 + 1
    offsets = {0: [(far, 0), (far + 9, 0)], 1: [(7, far), (10**6 + 7, far)]}
    anchor = write_trace(
        tmp_path / "in", [visit(far, far + 9), visit(7, 10**6 + 7)], offsets=offsets, ticks_per_second=2_593_997_001
    )
    tracesync.fix(anchor, tmp_path / "out", model=model)
    assert times_of(tmp_path / "out")[1].tolist() == [far + 7, far + 10**6 + 7]


def test_the_global_timeline_is_rank_0s_clock_even_if_the_tracer_chose_another(tmp_path):
    offsets = {0: [(1000, 500), (2000, 500)], 1: [(1000, 0), (2000, 0)]}
    tracesync.fix(write_trace(tmp_path / "in", [visit(1000, 2000)] * 2, offsets=offsets), tmp_path / "out")
    assert [times.tolist() for times in times_of(tmp_path / "out").values()] == [[1000, 2000], [500, 1500]]


def test_ranks_of_a_host_get_one_correction_and_a_wild_one_is_outvoted(tmp_path):
    offsets = {0: [(0, 0), (10**6, 0)]} | {
        location: [(0, 5000 + noise), (10**6, 5000 + noise + wild)]
        for location, noise, wild in ((1, -10, 0), (2, 0, 0), (3, 10, 2 * 10**6))
    }
    events = dict.fromkeys([0, 1, 2, 3, thread(3, 1)], visit(0, 10**6))
    tracesync.fix(write_trace(tmp_path / "in", events, hosts=["a", "b", "b", "b"], offsets=offsets), tmp_path / "out")
    assert {tuple(times) for location, times in times_of(tmp_path / "out").items() if location} == {
        (5000, 10**6 + 5000)
    }


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_a_host_without_evidence_is_named_and_nothing_is_written(cli, tmp_path, model):
    events = [*ping_pong([0, 500])[0], visit(1, 2)]
    offsets = {rank: [(0, 0), (10**8, 0)] for rank in (0, 1)}
    done = cli(
        "fix", write_trace(tmp_path / "in", events, hosts=["a", "b", "lonely"], offsets=offsets), "--model", model
    )
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "the clock of lonely to that of a" in done.stderr
    assert "tracesync run" in done.stderr
    assert names(tmp_path) == ["in"]


@pytest.mark.parametrize("models", [("auto", "auto"), ("auto", "linear"), ("linear", "linear")])
def test_a_second_fix_changes_nothing_and_says_so(curved, tmp_path, models):
    tracesync.fix(curved, tmp_path / "once", model=models[0])
    again = tracesync.fix(tmp_path / "once", tmp_path / "twice", model=models[1])
    assert contents(tmp_path / "once/traces") == contents(tmp_path / "twice/traces")
    assert "fixed before" in again.notes[0]


def test_a_fixed_trace_that_lost_its_timeline_file_stays_as_it_is(curved, tmp_path):
    tracesync.fix(curved, tmp_path / "once")
    (tmp_path / "once/timeline.h5").unlink()
    tracesync.fix(tmp_path / "once", tmp_path / "twice")
    assert contents(tmp_path / "once/traces") == contents(tmp_path / "twice/traces")


def test_the_default_model_finishes_what_a_straight_line_left(curved, tmp_path):
    tracesync.fix(curved, tmp_path / "line", model="linear")
    analysis = tracesync.fix(tmp_path / "line", tmp_path / "out")
    assert analysis.before.violations > 100
    assert analysis.repair.pushes == tracesync.check(tmp_path / "out").violations == 0


@settings(max_examples=15)
@given(added=st.lists(st.integers(0, 2**60), min_size=3, max_size=3), order=st.permutations([1, 2, 3]))
def test_the_result_depends_neither_on_a_clocks_origin_nor_on_the_ranks_numbers(tmp_path_factory, added, order):
    folder, rank_of = tmp_path_factory.mktemp("t"), [0, *order]
    origins = [0, 5 * 10**9, 7 * 10**9, 11 * 10**9]
    tracesync.fix(write_trace(folder / "a", ping_pong(origins, 12)[0]), folder / "a-out")
    moved = ping_pong([origin + more for origin, more in zip(origins, [0, *added], strict=True)], 12)[0]
    relabelled = {
        rank_of[rank]: [(*event[:2], rank_of[event[2]], *event[3:]) for event in own] for rank, own in enumerate(moved)
    }
    tracesync.fix(write_trace(folder / "b", dict(sorted(relabelled.items()))), folder / "b-out")
    first, second = times_of(folder / "a-out"), times_of(folder / "b-out")
    assert max(np.abs(first[rank] - second[rank_of[rank]]).max() for rank in range(4)) <= 1


def test_a_noisy_run_gives_the_same_times_under_other_rank_numbers(tmp_path):
    def fixed(name, rank_of):
        random, events = np.random.default_rng(5), {rank: [] for rank in range(4)}
        for turn in range(300):
            source, target = random.permutation(4)[:2].tolist()
            sent = turn * 10**9
            for rank, time, event, peer in (
                (source, sent, send, target),
                (target, sent + 1500 + random.exponential(400), recv, source),
            ):
                events[rank_of[rank]].append(
                    event(int(time + 10**10 * rank + 2e4 * np.sin(time / 1e11 + rank)) + 10**5, rank_of[peer])
                )
        tracesync.fix(write_trace(tmp_path / name, events), tmp_path / f"{name}-out")
        return [times_of(tmp_path / f"{name}-out")[rank].tolist() for rank in rank_of]

    assert fixed("a", [0, 1, 2, 3]) == fixed("b", [0, 3, 1, 2])


def test_a_read_only_trace_with_an_awkward_name_is_fixed_and_untouched(cli, curved, tmp_path):
    folder = shutil.move(curved.parent, tmp_path / "größer als 1 GB")
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    before = contents(folder)
    assert cli("fix", folder).returncode == 0
    assert cli("check", "traces-synced").returncode == 0
    assert contents(folder) == before
    assert cli("fix", folder, "--force").returncode == 0


def test_check_exits_1_on_violations_and_counts_them_in_json(cli, tmp_path):
    done = cli("check", write_trace(tmp_path / "in", [[send(100, 1)], [recv(90, 0)]]), "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout).items() >= {"messages": 1, "reversed": 1, "collectives": 0, "broken": 0}.items()


@pytest.mark.parametrize(
    "option", [("--jobs", "0"), ("--model", "cubic"), ("--clock", "sundial"), ("--record", "absent")]
)
def test_a_bad_option_gets_one_line(cli, curved, option):
    done = cli("fix", curved, *option)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert option[1] in done.stderr


def test_long_work_shows_a_bar_on_a_terminal_only(curved, tmp_path):
    eager = "from tracesync.work import progress; progress.QUIET_SECONDS = 0; from tracesync.cli import main; main()"
    command = [TRACESYNC.with_name("python"), "-c", eager, "fix", curved, "--force"]
    ours, theirs = pty.openpty()
    subprocess.run(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=theirs, env={"TERM": "xterm"}, check=True)
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"Reading" in shown
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr == b""


def test_offsets_that_would_run_a_clock_backwards_are_overruled_by_messages_or_refused(tmp_path):
    events, true = ping_pong([0, 5000])
    offsets = {0: [(10**6, 0), (10**8, 0)], 1: [(10**6, -5000), (5 * 10**7, -(10**9))]}
    anchor = write_trace(tmp_path / "in", events, offsets=offsets)
    with pytest.raises(tracesync.TracesyncError, match="node1 would make its time run backwards"):
        tracesync.fix(anchor, tmp_path / "out", model="linear")
    tracesync.fix(anchor, tmp_path / "out")
    assert max(errors_of(tmp_path / "out", true)) < 200


@pytest.mark.parametrize("received", [400, 1000, 2000])
def test_one_message_is_enough_and_if_it_is_in_order_nothing_moves(tmp_path, received):
    tracesync.fix(write_trace(tmp_path / "in", [[send(1000, 1)], [recv(received, 0)]]), tmp_path / "out")
    times = times_of(tmp_path / "out")
    assert times[0][0] == 1000 <= times[1][0] < 5000
    assert received < 1000 or times[1][0] == received


@pytest.mark.parametrize("apart", [10**7, 10**12])
def test_offsets_that_all_messages_contradict_are_set_aside(tmp_path, apart):
    events, true = ping_pong([0, apart, 3 * apart])
    offsets = {rank: [(own[0][0], 0), (own[-1][0], 0)] for rank, own in enumerate(events)}
    analysis = tracesync.fix(write_trace(tmp_path / "in", events, offsets=offsets), tmp_path / "out")
    assert max(errors_of(tmp_path / "out", true)) < 100
    assert [len(clock.set_aside) for clock in analysis.clocks] == [0, 2, 2]


@pytest.mark.parametrize("wild", [None, 10**9], ids=["early-first-event", "wild-offset"])
def test_collectives_keep_the_rank_that_is_always_last_from_passing_its_blame_on(tmp_path, wild):
    starts = [10**10 + 3 * 10**8 * step for step in range(100)]
    true = [
        [(10**10 - 10**9 * (rank == 1), "Enter", "main")]
        + [e for t in starts for e in collective(t + rank * 5 * 10**7, t + 15 * 10**7 + 2000 + t % 7 * 20, ALLREDUCE)]
        for rank in range(4)
    ]
    events = [[(event[0] + rank * 10**12, *event[1:]) for event in own] for rank, own in enumerate(true)]
    offsets = wild and {
        rank: [(own[0][0], -rank * 10**12), (own[-1][0], wild * (rank == 1) - rank * 10**12)]
        for rank, own in enumerate(events)
    }
    tracesync.fix(write_trace(tmp_path / "in", events, offsets=offsets), tmp_path / "out")
    assert max(errors_of(tmp_path / "out", [np.array([event[0] for event in own]) for own in true])) < 2000
