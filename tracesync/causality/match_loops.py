# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""Pairs sends with receives, and finds whom each collective call orders."""

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tracesync.causality.rows import (
    ANY_ONE,
    GIVES,
    NEEDS,
    ONLY_LOWER,
    RECEIVED,
    SENT,
    End,
    Gathering,
    Link,
    Member,
    Run,
)
from cython.cimports.tracesync.causality.store_loops import Pile, Table

from tracesync.causality import calls
from tracesync.causality.rows import END

Channel = cython.struct(sends=int64_t, receives=int64_t, next=int64_t, left=int64_t)
ROOT_SELF = cython.declare(uint32_t, calls.ROOT_SELF)
ROOT_THIS_GROUP = cython.declare(uint32_t, calls.ROOT_THIS_GROUP)
ROLES = cython.declare(cython.const[uint8_t][:, ::1], np.array([calls.ROLES[op] for op in sorted(calls.Op)], np.uint8))
ALWAYS = cython.declare(uint8_t, calls.Who.ALWAYS)
MOVING = cython.declare(uint8_t, calls.Who.MOVING)
SENDING = cython.declare(uint8_t, calls.Who.SENDING)
RECEIVING = cython.declare(uint8_t, calls.Who.RECEIVING)
ROOT = cython.declare(uint8_t, calls.Who.ROOT)
LOWER = cython.declare(uint8_t, calls.Which.LOWER)
SOME = cython.declare(uint8_t, calls.Which.SOME)


def pack_runs(runs: cython.const[Run][::1], ends: End[::1]) -> None:
    """Copy the rows of these runs, one run after another."""
    i: cython.Py_ssize_t
    filled: int64_t = 0
    with cython.nogil:
        for i in range(runs.shape[0]):
            size: int64_t = runs[i].count * cython.sizeof(End)
            memcpy(cython.address(ends[filled]), cython.cast(cython.p_void, runs[i].address), size)
            filled += runs[i].count


def pair_up(links: Link[::1], receives: cython.const[int64_t][::1], cut: cython.const[uint8_t][::1]) -> None:
    """Rearrange each link's rows so that they pair up in order. Its count turns from sends to messages."""
    tags: Table = Table()
    channels: Pile = Pile(np.dtype((np.int64, 4)))
    spare: Pile = Pile(END)
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(links.shape[0]):
            link: cython.pointer[Link] = cython.address(links[i])
            if link.count != receives[i] or not _same_tags(link):
                _pair_by_tag(link, receives[i], cut[link.source] or cut[link.target], tags, channels, spare)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _same_tags(link: cython.pointer[Link]) -> cython.bint:
    sends: cython.pointer[End] = cython.cast(cython.pointer[End], link.sends)
    receives: cython.pointer[End] = cython.cast(cython.pointer[End], link.receives)
    i: int64_t = 0
    while i < link.count and sends[i].tag == receives[i].tag:
        i += 1
    return i == link.count


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _pair_by_tag(
    link: cython.pointer[Link], received: int64_t, cut: cython.bint, tags: Table, pile: Pile, spare: Pile
) -> cython.int:
    """A channel whose counts differ is dropped, unless a cut stream explains it: then its beginning is sound."""
    sends: cython.pointer[End] = cython.cast(cython.pointer[End], link.sends)
    receives: cython.pointer[End] = cython.cast(cython.pointer[End], link.receives)
    i: int64_t
    tags.reset(16)
    pile.count = spare.count = 0
    for i in range(link.count):
        _count(cython.address(sends[i]), True, tags, pile)
    for i in range(received):
        _count(cython.address(receives[i]), False, tags, pile)

    channels: cython.pointer[Channel] = cython.cast(cython.pointer[Channel], pile.data)
    channel: cython.pointer[Channel]
    filled: int64_t = 0
    for i in range(pile.count):
        channel = channels + i
        channel.left = min(channel.sends, channel.receives) if cut or channel.sends == channel.receives else 0
        filled += channel.sends
        channel.next = filled
    by_channel: cython.pointer[End] = cython.cast(cython.pointer[End], spare.add(link.count))
    for i in range(link.count - 1, -1, -1):
        channel = channels + sends[i].tag
        channel.next -= 1
        by_channel[channel.next] = sends[i]
    link.count = 0
    for i in range(received):
        channel = channels + receives[i].tag
        if channel.left:
            sends[link.count], receives[link.count] = by_channel[channel.next], receives[i]
            link.count += 1
            channel.next += 1
            channel.left -= 1
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _count(end: cython.pointer[End], is_send: cython.bint, tags: Table, pile: Pile) -> cython.int:
    """Count a row in its channel, whose number replaces the row's tag."""
    index: cython.pointer[int64_t] = tags.slot(end.tag)
    if index[0] < 0:
        index[0] = pile.count
        cython.cast(cython.pointer[Channel], pile.add(1))[0] = Channel(0, 0, 0, 0)
    end.tag = index[0]
    channel: cython.pointer[Channel] = cython.cast(cython.pointer[Channel], pile.data) + index[0]
    channel.sends += is_send
    channel.receives += not is_send
    return 0


