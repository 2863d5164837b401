"""The anchor file: finding it, reading it, and making one where a killed job left none."""

import struct
from dataclasses import dataclass
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, damaged
from tracesync.traces.otf2.chunks import BYTE_ORDERS, CHUNK_SIZES, guess_chunk_bytes

SUFFIX = ".otf2"
MAGIC = b"OTF2\0"
MAX_ANCHOR_BYTES = 2**18
"""libotf2 writes the anchor into one chunk of the least size."""
MAX_TRACE_FORMAT = 2
POSIX, SION, UNCOMPRESSED = 1, 2, 1
_HEAD = "2s5s2B3BQQBBQQ"
_HEAD_BYTES = struct.calcsize("<" + _HEAD)


@dataclass(frozen=True)
class Anchor:
    data: bytes
    event_chunk_bytes: int
    definition_chunk_bytes: int
    creator: str
    stale: bool = False
    """Salvage made it, or made its counts untrue."""

    def counting(self, locations: int, definitions: int) -> bytes:
        """The file's bytes with other counts."""
        counts = struct.pack(BYTE_ORDERS[self.data[:2]] + "QQ", locations, definitions)
        return self.data[: _HEAD_BYTES - len(counts)] + counts + self.data[_HEAD_BYTES:]


def find_anchors(path: Path) -> list[Path]:
    """The anchors that a path stands for. One that a killed job never wrote is listed under the name it would have."""
    if not path.is_dir():
        return [path] if path.suffix == SUFFIX else []
    if anchors := sorted(entry for entry in path.glob("*" + SUFFIX) if not entry.is_dir()):
        return anchors
    if (beside := Path(f"{path}{SUFFIX}")).is_file() and any(path.glob("*.evt")):
        return [beside]
    return sorted({path / (file.parent.name + SUFFIX) for name in ("*/0.evt", "*/0.def") for file in path.glob(name)})


def read_anchor(path: Path, salvage: bool) -> Anchor:
    try:
        with Input(path) as file:
            data = file.read(0, MAX_ANCHOR_BYTES)
    except FileNotFoundError:
        data = None
    if data and not any((mark + MAGIC).startswith(data[:7]) for mark in BYTE_ORDERS):
        raise TracesyncError(f"{path}: not an OTF2 anchor file, by its first bytes; name the one that the tracer wrote")
    if data and (anchor := _parse(path, data)):
        return anchor
    if not path.with_suffix(".def").exists():
        raise no_definitions(path.with_suffix(".def")) if data is None else _not_whole(path, data)
    if not salvage:
        if data is None:
            raise damaged(path, None, "the anchor file is missing")
        raise damaged(path, len(data), "the file is cut short")
    return _rebuild(path)


def no_definitions(path: Path) -> TracesyncError:
    return TracesyncError(
        f"{path}: the global definitions are missing, as after a job killed before its tracer ended, and events "
        "mean nothing without them; restore the file, or trace the job again"
    )


def _not_whole(path: Path, data: bytes) -> TracesyncError:
    return TracesyncError(
        f"{path}: the anchor file ends at byte {len(data)}, and no {path.stem}.def lies beside it; copy the trace again"
    )


def _parse(path: Path, data: bytes) -> Anchor | None:
    """None if the file is cut short."""
    if len(data) < _HEAD_BYTES:
        return None
    order = BYTE_ORDERS[data[:2]]
    _, _, version, trace_format, *release, events, definitions, substrate, compression, _, _ = struct.unpack_from(
        order + _HEAD, data
    )
    if trace_format > MAX_TRACE_FORMAT:
        cause = f"OTF2 {'.'.join(map(str, release))} wrote it in trace format {trace_format}, which is too new"
        raise TracesyncError(f"{path}: {cause}; update tracesync")
    if substrate == SION:
        raise TracesyncError(f"{path}: SION containers are not supported; trace with SCOREP_TRACING_USE_SION=false")
    if substrate != POSIX:
        raise TracesyncError(f"{path}: file substrate {substrate} holds no plain files; trace with the POSIX substrate")
    if compression != UNCOMPRESSED:
        raise TracesyncError(f"{path}: compression (zlib) is not supported; trace without compression")
    if events not in CHUNK_SIZES or definitions not in CHUNK_SIZES:
        raise TracesyncError(
            f"{path}: the chunk sizes at byte 12 lie outside 256 KiB to 16 MiB; remove the file, "
            "and `tracesync fix --salvage` on its folder makes a new one"
        )
    *texts, rest = data[_HEAD_BYTES:].split(b"\0", 3)
    if len(texts) < 3 or not _tail_is_whole(rest, order, version):
        return None
    return Anchor(data, events, definitions, texts[1].decode(errors="replace"))


def _tail_is_whole(tail: bytes, order: str, version: int) -> bool:
    """The properties, the trace's id, the counts of snapshots and thumbnails, and the end mark."""
    if version < 2:
        return bool(tail)
    if len(tail) < 4:
        return False
    (properties,) = struct.unpack_from(order + "I", tail)
    *texts, rest = tail[4:].split(b"\0", 2 * properties)
    return len(texts) == 2 * properties and len(rest) > (8 if version < 3 else 16)


def _rebuild(path: Path) -> Anchor:
    events = guess_chunk_bytes(path.with_suffix("").glob("*.evt"))
    definitions = guess_chunk_bytes([path.with_suffix(".def"), *path.with_suffix("").glob("*.def")])
    head = struct.pack("<" + _HEAD, b"\3\x42", MAGIC, 3, 2, 3, 0, 0, events, definitions, POSIX, UNCOMPRESSED, 0, 0)
    tail = b"\0" * 3 + struct.pack("<IQII", 0, 0, 0, 0) + b"\2\1\0"
    return Anchor(head + tail, events, definitions, "", stale=True)
