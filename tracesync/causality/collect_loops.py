# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return, attr-defined, arg-type"
"""Sorts the MPI events of one process into runs, in the order in which MPI matches them."""

from contextlib import suppress

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.tracesync.causality.calls import Call
from cython.cimports.tracesync.causality.rows import RECEIVED, SENT, End, Run
from cython.cimports.tracesync.causality.store_loops import Pile, Table

from tracesync.causality import rows
from tracesync.causality.calls import Kind, Op
from tracesync.clocks.arrays import Rows

Slot = cython.struct(ticks=int64_t, position=uint32_t, tag=uint32_t, run=uint32_t, complete=uint32_t)
"""An END, in the order of posting. A receive takes its slot when it is posted, and fills it when it completes."""

CHUNK_SLOTS = 1 << 19  # large enough for huge pages
SPARE_CHUNKS = 12  # 150 MB

SEND = cython.declare(uint8_t, Kind.SEND)
ISEND = cython.declare(uint8_t, Kind.ISEND)
ISEND_DONE = cython.declare(uint8_t, Kind.ISEND_DONE)
RECV = cython.declare(uint8_t, Kind.RECV)
IRECV_POST = cython.declare(uint8_t, Kind.IRECV_POST)
IRECV_DONE = cython.declare(uint8_t, Kind.IRECV_DONE)
CANCELLED = cython.declare(uint8_t, Kind.CANCELLED)
MPROBE = cython.declare(uint8_t, Kind.MPROBE)
MRECV = cython.declare(uint8_t, Kind.MRECV)
IMRECV_POST = cython.declare(uint8_t, Kind.IMRECV_POST)
IMRECV_DONE = cython.declare(uint8_t, Kind.IMRECV_DONE)
COLLECTIVE_BEGIN = cython.declare(uint8_t, Kind.COLLECTIVE_BEGIN)
COLLECTIVE_END = cython.declare(uint8_t, Kind.COLLECTIVE_END)
ICOLLECTIVE_POST = cython.declare(uint8_t, Kind.ICOLLECTIVE_POST)
ICOLLECTIVE_DONE = cython.declare(uint8_t, Kind.ICOLLECTIVE_DONE)
LAST_OP = cython.declare(uint8_t, max(Op))
SENDS = cython.declare(cython.int, rows.SENDS)
RECEIVES = cython.declare(cython.int, rows.RECEIVES)
COLLECTIVES = cython.declare(cython.int, rows.COLLECTIVES)


