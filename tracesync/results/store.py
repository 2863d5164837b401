"""timeline.h5: an Analysis as flat arrays. docs/timeline-format.md describes each of them."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tracesync.causality.census import Census
from tracesync.clocks.evidence import Offsets
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.models import ClockModel
from tracesync.errors import TracesyncError
from tracesync.record.measurement import Measurement
from tracesync.results.analysis import Analysis, Member, Repair

FILE_NAME = "timeline.h5"
FORMAT = "tracesync timeline"
VERSION = 1

_Array = NDArray[Any]
_COUNTS = ("messages", "reversed", "unmatched", "collectives", "broken", "unmatched_collectives")
_OFFSETS = {"local_ticks": np.int64, "offset_ticks": np.int64, "sigma_ticks": np.float64}
_KNOTS = {"local_ticks": np.int64, "offset_ticks": np.int64}
_ERRORS = {"error_local_ticks": np.int64, "error_ticks": np.float64}
_NO_CLOCK = ClockModel(ClockMap(*np.empty((2, 0), np.int64)), np.empty(0, np.int64), np.empty(0))


def save(analysis: Analysis, file: Path) -> None:
    """Equal analyses give equal bytes."""
    # Built in memory, because HDF5 meets a full disk only while closing, and then cannot close.
    image = io.BytesIO()
    # HDF5 1.10 is the first version with a checksum on every part of this file.
    with h5py.File(image, "w", libver=("v110", "v110"), track_times=False) as root:
        root.attrs["format"] = _encode(FORMAT)
        root.attrs["version"] = VERSION
        _write_analysis(root, analysis)
    try:
        file.unlink(missing_ok=True)  # A trace may bring a link of this name along, which must not be followed.
        file.write_bytes(image.getbuffer())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None


def load(file: Path) -> Analysis:
    """The analysis in a timeline.h5. Its `output` is the folder that the file lies in."""
    with file.open("rb") as contents:
        try:
            with h5py.File(contents, "r") as root:
                _check_version(root, file)
                return _read_analysis(root, file.parent)
        except (OSError, KeyError, ValueError, TypeError, IndexError, OverflowError, RuntimeError) as error:
            raise TracesyncError(f"{file}: damaged, or not a timeline file; `tracesync fix` writes it anew") from error


def find(path: Path) -> Path | None:
    """The timeline file that a path means: itself, the one in that folder, or the one beside that OTF2 anchor."""
    if path.suffix == ".h5" and not path.is_dir():
        return path
    file = (path.parent if path.suffix == ".otf2" and path.is_file() else path) / FILE_NAME
    return file if file.is_file() else None


def _check_version(root: h5py.Group, file: Path) -> None:
    _require(_decode(root.attrs["format"]) == FORMAT)
    version = int(root.attrs["version"])
    if version > VERSION:
        raise TracesyncError(
            f"{file}: timeline version {version} is newer than this tracesync, which reads up to {VERSION}; "
            "upgrade tracesync"
        )


def _write_analysis(root: h5py.Group, analysis: Analysis) -> None:
    root.attrs.update(
        source=_encode(analysis.source),
        model=_encode(analysis.model),
        ticks_per_second=analysis.ticks_per_second,
        shift_ticks=analysis.shift_ticks,
        contradictions=analysis.contradictions,
    )
    _put(root, sources=_encode_all(analysis.sources), notes=_encode_all(analysis.notes))
    _group(root, "repair").attrs.update(asdict(analysis.repair))
    _write_members(_group(root, "members"), analysis.members)
    _write_clocks(_group(root, "clocks"), analysis.clocks)
    for name, census in (("before", analysis.before), ("after", analysis.after)):
        if census is not None:
            group = _group(root, name)
            group.attrs.update({count: getattr(census, count) for count in _COUNTS})
            _put(group, pairs=census.pairs, latencies=census.latencies)
    if analysis.measurement is not None:
        _write_rounds(_group(root, "rounds"), analysis.measurement)


def _read_analysis(root: h5py.Group, output: Path) -> Analysis:
    analysis = Analysis(
        source=_decode(root.attrs["source"]),
        model=_decode(root.attrs["model"]),
        ticks_per_second=int(root.attrs["ticks_per_second"]),
        members=_read_members(root["members"]),
        clocks=_read_clocks(root["clocks"]),
        sources=_decode_all(root["sources"]),
        notes=_decode_all(root["notes"]),
        shift_ticks=int(root.attrs["shift_ticks"]),
        measurement=_read_rounds(root["rounds"]) if "rounds" in root else None,
        before=_read_census(root["before"]) if "before" in root else None,
        after=_read_census(root["after"]) if "after" in root else None,
        repair=Repair(**{field.name: int(root["repair"].attrs[field.name]) for field in fields(Repair)}),
        contradictions=int(root.attrs["contradictions"]),
        output=output,
    )
    _require(analysis.ticks_per_second > 0)
    _require(all(0 <= member.clock < len(analysis.clocks) for member in analysis.members))
    return analysis


def _write_members(group: h5py.Group, members: Sequence[Member]) -> None:
    _put(
        group,
        name=_encode_all(member.name for member in members),
        rank=np.array([-1 if member.rank is None else member.rank for member in members], np.int64),
        host=_encode_all(member.host or "" for member in members),
        clock=np.array([member.clock for member in members], np.int64),
    )


def _read_members(group: h5py.Group) -> tuple[Member, ...]:
    names, hosts = _decode_all(group["name"]), _decode_all(group["host"])
    columns = zip(names, group["rank"][()].tolist(), hosts, group["clock"][()].tolist(), strict=True)
    return tuple(Member(name, None if rank < 0 else rank, host or None, clock) for name, rank, host, clock in columns)


def _write_clocks(group: h5py.Group, clocks: Sequence[ClockModel | None]) -> None:
    models = [clock or _NO_CLOCK for clock in clocks]
    _put_ragged(group, "knots", [model.clock_map for model in models], _KNOTS)
    _put_ragged(group, "errors", models, _ERRORS)
    _put_ragged(group, "used", [model.used for model in models], _OFFSETS)
    _put_ragged(group, "set_aside", [model.set_aside for model in models], _OFFSETS)


def _read_clocks(group: h5py.Group) -> tuple[ClockModel | None, ...]:
    clocks = zip(
        _get_ragged(group["knots"], _KNOTS),
        _get_ragged(group["errors"], _ERRORS),
        _read_offsets(group["used"]),
        _read_offsets(group["set_aside"]),
        strict=True,
    )
    return tuple(
        ClockModel(ClockMap(*knots), errors[0], errors[1], used, set_aside) if len(knots[0]) else None
        for knots, errors, used, set_aside in clocks
    )


def _read_offsets(group: h5py.Group) -> tuple[Offsets, ...]:
    return tuple(Offsets(*columns) for columns in _get_ragged(group, _OFFSETS))


def _read_census(group: h5py.Group) -> Census:
    counts = {count: int(group.attrs[count]) for count in _COUNTS}
    return Census(**counts, pairs=group["pairs"][()], latencies=group["latencies"][()])


def _write_rounds(group: h5py.Group, measurement: Measurement) -> None:
    group.attrs.update(clock_name=_encode(measurement.clock_name), has_end=int(measurement.has_end))
    _put(
        group,
        hosts=_encode_all(measurement.hosts),
        clock_of_rank=measurement.clock_of_rank,
        algorithms=_encode_all(measurement.offsets),
        links=measurement.links,
        steps=measurement.steps,
    )
    for algorithm, offsets in measurement.offsets.items():
        _put_ragged(group, algorithm, offsets, _OFFSETS)


def _read_rounds(group: h5py.Group) -> Measurement:
    return Measurement(
        hosts=_decode_all(group["hosts"]),
        clock_of_rank=group["clock_of_rank"][()],
        clock_name=_decode(group.attrs["clock_name"]),
        offsets={algorithm: _read_offsets(group[algorithm]) for algorithm in _decode_all(group["algorithms"])},
        has_end=bool(group.attrs["has_end"]),
        links=group["links"][()],
        steps=group["steps"][()],
    )


def _put_ragged(parent: h5py.Group, name: str, items: Sequence[object], columns: Mapping[str, type]) -> None:
    """Joins each array field of the items end to end. Item i lies between bounds[i] and bounds[i + 1]."""
    parts = {column: [getattr(item, column) for item in items] for column in columns}
    bounds = np.cumsum([0, *map(len, next(iter(parts.values())))], dtype=np.int64)
    joined = {column: np.concatenate([np.empty(0, kind), *parts[column]]) for column, kind in columns.items()}
    _put(_group(parent, name), bounds=bounds, **joined)


def _get_ragged(group: h5py.Group, columns: Mapping[str, type]) -> list[list[_Array]]:
    bounds = group["bounds"][()]
    joined: list[_Array] = [np.asarray(group[column][()], kind) for column, kind in columns.items()]
    _require(bounds[0] == 0 and np.all(np.diff(bounds) >= 0))
    _require(all(column.shape == (bounds[-1],) for column in joined))
    return [[column[first:last] for column in joined] for first, last in pairwise(bounds.tolist())]


def _group(parent: h5py.Group, name: str) -> h5py.Group:
    return parent.create_group(name, track_times=False)


def _put(group: h5py.Group, **arrays: _Array) -> None:
    for name, array in arrays.items():
        checksum = {"fletcher32": True, "chunks": array.shape} if array.size else {}
        group.create_dataset(name, data=array, track_times=False, **checksum)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("inconsistent contents")


# Text has a fixed length, because HDF5 keeps no checksum of variable-length strings.
def _encode(text: str) -> np.bytes_:
    return np.bytes_(text.encode(errors="surrogateescape"))


def _decode(text: bytes) -> str:
    return str(text, "utf-8", "surrogateescape")


def _encode_all(texts: Iterable[str]) -> _Array:
    return np.array([_encode(text) for text in texts], np.bytes_)


def _decode_all(dataset: h5py.Dataset) -> tuple[str, ...]:
    return tuple(map(_decode, dataset[()].tolist()))
