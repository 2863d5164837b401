"""The bytes of a record's file: a header, then cells of one size. docs/record-format.md describes them."""

import struct
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.errors import TracesyncError

MAGIC = b"TSYNCREC"
VERSION = 1
SUFFIX = ".stamps"
VALUES = 4
CELL = np.dtype([("kind", "u1"), ("used", "u1"), ("check", "<u2"), ("peer", "<u4"), ("values", "<i8", VALUES)])
ORIGIN_CLOCKS = ("monotonic", "realtime")

# The largest machines have some 160,000 hosts and 11 million cores.
MAX_CLOCKS = 2**20
MAX_RANKS = 2**24
MAX_FILE_BYTES = 2**30  # four months of probing, or 180,000 default rounds
MAX_ROUNDS = 2**18

_HEADER = struct.Struct("<8sIIQIIq")
_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_WITHOUT_CHECK = np.uint64(0xFFFFFFFF0000FFFF)


class Kind(IntEnum):
    HOST = 1
    RANKS = 2
    LOG = 3
    TREE = 4
    LINEAR = 5
    BARRIERS = 6
    ROUND = 7
    PROBE = 8
    ORIGIN = 9


class Launch(NamedTuple):
    """What the headers of one launch's files have in common."""

    token: int
    clocks: int
    ranks: int
    log_interval_ns: int


def pack_header(launch: Launch, clock: int) -> bytes:
    return _HEADER.pack(MAGIC, VERSION, clock, *launch)


def unpack_header(name: str, data: bytes) -> tuple[Launch, int] | None:
    """The launch and the file's clock, or None for a file that was cut short before its header was whole."""
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise TracesyncError(f"{name}: not a file of a tracesync record; move it out of the record's folder")
    if len(data) < _HEADER.size:
        return None
    _, version, clock, *shared = _HEADER.unpack_from(data)
    launch = Launch(*shared)
    if version != VERSION:
        raise TracesyncError(f"{name}: record format {version}, but this release reads {VERSION}; upgrade tracesync")
    if launch.clocks > MAX_CLOCKS or launch.ranks > MAX_RANKS:
        raise TracesyncError(f"{name}: more than the limit of {MAX_CLOCKS:,} hosts or {MAX_RANKS:,} ranks")
    if not clock < launch.clocks <= launch.ranks or not 0 < launch.log_interval_ns < 2**50:
        raise damaged(name, 0)
    return launch, clock


def damaged(name: str, byte: int) -> TracesyncError:
    return TracesyncError(f"{name}: damaged at byte {byte}; copy it again, or cut it there to keep what comes before")


def checks(cells: Rows) -> Ints:
    """The check that each cell must carry."""
    words = cells.view("<u8").reshape(-1, 1 + VALUES)
    mixed = ((words[:, 0] & _WITHOUT_CHECK) + np.uint64(1)) * _MIX
    for column in range(1, 1 + VALUES):
        mixed ^= mixed >> np.uint64(32)
        mixed += words[:, column]
        mixed *= _MIX
    return np.asarray(mixed >> np.uint64(48), np.int64)


def places(counts: Ints) -> Ints:
    """0, 1, ... within each of several runs that lie end to end."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts), np.int64)