def assign_roles(gatherings: cython.const[Gathering][::1], members: cython.const[Member][::1]) -> int:
    """Mark in each exit's tag whether it gives and needs. Returns how many calls disagree about their collective."""
    disputed: int64_t = 0
    i: cython.Py_ssize_t
    index: int64_t
    with cython.nogil:
        for i in range(gatherings.shape[0]):
            gathering: Gathering = gatherings[i]
            first: cython.pointer[cython.const[Member]] = cython.address(members[gathering.first_member])
            for index in range(gathering.first, gathering.first + gathering.count):
                if _agreed(first, gathering.members, gathering.inter, index):
                    _assign(first, gathering.members, gathering.inter, index)
                else:
                    disputed += gathering.members
    return disputed


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _call(member: cython.pointer[cython.const[Member]], index: int64_t) -> cython.pointer[End]:
    return cython.cast(cython.pointer[End], member.address) + 2 * index


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _agreed(
    members: cython.pointer[cython.const[Member]], count: int64_t, inter: cython.bint, index: int64_t
) -> cython.bint:
    first: cython.pointer[End] = _call(members, index)
    op: uint8_t = first[1].tag & 0xFF
    same_root: cython.bint = not inter and (ROLES[op, 0] == ROOT or ROLES[op, 1] == ROOT)
    i: int64_t
    for i in range(1, count):
        call: cython.pointer[End] = _call(members + i, index)
        if call[1].tag & 0xFF != op or (same_root and call[0].tag != first[0].tag):
            return False
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _assign(
    members: cython.pointer[cython.const[Member]], count: int64_t, inter: cython.bint, index: int64_t
) -> cython.void:
    op: uint8_t = _call(members, index)[1].tag & 0xFF
    needing: int64_t = 0
    i: int64_t
    call: cython.pointer[End]
    for i in range(count):
        call = _call(members + i, index)
        if inter and call[0].tag == ROOT_THIS_GROUP:
            continue
        is_root: cython.bint = call[0].tag == ROOT_SELF or (not inter and call[0].tag == members[i].rank)
        if _takes_part(ROLES[op, 0], call[1].tag, is_root):
            call[1].tag |= GIVES
        if _takes_part(ROLES[op, 1], call[1].tag, is_root):
            call[1].tag |= NEEDS
            needing += 1
    call = _call(members, index)
    if ROLES[op, 2] == LOWER:
        call[1].tag |= ONLY_LOWER
    elif ROLES[op, 2] == SOME and needing > 1:  # a lone receiver gets all that is sent
        call[1].tag |= ANY_ONE


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _takes_part(who: uint8_t, tag: uint32_t, is_root: cython.bint) -> cython.bint:
    if who == SENDING:
        return tag & SENT != 0
    if who == RECEIVING:
        return tag & RECEIVED != 0
    return who == ALWAYS or (tag & (SENT | RECEIVED) != 0 and (who == MOVING or is_root))
