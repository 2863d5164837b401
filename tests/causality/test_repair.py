"""All ranks stand on one host here, so no timeline can help, and only repair moves events."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from otf2.enums import CollectiveOp as Op

import tracesync
from tests.causality.programs import SUBSET, random_program
from tests.otf2_writer import collective, recv, send, thread, visit, write_trace
from tests.truth.reader import read


def repaired(folder, events, **options):
    """The analysis, and each location's new times."""
    ranks = 1 + max(location % 2**32 for location in (events if isinstance(events, dict) else range(len(events))))
    analysis = tracesync.fix(write_trace(folder / "in", events, hosts=["node"] * ranks, **options), folder / "out")
    return analysis, {location: times.tolist() for location, times in read(folder / "out/traces.otf2").times.items()}


@given(
    seed=st.integers(0, 10**6),
    ranks=st.integers(2, 6),
    skew_ticks=st.sampled_from([50, 300, 5000]),
    tick=st.sampled_from([1, 200]),
)
def test_no_violation_is_left_and_no_rank_runs_backwards(tmp_path_factory, seed, ranks, skew_ticks, tick):
    program = random_program(seed, ranks, 40, skew_ticks, tick)
    analysis, times = repaired(tmp_path_factory.mktemp("t"), program.events, comms={SUBSET: program.subset})
    assert program.violations(times) == (0, 0)
    assert analysis.after.violations == analysis.repair.cycles == 0
    assert all(own == sorted(own) for own in times.values())


def test_a_push_moves_only_the_receive_and_what_follows_closely(tmp_path):
    receiver = [(0, "Enter", "main"), recv(900, 0), *visit(940, 1200), (5000, "Leave", "main")]
    analysis, times = repaired(tmp_path, [[send(1000, 1)], receiver])
    assert times == {0: [1000], 1: [0, 1000, 1020, 1200, 5000]}
    assert (analysis.repair.pushes, analysis.repair.largest_ticks) == (1, 100)


def test_a_push_passes_on_through_messages_and_collectives(tmp_path):
    events = [
        [send(1000, 1), *collective(1001, 1002, Op.BARRIER.value)],
        [recv(900, 0), send(910, 2), *collective(920, 1003, Op.BARRIER.value)],
        [recv(915, 1), *collective(1000, 1001, Op.BARRIER.value)],
    ]
    _, times = repaired(tmp_path, events)
    assert times[2][0] == times[1][1] == 1005
    assert min(own[-1] for own in times.values()) == max(own[-2] for own in times.values())


def test_events_that_share_a_timestamp_are_split_where_they_must_be(tmp_path):
    _, times = repaired(tmp_path, [[send(100, 1), recv(100, 1)], [recv(120, 0), send(130, 0)]])
    assert times == {0: [100, 130], 1: [120, 130]}


@pytest.mark.parametrize("receiving", [1, thread(1, 1)])
def test_the_threads_of_a_process_keep_their_order(tmp_path, receiving):
    other = thread(1, 1) if receiving == 1 else 1
    events = {
        0: [send(1000, 1)],
        receiving: [recv(500, 0), *visit(510, 700)],
        other: [*visit(400, 500), *visit(520, 690)],
    }
    _, times = repaired(tmp_path, dict(sorted(events.items())))
    before, after = np.array([500, 510, 700, 400, 500, 520, 690]), np.array(times[receiving] + times[other])
    assert after[0] == 1000
    assert np.array_equal(np.sign(before[:, None] - before), np.sign(after[:, None] - after))


def test_a_causal_cycle_is_reported_and_all_else_is_repaired(cli, tmp_path):
    events = [[recv(100, 1), send(200, 1), send(9000, 2)], [recv(190, 0), send(400, 0)], [recv(8000, 0)]]
    analysis, times = repaired(tmp_path, events)
    assert (analysis.repair.cycles, analysis.after.reversed) == (1, 1)
    assert (times[0][0], times[1][0], times[2][0]) == (100, 200, 9000)
    assert tracesync.check(tmp_path / "out").reversed == 1
    assert "Cycles: 1 violation cannot be repaired" in cli("fix", "in").stdout


def test_a_cycle_through_a_collective_names_real_ranks(tmp_path):
    events = [
        [*collective(100, 110, Op.BARRIER.value), send(120, 1)],
        [recv(500, 0), *collective(510, 520, Op.BARRIER.value)],
    ]
    analysis, _ = repaired(tmp_path, events)
    assert analysis.after.pairs.tolist() == [(1, 0, 0, 1, 400)]


def test_a_thread_that_was_forked_at_the_tick_of_a_pushed_receive_moves_with_it(tmp_path):
    main = [send(2000, 0, tag=5), recv(2000, 0), *visit(2000, 3000, "fork")]
    events = {0: [send(50_000, 1), recv(60_000, 1, tag=5)], 1: main, thread(1, 1): visit(2000, 3000)}
    _, times = repaired(tmp_path, events)
    assert times[1] == [2000, 50_000, *times[thread(1, 1)]] == [2000, 50_000, 50_000, 50_500]


def test_many_small_violations_within_a_host_move_only_their_receives(tmp_path):
    sent = range(1000, 10_000, 1000)
    _, times = repaired(
        tmp_path, [[send(t, 1) for t in sent], [(0, "Enter", "main"), *(recv(t - 50, 0) for t in sent)]]
    )
    assert times == {0: [*sent], 1: [0, *sent]}
