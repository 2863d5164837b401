"""An OTF2 archive as a Trace."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracesync.clocks.arrays import Ints, Rows
from tracesync.traces.files import Input, Output, copy_side, unreadable
from tracesync.traces.otf2.anchor import Anchor
from tracesync.traces.otf2.chunks import EMPTY_HEADER, END_OF_FILE, Record, RecordFile, compressed, framed, write_edited
from tracesync.traces.otf2.definitions import Definitions, read_definitions, regions_named
from tracesync.traces.otf2.events import EventFile
from tracesync.traces.otf2.global_times import corrected, stored_times
from tracesync.traces.otf2.local_definitions import read_local_definitions, write_without_offsets
from tracesync.traces.otf2.mappings import IdTable, MappingTable, to_global
from tracesync.traces.otf2.markers import write_markers
from tracesync.traces.otf2.records import GLOBAL_LAYOUTS, MAPS_REGIONS, Global
from tracesync.traces.otf2.snapshots import snapshot_times, write_snapshots
from tracesync.traces.otf2.span import new_clock_properties
from tracesync.traces.trace import Advance, Correction, Extent, Trace

EMPTY_FILE = EMPTY_HEADER + END_OF_FILE


class LocationFiles(NamedTuple):
    key: int
    has_events: bool
    has_definitions: bool
    has_snapshots: bool
    comm_mapping: MappingTable | None
    note: str
    """What salvage found lacking while the trace was described."""


@dataclass(frozen=True, eq=False)
class Archive(Trace):
    anchor: Anchor
    salvage: bool
    stem: str
    """The anchor's path without its suffix."""
    locations: tuple[LocationFiles, ...]
    """By stream."""
    comms: IdTable
    has_markers: bool
    side_files: tuple[str, ...]
    """What holds no times, as paths from the anchor's folder."""
    _regions: dict[tuple[str, ...], IdTable] = field(default_factory=dict)

    def own_paths(self) -> list[Path]:
        names = [self.path.name, self.name, f"{self.name}.def", f"{self.name}.marker"]
        names += [name for name in self.side_files if "/" not in name]
        return [path for name in names if (path := self.folder / name).exists()]

    def scan(self, stream: int, consume: Callable[[Rows], None], advance: Advance) -> Extent:
        location = self.locations[stream]
        if not location.has_events:
            return Extent(0, None, None, location.note)
        with self._events(location) as events:
            extent = events.scan(to_global(location.comm_mapping), self.comms, consume, advance)
        return _noting(extent, location.note)

    def region_ticks(self, stream: int, names: Sequence[str]) -> tuple[int, int] | None:
        location = self.locations[stream]
        if (regions := self._regions.get(tuple(names))) is None:
            with self._records(".def") as file:
                keys = regions_named(file, {name.encode() for name in names})
            regions = self._regions[tuple(names)] = IdTable.of(dict.fromkeys(keys, 1))
        if not len(regions.keys) or not location.has_events:
            return None
        mapping = None
        if location.has_definitions:
            with self._records(f"/{location.key}.def") as file:
                mapping = read_local_definitions(file).mappings.get(MAPS_REGIONS)
        with self._events(location) as events:
            return events.first_visit(to_global(mapping), regions)

    def begin_rewrite(self, out: Path) -> None:
        (out / self.name).mkdir()

    def rewrite(self, stream: int, correction: Correction, out: Path, advance: Advance) -> Extent:
        location = self.locations[stream]
        target = f"{out}/{self.name}/{location.key}"
        if location.has_definitions:
            with self._records(f"/{location.key}.def") as file, Output(target + ".def") as output:
                write_without_offsets(file, output)
        with Output(target + ".evt") as output:
            if location.has_events:
                with self._events(location) as events:
                    extent, cut = events.rewrite(correction, output, advance), events.damaged
            else:
                output.write(EMPTY_FILE)
                extent, cut = Extent(0, None, None), self.streams[stream].cut
        extent = _noting(extent, location.note)
        if location.has_snapshots:
            with Output(target + ".snap") as output:
                extent = _noting(extent, self._rewrite_snapshots(stream, correction, cut, output))
        return extent

    def finish_rewrite(self, corrections: Sequence[Correction], written: Sequence[Extent], out: Path) -> None:
        for name in self.side_files:
            copy_side(self.folder / name, out / name)
        if self.has_markers:
            self._rewrite_markers(corrections, out)
        count = self._rewrite_definitions(corrections, written, out)
        with Output(out / self.path.name) as output:
            output.write(self.anchor.counting(len(self.locations), count) if self.anchor.stale else self.anchor.data)

    def _rewrite_snapshots(self, stream: int, correction: Correction, cut: bool, output: Output) -> str:
        location, offsets = self.locations[stream], self.streams[stream].offsets
        with self._records(f"/{location.key}.snap") as file:
            ticks, ids = snapshot_times(file)
            if file.cut_byte is not None or cut:
                output.write(EMPTY_FILE)
                return f"{file.file.path}: it or its events are cut short, so its snapshots were dropped."
            positions = None
            if len(correction.pushes) and location.has_events:
                with self._events(location) as events:
                    positions = events.locate(stored_times(offsets, ticks), ids)
            write_snapshots(file, np.where(ticks < 0, ticks, corrected(offsets, correction, ticks, positions)), output)
        return ""

    def _rewrite_markers(self, corrections: Sequence[Correction], out: Path) -> None:
        def definitions() -> Definitions:
            with self._records(".def") as file:
                return read_definitions(file)

        def correct(stream: int, ticks: Ints) -> Ints:
            return corrected(self.streams[stream].offsets, corrections[stream], ticks)

        with self._records(".marker") as file, Output(out / f"{self.name}.marker") as output:
            write_markers(file, definitions, correct, output)

    def _rewrite_definitions(self, corrections: Sequence[Correction], written: Sequence[Extent], out: Path) -> int:
        salvaged = {
            location.key: extent.events
            for location, extent in zip(self.locations, written, strict=True)
            if self.salvage and extent.note
        }

        def edit(record: Record, big: bool) -> bytes | None:
            if record[0] == Global.CLOCK_PROPERTIES:
                return new_clock_properties(record, big, self.streams, corrections, written)
            return _recounted(record, big, salvaged[record[-1][0]]) if record[-1][0] in salvaged else None

        edited = [Global.CLOCK_PROPERTIES, *([Global.LOCATION] if salvaged else [])]
        with self._records(".def") as file, Output(out / f"{self.name}.def") as output:
            return write_edited(
                file.chunks({id_: GLOBAL_LAYOUTS[id_] for id_ in edited}), edit, file.chunk_bytes, output
            )

    def _open(self, ending: str) -> Input:
        try:
            return Input(self.stem + ending)
        except FileNotFoundError as error:
            raise unreadable(self.stem + ending, error) from None

    @contextmanager
    def _events(self, location: LocationFiles) -> Iterator[EventFile]:
        with self._open(f"/{location.key}.evt") as file:
            yield EventFile(file, self.anchor.event_chunk_bytes, self.salvage)

    @contextmanager
    def _records(self, ending: str) -> Iterator[RecordFile]:
        timed = ending.endswith(".snap")
        chunk_bytes = self.anchor.event_chunk_bytes if timed else self.anchor.definition_chunk_bytes
        with self._open(ending) as file:
            yield RecordFile(file, chunk_bytes, self.salvage, timed)


def _noting(extent: Extent, note: str) -> Extent:
    return replace(extent, note=f"{extent.note} {note}".strip()) if note else extent


def _recounted(record: Record, big: bool, events: int) -> bytes:
    key, name, type_, _, group, rest = record[-1]
    fields = compressed(key, big) + compressed(name, big) + bytes([type_]) + compressed(events, big)
    return framed(Global.LOCATION, fields + compressed(group, big) + rest, big)
