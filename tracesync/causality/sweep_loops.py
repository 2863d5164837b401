# mypy: disable-error-code="valid-type, no-any-return, has-type, attr-defined"
"""Goes through all that matched messages and collectives order, under some timeline, a block at a time."""

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.tracesync.causality.rows import (
    ANY_ONE,
    GIVES,
    NEEDS,
    ONLY_LOWER,
    TO_ROOT,
    End,
    Gathering,
    Link,
    Ordering,
)
from cython.cimports.tracesync.causality.sweep_loops import Caller
from cython.cimports.tracesync.clocks.cursor import Cursor, cursor_map, cursor_on

from tracesync.causality.rows import Purpose
from tracesync.clocks.arrays import Ints, Rows
from tracesync.clocks.maps import MapTable

BLOCK = cython.declare(cython.Py_ssize_t, 256)  # stays in the first cache


class Sweep:
    """A collective gives one row for each rank that needs others: from the last of them to enter.

    For repair, it passes through a made-up process instead, with a row from each giver and one to each needer. That
    stays true when entries move, and still takes O(ranks) rows. Hubs have higher numbers than any process.
    """

    def __init__(
        self, links: Rows, gatherings: Rows, members: Rows, maps: MapTable, map_of_process: Ints, purpose: int
    ) -> None:
        self.links, self.gatherings, self.members = links, gatherings, members
        self.starts, self.local, self.offset = maps.starts, maps.local_ticks, maps.offset_ticks
        self.map_of_process, self.hubs, self.fitting = map_of_process, purpose == Purpose.REPAIR, purpose == Purpose.FIT
        widest: cython.Py_ssize_t = gatherings["members"].max(initial=0)
        self.memory = np.empty(widest * cython.sizeof(Caller) + (BLOCK + 2 * widest) * cython.sizeof(Ordering), "u1")
        self.callers = cython.cast(cython.pointer[Caller], cython.cast(int64_t, self.memory.ctypes.data))
        self.block = cython.cast(cython.pointer[Ordering], self.callers + widest)

    def next_block(self) -> cython.Py_ssize_t:
        """Fill `block`, and return its length: 0 at the end. It holds whole collectives, or one link's messages."""
        self.filled = 0
        while not self.filled and self.part < self.links.shape[0] + self.gatherings.shape[0]:
            if self.part < self.links.shape[0]:
                self._messages(cython.address(self.links[self.part]))
            else:
                self._collectives(cython.address(self.gatherings[self.part - self.links.shape[0]]))
        return self.filled

    def _cursor(self, process: int64_t) -> Cursor:
        first: int64_t = self.starts[self.map_of_process[process]]
        knots: int64_t = self.starts[self.map_of_process[process] + 1] - first
        return cursor_on(cython.address(self.local[first]), cython.address(self.offset[first]), knots)

    def _messages(self, link: cython.pointer[cython.const[Link]]) -> cython.void:
        sends: cython.pointer[End] = cython.cast(cython.pointer[End], link.sends) + self.done
        receives: cython.pointer[End] = cython.cast(cython.pointer[End], link.receives) + self.done
        source: int64_t = link.source
        target: int64_t = link.target
        sender: Cursor = self._cursor(source)
        receiver: Cursor = self._cursor(target)
        block: cython.pointer[Ordering] = self.block
        count: cython.Py_ssize_t = min(BLOCK, link.count - self.done)
        i: cython.Py_ssize_t
        for i in range(count):
            block[i].sent_ticks = cursor_map(cython.address(sender), sends[i].ticks)
            block[i].received_ticks = cursor_map(cython.address(receiver), receives[i].ticks)
            block[i].source, block[i].target, block[i].kind, block[i].opens = source, target, 0, 1
            block[i].send_position, block[i].receive_position = sends[i].position, receives[i].position
        self.filled = count
        self.done += count
        if self.done == link.count:
            self.part, self.done = self.part + 1, 0

    def _collectives(self, gathering: cython.pointer[cython.const[Gathering]]) -> cython.void:
        i: int64_t
        caller: cython.pointer[Caller]
        if not self.done:
            for i in range(gathering.members):
                caller = self.callers + i
                caller.process = self.members[gathering.first_member + i].process
                caller.group = self.members[gathering.first_member + i].group
                caller.cursor = self._cursor(caller.process)
        # Latency depends on the operation, and grows with the size of the communicator.
        size: uint32_t = (gathering.members > 2) + (gathering.members > 16) + (gathering.members > 256)
        while self.filled < BLOCK and self.done < gathering.count:
            needing: int64_t = 0
            for i in range(gathering.members):
                caller = self.callers + i
                caller.call = cython.cast(cython.pointer[End], self.members[gathering.first_member + i].address)
                caller.call += 2 * (gathering.first + self.done)
                caller.entered_ticks = cursor_map(cython.address(caller.cursor), caller.call[0].ticks)
                caller.left_ticks = cursor_map(cython.address(caller.cursor), caller.call[1].ticks)
                needing += caller.call[1].tag & NEEDS != 0
            first: cython.Py_ssize_t = self.filled
            for i in range(1 + gathering.inter):
                if self.callers.call[1].tag & ANY_ONE:
                    self._order_any(gathering, i, i ^ gathering.inter)
                else:
                    self._order(gathering, i, i ^ gathering.inter)
            kind: uint32_t = 1 + (self.callers.call[1].tag & 0xFF) + 32 * size + (TO_ROOT if needing == 1 else 0)
            for i in range(first, self.filled):
                self.block[i].kind, self.block[i].opens = kind, i == first
            self.done += 1
        if self.done == gathering.count:
            self.part, self.done = self.part + 1, 0

    def _order(
        self, gathering: cython.pointer[cython.const[Gathering]], giving: int64_t, needing: int64_t
    ) -> cython.void:
        """From the givers of one group to the needers of one. A scan's givers join as the ranks rise."""
        only_lower: cython.bint = self.callers.call[1].tag & ONLY_LOWER
        hub: int64_t = self.map_of_process.shape[0] + 2 * (self.callers.process << 32 | self.callers.call.position)
        latest: cython.pointer[Caller] = cython.NULL
        row: cython.pointer[Ordering]
        caller: cython.pointer[Caller]
        likely_last: cython.pointer[Caller] = cython.NULL
        joined: int64_t = 0
        doubtful: cython.bint = self.fitting and not only_lower and not gathering.inter
        i: int64_t
        for i in range(gathering.members):
            while joined < (i if only_lower else gathering.members):
                caller = self.callers + joined
                joined += 1
                if caller.group == giving and caller.call[1].tag & GIVES:
                    if not latest or caller.entered_ticks > latest.entered_ticks:
                        latest = caller
                    if self.hubs:
                        row = self._emit(caller, caller)
                        row.target, row.received_ticks = hub + giving, latest.entered_ticks
                        row.receive_position = 2 * joined
            caller = self.callers + i
            if latest != cython.NULL and caller.group == needing and caller.call[1].tag & NEEDS:
                if doubtful and not likely_last:
                    likely_last = self._really_last(latest, gathering.members)
                in_order: cython.bint = latest.entered_ticks <= caller.left_ticks
                row = self._emit(likely_last if doubtful and in_order else latest, caller)
                if self.hubs:
                    row.source, row.send_position = hub + giving, 2 * joined + 1

    def _really_last(self, latest: cython.pointer[Caller], members: int64_t) -> cython.pointer[Caller]:
        """A rank that waited long was not the last to enter, whatever a wrong timeline says. The briefest was."""
        if not latest.call[1].tag & NEEDS:
            return latest
        briefest: cython.pointer[Caller] = latest
        i: int64_t
        for i in range(members):
            caller: cython.pointer[Caller] = self.callers + i
            brief: cython.bint = caller.left_ticks - caller.entered_ticks < briefest.left_ticks - briefest.entered_ticks
            if brief and caller.call[1].tag & GIVES and caller.call[1].tag & NEEDS:
                briefest = caller
        waited_ticks: int64_t = latest.left_ticks - latest.entered_ticks
        return briefest if waited_ticks // 8 > briefest.left_ticks - briefest.entered_ticks else latest

    def _order_any(
        self, gathering: cython.pointer[cython.const[Gathering]], giving: int64_t, needing: int64_t
    ) -> cython.void:
        """A rank that receives anything cannot leave before the first other giver has entered."""
        first: cython.pointer[Caller] = cython.NULL
        second: cython.pointer[Caller] = cython.NULL
        caller: cython.pointer[Caller]
        i: int64_t
        for i in range(gathering.members):
            caller = self.callers + i
            if caller.group == giving and caller.call[1].tag & GIVES:
                if not first or caller.entered_ticks < first.entered_ticks:
                    first, second = caller, first
                elif not second or caller.entered_ticks < second.entered_ticks:
                    second = caller
        for i in range(gathering.members):
            caller = self.callers + i
            giver: cython.pointer[Caller] = second if caller == first else first
            if giver != cython.NULL and caller.group == needing and caller.call[1].tag & NEEDS:
                self._emit(giver, caller)

    def _emit(
        self, giver: cython.pointer[cython.const[Caller]], needer: cython.pointer[cython.const[Caller]]
    ) -> cython.pointer[Ordering]:
        row: cython.pointer[Ordering] = self.block + self.filled
        row.source, row.sent_ticks, row.send_position = giver.process, giver.entered_ticks, giver.call[0].position
        row.target, row.received_ticks, row.receive_position = (
            needer.process,
            needer.left_ticks,
            needer.call[1].position,
        )
        self.filled += 1
        return row
