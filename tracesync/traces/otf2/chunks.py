"""Reading and editing the files that hold no events: definitions, markers and snapshots."""

import struct
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, Output, damaged
from tracesync.traces.limits import MAX_DEFINITION_BYTES
from tracesync.traces.otf2.record_loops import MalformedError, decode
from tracesync.traces.otf2.records import UNDEFINED_64

BYTE_ORDERS = {b"\3\x42": "<", b"\3\x23": ">"}
"""The first bytes of a chunk or an anchor, and what they mean to `struct`."""
CHUNK_SIZES = range(2**18, 2**24 + 1)
HEADER_BYTES = 18
EMPTY_HEADER = b"\3\x42" + (1).to_bytes(8, "little") + bytes(8)
END_OF_FILE = b"\2\1"
LONG_LENGTH = 0xFF

Record = tuple[int, int, int, int, list[Any]]
"""Its id; where in its chunk it starts, its fields start, and it stops; and the values of its layout."""


@dataclass(frozen=True)
class Chunk:
    data: bytes
    records: list[Record]
    """Those that were asked for."""
    stop: int
    """Where its whole records end."""
    count: int
    """Of all its whole records."""

    @property
    def big(self) -> bool:
        return BYTE_ORDERS[self.data[:2]] == ">"


class RecordFile:
    """Goes through a file chunk by chunk. Salvage ends at the first damage, and `cut_byte` then says where."""

    def __init__(self, file: Input, chunk_bytes: int, salvage: bool, timed: bool = False) -> None:
        if file.size_bytes > MAX_DEFINITION_BYTES:
            raise TracesyncError(f"{file.path}: over {MAX_DEFINITION_BYTES >> 30} GiB in one file; trace with a filter")
        self.file = file
        self.chunk_bytes = chunk_bytes
        self.salvage = salvage
        self.timed = timed
        self.cut_byte: int | None = None

    def chunks(
        self, layouts: dict[int, bytes], column: int = 0, among: Container[Any] | None = None
    ) -> Iterator[Chunk]:
        """With `among`, only records whose value in `column` is among those count as asked for."""
        for start in range(0, self.file.size_bytes + 1, self.chunk_bytes):
            data = self.file.read(start, self.chunk_bytes)
            if len(data) < HEADER_BYTES:
                return self._cut(start + len(data), "the file is cut short")
            if data[:2] not in BYTE_ORDERS:
                return self._cut(start, "no OTF2 chunk begins")
            try:
                chunk = Chunk(data, *decode(data, layouts, self.timed, column, among))
            except MalformedError as error:
                raise malformed(self.file.path, start + error.args[0]) from None
            yield chunk
            mark = data[chunk.stop : chunk.stop + 1]
            if mark == END_OF_FILE[:1]:
                return None
            if mark != b"\0" or len(data) < self.chunk_bytes:
                last = start + len(data) == self.file.size_bytes
                return self._cut(start + chunk.stop, "the file is cut short" if last else "a record is damaged")

    def _cut(self, byte: int, cause: str) -> None:
        if not self.salvage:
            raise damaged(self.file.path, byte, cause)
        self.cut_byte = byte


def malformed(path: str | Path, byte: int) -> TracesyncError:
    return TracesyncError(f"{path}: the record at byte {byte} is malformed; restore the file from a whole copy")


def compressed(value: int, big: bool) -> bytes:
    if value == UNDEFINED_64:
        return b"\xff"
    count = (value.bit_length() + 7) // 8
    return bytes([count]) + value.to_bytes(count, "big" if big else "little")


def framed(id_: int, fields: bytes, big: bool) -> bytes:
    if len(fields) < LONG_LENGTH:
        return bytes([id_, len(fields)]) + fields
    return bytes([id_, LONG_LENGTH]) + len(fields).to_bytes(8, "big" if big else "little") + fields


def write_edited(
    chunks: Iterable[Chunk], edit: Callable[[Record, bool], bytes | None], chunk_bytes: int, output: Output
) -> int:
    """Write the chunks with each record asked for replaced by its `edit`, unless that is None. Returns the number
    of records read. What no longer fits a chunk moves to the next.
    """
    count = 0
    filling = bytearray(EMPTY_HEADER)
    for chunk in chunks:
        count += chunk.count
        header = chunk.data[:HEADER_BYTES]
        for piece in filter(None, _pieces(chunk, edit)):
            if HEADER_BYTES + len(piece) >= chunk_bytes:
                raise TracesyncError(
                    f"{output.path}: a record fills a whole chunk; trace with larger definition chunks"
                )
            if len(filling) == HEADER_BYTES:
                filling[:] = header
            elif len(filling) + len(piece) >= chunk_bytes or filling[:2] != header[:2]:
                output.write(filling.ljust(chunk_bytes, b"\0"))
                filling[:] = header
            filling += piece
    output.write((filling + END_OF_FILE)[:chunk_bytes])
    return count


def _pieces(chunk: Chunk, edit: Callable[[Record, bool], bytes | None]) -> Iterator[bytes]:
    done = HEADER_BYTES
    for record in chunk.records:
        if (replacement := edit(record, chunk.big)) is not None:
            yield chunk.data[done : record[1]]
            yield replacement
            done = record[3]
    yield chunk.data[done : chunk.stop]


def guess_chunk_bytes(paths: Iterable[Path]) -> int:
    """The chunk size of files whose anchor is lost: where the largest has a second header, behind padding."""
    largest = max(paths, key=lambda path: path.stat().st_size, default=None)
    if largest is None:
        return CHUNK_SIZES[0]
    with Input(largest) as file:
        data = file.read(0, CHUNK_SIZES[-1] + HEADER_BYTES)
    if len(data) >= HEADER_BYTES and data[:2] in BYTE_ORDERS:
        # The second chunk's first number follows the first chunk's last one. Definitions have 0 and 1.
        number = struct.Struct(BYTE_ORDERS[data[:2]] + "Q")
        following = number.pack((number.unpack_from(data, 10)[0] + 1) % 2**64)
        found = data.find(b"\0" + data[:2] + following, CHUNK_SIZES[0] - 1)
        if found + 1 in CHUNK_SIZES:
            return found + 1
    return min(max(CHUNK_SIZES[0], 1 << len(data).bit_length()), CHUNK_SIZES[-1])