@cython.final
@cython.cclass
class Collector:
    chunks: list  # type: ignore[type-arg]
    spare: object
    next_slot: cython.pointer[Slot]
    chunk_end: cython.pointer[Slot]
    runs: Pile
    run_index: Table
    last_key: uint64_t[3]
    last_run: int64_t[3]
    # Slots that wait, by their address. Each kind has a table, so that a reused id cannot fill another kind's slot.
    sending: Table
    receiving: Table
    probed: Table
    probed_receiving: Table
    entered: Table
    blocked_in: Table

    def __init__(self, spare: object) -> None:
        """`spare` is a deque in which collectors leave chunks for each other: fresh pages cost more than all else."""
        self.chunks, self.spare = [], spare
        self.runs = Pile(rows.RUN)
        self.run_index, self.sending, self.receiving = Table(), Table(), Table()
        self.probed, self.probed_receiving, self.entered, self.blocked_in = Table(), Table(), Table(), Table()
        self.last_run = [-1, -1, -1]

    def feed(self, block: Rows, threads: cython.const[uint32_t][::1] = None) -> None:
        """Take CALL rows in order of time. `threads` tells each row's stream, where there are several."""
        calls: cython.const[Call][::1] = block
        if self.chunk_end - self.next_slot < 2 * calls.shape[0]:
            self._close_chunk()
            slots = max(2 * calls.shape[0], min(CHUNK_SLOTS, 4096 << 2 * len(self.chunks)))
            self.chunks.append(self._chunk(slots))
            self.next_slot = _first_slot(self.chunks[len(self.chunks) - 1])
            self.chunk_end = self.next_slot + cython.cast(cython.Py_ssize_t, slots)
        threaded: cython.bint = threads is not None
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(calls.shape[0]):
                self._note(cython.address(calls[i]), threads[i] if threaded else 0)

    def finish(self) -> tuple[Rows, Rows]:
        """RUN rows with the peers as stored, and the END rows that they point into."""
        self._close_chunk()
        runs = self.runs.rows()
        ends = np.empty(runs["count"].sum(), rows.END)
        runs["address"] = rows.addresses_in(ends, runs["count"])
        addresses: int64_t[::1] = runs["address"].copy()
        while self.chunks:
            chunk = self.chunks.pop(0)  # freed as we go, so that no message is held twice
            slot: cython.pointer[Slot] = _first_slot(chunk)
            last: cython.pointer[Slot] = slot + cython.cast(cython.Py_ssize_t, len(chunk) // cython.sizeof(Slot))
            with cython.nogil:
                while slot < last:
                    if slot.complete:
                        cython.cast(cython.pointer[End], addresses[slot.run])[0] = End(
                            slot.ticks, slot.position, slot.tag
                        )
                        addresses[slot.run] += cython.sizeof(End)
                    slot += 1
            if len(chunk.base) == CHUNK_SLOTS * cython.sizeof(Slot) and len(self.spare) < SPARE_CHUNKS:
                self.spare.append(chunk.base)
        return runs[runs["count"] > 0], ends

    def _chunk(self, slots: int) -> object:
        if slots == CHUNK_SLOTS:
            with suppress(IndexError):
                return self.spare.pop()
        return np.empty(slots * cython.sizeof(Slot), np.uint8)

    def _close_chunk(self) -> None:
        if self.chunks:
            chunk = self.chunks.pop()
            self.chunks.append(chunk[: (self.next_slot - _first_slot(chunk)) * cython.sizeof(Slot)])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _note(self, call: cython.pointer[cython.const[Call]], thread: uint32_t) -> cython.int:
        kind: uint8_t = call.kind
        slot: cython.pointer[Slot]
        if kind in (SEND, ISEND):
            slot = self._reserve(1)
            self._address(slot, call, SENDS)
            self._complete(slot, call)
            if kind == ISEND:
                _keep(self.sending, call.request, slot)
        elif kind in (RECV, IRECV_DONE):
            slot = cython.NULL if kind == RECV else _take(self.receiving, call.request)
            slot = slot if slot else self._reserve(1)
            self._address(slot, call, RECEIVES)
            self._complete(slot, call)
        elif kind == IRECV_POST:
            _keep(self.receiving, call.request, self._reserve(1))
        elif kind == ISEND_DONE:
            self.sending.take(call.request)
        elif kind in (COLLECTIVE_BEGIN, ICOLLECTIVE_POST):
            slot = self._reserve(2)
            slot.ticks, slot.position = call.ticks, call.position
            if kind == COLLECTIVE_BEGIN:
                _keep(self.blocked_in, thread, slot)
            else:
                _keep(self.entered, call.request, slot)
        elif kind in (COLLECTIVE_END, ICOLLECTIVE_DONE):
            slot = _take(self.blocked_in, thread) if kind == COLLECTIVE_END else _take(self.entered, call.request)
            if slot != cython.NULL and call.op <= LAST_OP:
                self._address(slot + 1, call, COLLECTIVES)
                self._complete(slot + 1, call)
                slot[1].tag = call.op | (SENT if call.sent else 0) | (RECEIVED if call.received else 0)
                slot.run, slot.tag, slot.complete = slot[1].run, call.peer, True
                self._run(slot.run).count += 1
        elif kind == MPROBE:
            slot = self._reserve(1)
            self._address(slot, call, RECEIVES)
            _keep(self.probed, call.message, slot)
        elif kind == IMRECV_POST:
            _keep(self.probed_receiving, call.request, _take(self.probed, call.message))
        elif kind in (MRECV, IMRECV_DONE):
            slot = _take(self.probed, call.message) if kind == MRECV else _take(self.probed_receiving, call.request)
            if slot:
                self._complete(slot, call)
        elif kind == CANCELLED and not _take(self.receiving, call.request):
            slot = _take(self.sending, call.request)
            if slot:
                slot.complete = False
                self._run(slot.run).count -= 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _reserve(self, count: cython.int) -> cython.pointer[Slot]:
        self.next_slot[0].complete = self.next_slot[count - 1].complete = False
        self.next_slot += count
        return self.next_slot - count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _run(self, index: int64_t) -> cython.pointer[Run]:
        return cython.cast(cython.pointer[Run], self.runs.data) + index

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _address(
        self, slot: cython.pointer[Slot], call: cython.pointer[cython.const[Call]], side: cython.int
    ) -> cython.int:
        # No group has 2^30 members, so all higher numbers, MPI_PROC_NULL among them, can share a run.
        peer: uint64_t = 0 if side == COLLECTIVES else min(call.peer, (1 << 30) - 1)
        key: uint64_t = cython.cast(uint64_t, call.comm) << 32 | peer << 2 | side
        if key != self.last_key[side] or self.last_run[side] < 0:
            index: cython.pointer[int64_t] = self.run_index.slot(key)
            if index[0] < 0:
                index[0] = self.runs.count
                cython.cast(cython.pointer[Run], self.runs.add(1))[0] = Run(0, side, call.comm, peer, 0, 0)
            self.last_key[side], self.last_run[side] = key, index[0]
        slot.run, slot.tag = self.last_run[side], call.tag
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _complete(self, slot: cython.pointer[Slot], call: cython.pointer[cython.const[Call]]) -> cython.void:
        slot.ticks, slot.position, slot.complete = call.ticks, call.position, True
        self._run(slot.run).count += 1


@cython.cfunc
def _first_slot(chunk: object) -> cython.pointer[Slot]:
    return cython.cast(cython.pointer[Slot], cython.cast(int64_t, chunk.ctypes.data))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def _keep(table: Table, key: uint64_t, slot: cython.pointer[Slot]) -> cython.int:
    table.slot(key)[0] = cython.cast(int64_t, slot)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take(table: Table, key: uint64_t) -> cython.pointer[Slot]:
    return cython.cast(cython.pointer[Slot], max(table.take(key), 0))
