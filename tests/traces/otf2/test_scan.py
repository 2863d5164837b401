"""The MPI events that a scan hands over."""

from tests.otf2_writer import ROOT_SELF, recv, send, visit, write_trace
from tests.traces.otf2.passes import calls
from tracesync.causality.calls import UNKNOWN_COMM, Kind, Op
from tracesync.traces.opening import open_trace

REQUEST, MESSAGE = 2**63 + 9, 2**40 + 3


def test_each_mpi_event_fills_its_fields(tmp_path):
    envelope = {"peer": 1, "comm": 1, "tag": 70000}
    rooted = {"op": Op.GATHERV, "comm": 1, "peer": ROOT_SELF, "sent": 0, "received": 1}
    cases = [
        (("MpiSend", 1, 5, 70000, 8), Kind.SEND, envelope),
        (("MpiIsend", 1, 5, 70000, 2**60, REQUEST), Kind.ISEND, envelope | {"request": REQUEST}),
        (("MpiIsendComplete", REQUEST), Kind.ISEND_DONE, {"request": REQUEST}),
        (("MpiRecv", 1, 5, 70000, 8, {0: 4}), Kind.RECV, envelope),
        (("MpiIrecvRequest", 0), Kind.IRECV_POST, {"request": 0}),
        (("MpiRequestTest", 0), None, {}),
        (("MpiIrecv", 1, 5, 70000, 0, REQUEST), Kind.IRECV_DONE, envelope | {"request": REQUEST}),
        (("MpiRequestCancelled", 2**64 - 1), Kind.CANCELLED, {"request": 2**64 - 1}),
        (("MpiProbe", 1, 5, 70000, 2**64 - 1), None, {}),
        (("MpiProbe", 1, 5, 70000, MESSAGE), Kind.MPROBE, envelope | {"message": MESSAGE}),
        (("MpiMrecv", MESSAGE, 8), Kind.MRECV, {"message": MESSAGE}),
        (("MpiImrecvRequest", MESSAGE, REQUEST), Kind.IMRECV_POST, {"message": MESSAGE, "request": REQUEST}),
        (("MpiImrecv", REQUEST, 8), Kind.IMRECV_DONE, {"request": REQUEST}),
        (("MpiCollectiveBegin",), Kind.COLLECTIVE_BEGIN, {}),
        (("MpiCollectiveEnd", 3, 5, ROOT_SELF, 0, 256), Kind.COLLECTIVE_END, rooted),
        (("NonBlockingCollectiveRequest", 6), Kind.ICOLLECTIVE_POST, {"request": 6}),
        (("NonBlockingCollectiveComplete", 3, 5, ROOT_SELF, 0, 256, 6), Kind.ICOLLECTIVE_DONE, rooted | {"request": 6}),
    ]
    events = [(100 + position // 2, *case[0]) for position, case in enumerate(cases * 2)]
    trace = open_trace(write_trace(tmp_path, [events, []], comms={5: [1, 0]}, offsets={0: [(0, 7), (9, 7)]}))
    expected = [
        {"position": position, "ticks": 100 + position // 2, "kind": kind} | fields
        for position, (_, kind, fields) in enumerate(cases * 2)
        if kind
    ]
    rows = calls(trace, 0)
    assert [{name: row[name] for name in want} for row, want in zip(rows, expected, strict=True)] == expected


def test_local_ids_of_communicators_go_through_dense_and_sparse_tables(tmp_path):
    events = [send(1, 0, comm=comm) for comm in (0, 1, 2, 700, 9)]
    comms, mappings = {2: [0, 1], 700: [1, 0]}, {0: [700, 5], 1: {9: 2, 700: 0}}
    trace = open_trace(write_trace(tmp_path, [events] * 3, comms=comms, comm_mappings=mappings))
    assert [calls(trace, stream)["comm"].tolist() for stream in range(3)] == [
        [2, UNKNOWN_COMM, 1, 2, UNKNOWN_COMM],
        [0, UNKNOWN_COMM, 1, 0, 1],
        [0, UNKNOWN_COMM, 1, 2, UNKNOWN_COMM],
    ]


def test_rows_come_in_order_across_blocks_and_chunks(tmp_path):
    events = [event for step in range(20000) for event in (*visit(3 * step, 3 * step + 1), recv(3 * step + 2, 0, step))]
    trace = open_trace(write_trace(tmp_path, [events]))
    rows = calls(trace, 0)
    assert rows["tag"].tolist() == list(range(20000))
    assert rows["position"].tolist() == rows["ticks"].tolist() == list(range(2, 60000, 3))
    extent, stream = trace.scan(0, len, int), trace.streams[0]
    assert (extent.events, extent.first_ticks, extent.last_ticks) == (60000, stream.first_ticks, stream.last_ticks)
    assert (stream.first_ticks, stream.last_ticks) == (0, 59999)


def test_the_first_visit_of_a_named_region_is_found(tmp_path):
    events = [(1, "Enter", "main"), (5, "Enter", "MPI_Init"), *visit(6, 7, "MPI_Init"), (9, "Leave", "MPI_Init")]
    trace = open_trace(write_trace(tmp_path, [events, [*visit(1, 2)]]))
    assert [trace.region_ticks(stream, ["MPI_Init_thread", "MPI_Init"]) for stream in (0, 1)] == [(5, 9), None]
    assert trace.region_ticks(0, ["main"]) is trace.region_ticks(0, ["absent"]) is None
