# mypy: disable-error-code="valid-type, untyped-decorator, index, no-any-return"
"""Decodes the records of one chunk of definitions, markers or snapshots, by the layouts in records.py."""

from collections.abc import Container
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.libc.string import memchr, memcpy
from cython.cimports.tracesync.traces.otf2.values import (
    BIG_ENDIAN_MARK,
    END_OF_CHUNK,
    END_OF_FILE,
    HEADER_BYTES,
    TIMESTAMP,
    TIMESTAMP_BYTES,
    Fields,
    fields_in,
    frame,
    malformed,
    take_byte,
    take_compressed,
    take_fixed,
)


class MalformedError(Exception):
    """A record's fields do not fit its length. The argument is where it starts."""


def decode(
    data: bytes, layouts: dict[int, bytes], timed: cython.bint, column: cython.int, among: Container[Any] | None
) -> tuple[list[tuple[int, int, int, int, list[Any]]], int, int]:
    """The records that have a layout, as (id, start, start of fields, stop, values); where the whole records of
    the chunk stop; and how many those are.

    `data` begins with a sound header. With `among`, only records whose value in `column` is among those are kept.
    """
    base: cython.pointer[cython.const[uint8_t]] = data
    end: cython.pointer[cython.const[uint8_t]] = base + len(data)
    at: cython.pointer[cython.const[uint8_t]] = base + HEADER_BYTES
    stop: cython.pointer[cython.const[uint8_t]]
    first: cython.pointer[cython.const[uint8_t]] = cython.NULL
    big: cython.bint = base[1] == BIG_ENDIAN_MARK
    fields = cython.declare(Fields)
    count: int64_t = 0
    found = []
    while at < end and at[0] != END_OF_CHUNK and at[0] != END_OF_FILE:
        if timed and at[0] == TIMESTAMP:
            first = at + 1
            stop = at + TIMESTAMP_BYTES if end - at >= TIMESTAMP_BYTES else cython.NULL
        else:
            stop = frame(at, end, big, cython.address(first))
        if not stop:
            break
        layout = layouts.get(at[0])
        if layout is not None:
            fields = fields_in(first, stop, end, big)
            values = take_all(cython.address(fields), layout, column, among)
            if malformed(cython.address(fields)):
                raise MalformedError(at - base)
            if values is not None:
                found.append((at[0], at - base, first - base, stop - base, values))
        count += 1
        at = stop
    return found, at - base, count


def numbers(data: bytes, big: cython.bint, count: int) -> Any:
    """That many compressed integers, or None if `data` does not hold them."""
    base: cython.pointer[cython.const[uint8_t]] = data
    fields: Fields = fields_in(base, base + len(data), base + len(data), big)
    values = take_list(cython.address(fields), min(count, len(data) + 1))
    return None if malformed(cython.address(fields)) else values


@cython.cfunc
def take_all(fields: cython.pointer[Fields], layout: bytes, column: cython.int, among: Any) -> Any:
    values: list[Any] = []
    optional: cython.bint = False
    letter: cython.char
    for letter in layout:
        if letter == ord("/"):
            optional = True
            continue
        values.append(None if optional and fields.at == fields.stop else take(fields, letter))
        if malformed(fields) or (among is not None and len(values) == column + 1 and values[column] not in among):
            return None
    return values


@cython.cfunc
def take(fields: cython.pointer[Fields], letter: cython.char) -> Any:
    start: cython.pointer[cython.const[uint8_t]] = fields.at
    bits: uint64_t
    real: cython.double = 0
    if letter == ord("i"):
        return take_compressed(fields, 4)
    if letter == ord("l"):
        return take_compressed(fields, 8)
    if letter == ord("s"):
        return cython.cast(int64_t, take_compressed(fields, 8))
    if letter == ord("b"):
        return take_byte(fields)
    if letter == ord("Q"):
        return take_fixed(fields)
    if letter == ord("d"):
        bits = take_fixed(fields)
        memcpy(cython.address(real), cython.address(bits), 8)
        return real
    if letter == ord("L"):
        return take_list(fields, take_compressed(fields, 4))
    if letter == ord("*"):
        fields.at = fields.stop
        return start[: fields.stop - start]
    nul: cython.pointer[uint8_t] = cython.cast(cython.pointer[uint8_t], memchr(start, 0, fields.stop - start))
    if not nul:
        fields.bad = True
        return None
    fields.at = nul + 1
    return start[: nul - start]


@cython.cfunc
def take_list(fields: cython.pointer[Fields], count: uint64_t) -> Any:
    if malformed(fields) or count > cython.cast(uint64_t, fields.stop - fields.at):  # Each takes a byte at least.
        fields.bad = True
        return None
    values = np.empty(count, np.uint64)
    view: uint64_t[::1] = values
    i: uint64_t
    for i in range(count):
        view[i] = take_compressed(fields, 8)
    return values
