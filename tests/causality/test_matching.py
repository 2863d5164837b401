import pytest
from hypothesis import given
from hypothesis import strategies as st
from otf2.enums import CollectiveOp as Op

import tracesync
from tests.causality.programs import SUBSET, random_program
from tests.otf2_writer import NONE_32, ROOT_SELF, ROOT_THIS_GROUP, SELF, collective, recv, send, thread, write_trace


@pytest.fixture
def checked(tmp_path):
    return lambda events, **options: tracesync.check(write_trace(tmp_path / "in", events, **options))


@given(seed=st.integers(0, 10**6), ranks=st.integers(2, 6), skew_ticks=st.sampled_from([0, 100, 1000]))
def test_check_counts_what_brute_force_counts(tmp_path_factory, seed, ranks, skew_ticks):
    program = random_program(seed, ranks, 40, skew_ticks)
    found = tracesync.check(
        write_trace(tmp_path_factory.mktemp("t") / "in", program.events, comms={SUBSET: program.subset})
    )
    assert (found.messages, found.collectives) == (len(program.messages), len(program.collectives))
    assert (found.reversed, found.broken) == program.violations(program.times)
    assert found.unmatched == found.unmatched_collectives == 0


def test_receives_match_in_the_order_of_posting(checked):
    receiver = [(1, "MpiIrecvRequest", 1), (2, "MpiIrecvRequest", 2), (150, "MpiIrecv", 0, 0, 0, 8, 2)]
    found = checked([[send(100, 1), send(200, 1)], [*receiver, (300, "MpiIrecv", 0, 0, 0, 8, 1)]])
    assert (found.reversed, found.pairs["worst_ticks"].tolist()) == (1, [50])


def test_a_channel_that_does_not_add_up_is_counted_and_leaves_the_others_alone(checked):
    found = checked([[send(100, 1, 1), send(200, 1, 1), send(300, 1, 2)], [recv(50, 0, 1), recv(60, 0, 2)]])
    assert (found.messages, found.reversed, found.unmatched) == (1, 1, 3)


def test_cancelled_and_unfinished_requests_take_no_message(checked):
    sender = [(10, "MpiIsend", 1, 0, 0, 8, 5), (20, "MpiRequestCancelled", 5), send(100, 1)]
    receiver = [(1, "MpiIrecvRequest", 1), (2, "MpiRequestCancelled", 1), (3, "MpiIrecvRequest", 2), recv(50, 0)]
    found = checked([sender, receiver])
    assert (found.messages, found.reversed, found.unmatched) == (1, 1, 0)


def test_threads_of_a_process_share_its_channels_and_requests(checked):
    events = {
        0: [send(100, 1), send(300, 1)],
        thread(0, 1): [send(200, 1)],
        1: [(5, "MpiIrecvRequest", 9), recv(190, 0), recv(310, 0)],
        thread(1, 1): [(400, "MpiIrecv", 0, 0, 0, 8, 9)],
    }
    found = checked(events)
    assert (found.messages, found.reversed, found.pairs["worst_ticks"].tolist()) == (3, 1, [10])


def test_proc_null_is_no_peer_and_comm_self_is_the_caller(checked):
    own = [send(1, NONE_32), send(2, NONE_32 - 1), send(3, 0, comm=1), recv(4, 0, comm=1)]
    found = checked([[send(1, NONE_32)], own], comms={1: SELF})
    assert (found.messages, found.reversed, found.unmatched) == (1, 0, 0)


@pytest.mark.parametrize(
    ("op", "root", "early", "late", "broken"),
    [
        (Op.BARRIER, NONE_32, (0, 0), (0, 0), 1),
        (Op.ALLREDUCE, NONE_32, (0, 0), (0, 0), 0),
        (Op.BCAST, 0, (8, 0), (0, 8), 0),
        (Op.BCAST, 1, (0, 8), (8, 0), 1),
        (Op.BCAST, 1, (0, 0), (0, 0), 0),
        (Op.REDUCE, 1, (8, 0), (8, 8), 0),
        (Op.REDUCE, 0, (8, 8), (8, 0), 1),
        (Op.GATHERV, 0, (8, 8), (0, 0), 0),
        (Op.SCATTERV, 1, (0, 0), (8, 8), 0),
        (Op.ALLGATHERV, NONE_32, (8, 8), (0, 8), 0),
        (Op.ALLTOALLV, NONE_32, (8, 8), (8, 8), 1),
        (Op.ALLTOALLW, NONE_32, (8, 0), (0, 8), 0),
        (Op.SCAN, NONE_32, (8, 8), (8, 8), 0),
        (Op.CREATE_HANDLE, NONE_32, (0, 0), (0, 0), 0),
    ],
)
def test_rank_0_may_leave_before_rank_1_enters_unless_it_needs_its_data(checked, op, root, early, late, broken):
    found = checked([collective(10, 20, op.value, root, 0, *early), collective(30, 40, op.value, root, 0, *late)])
    assert found.broken == broken


def test_a_sparse_alltoallv_lets_one_pair_finish_before_another_begins(checked):
    calls = [collective(begin, begin + 10, Op.ALLTOALLV.value) for begin in (10, 12, 100, 102)]
    assert checked(calls).broken == 0


def test_ranks_that_disagree_about_their_collectives_are_not_guessed_at(tmp_path):
    barrier, late = collective(10, 20, Op.BARRIER.value), collective(30, 40, Op.BARRIER.value)
    unequal = tracesync.check(write_trace(tmp_path / "a", [barrier, [*late, *collective(50, 60, Op.BARRIER.value)]]))
    other = tracesync.check(write_trace(tmp_path / "b", [barrier, collective(30, 40, Op.ALLREDUCE.value)]))
    assert [(found.broken, found.unmatched_collectives) for found in (unequal, other)] == [(0, 3), (0, 2)]


def test_an_inter_communicator_orders_each_group_after_the_other(tmp_path):
    def found(name, events):
        result = tracesync.check(write_trace(tmp_path / name, events, inter_comms={1: ([0, 1], [3, 2])}))
        return result.reversed, result.broken

    def calls(op, times, roots=(NONE_32,) * 4):
        return [collective(*span, op.value, root, 1) for span, root in zip(times, roots, strict=True)]

    assert found("message", [[], [send(100, 0, comm=1)], [], [recv(90, 1, comm=1)]]) == (1, 0)
    assert found("own", calls(Op.BARRIER, [(10, 20), (30, 40), (5, 50), (5, 50)])) == (0, 0)
    assert found("other", calls(Op.BARRIER, [(10, 60), (30, 60), (5, 20), (5, 50)])) == (0, 1)
    roots = ROOT_THIS_GROUP, ROOT_SELF, 1, 1
    assert found("bystander", calls(Op.BCAST, [(90, 99), (10, 20), (5, 30), (5, 30)], roots)) == (0, 0)
    assert found("root", calls(Op.BCAST, [(1, 2), (40, 50), (5, 30), (5, 60)], roots)) == (0, 1)


def test_long_runs_with_many_tags_pair_up(checked):
    count = 20_000
    sends = [send(10 * i, 1, tag=i) for i in range(count)]
    receives = [recv(10 * i + 5, 0, tag=i ^ 1) for i in range(count)]
    found = checked([sends, receives])
    assert (found.messages, found.reversed) == (count, count // 2)
