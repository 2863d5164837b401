"""Describes an OTF2 archive from its definitions and the two ends of each event file."""

import os
from dataclasses import replace
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, damaged
from tracesync.traces.otf2.anchor import SUFFIX, Anchor, find_anchors, no_definitions, read_anchor
from tracesync.traces.otf2.archive import Archive, LocationFiles
from tracesync.traces.otf2.chunks import RecordFile
from tracesync.traces.otf2.definitions import Definitions, read_definitions
from tracesync.traces.otf2.events import EventFile
from tracesync.traces.otf2.local_definitions import LocalDefinitions, read_local_definitions
from tracesync.traces.otf2.mappings import IdTable, MappingTable
from tracesync.traces.otf2.processes import Members, lay_out
from tracesync.traces.otf2.producers import SIDE_FILES, clock_name, producer
from tracesync.traces.otf2.records import MAPS_COMMS, MARKER_LAYOUTS
from tracesync.traces.trace import Stream


def recognise(path: Path) -> bool:
    return bool(find_anchors(path))


def describe(path: Path, salvage: bool) -> Archive:
    path, *others = find_anchors(path)
    if others:
        raise TracesyncError(f"{path.parent}: it holds {path.name}, {others[0].name} and perhaps more; name one anchor")
    if path.is_symlink() and not path.with_suffix(".def").exists():
        path = path.resolve()
    if path.suffix != SUFFIX or path.stem in (".", ".."):
        raise TracesyncError(f"{path}: no trace can have this name; rename the anchor to match its .def file")
    reading = _Reading(path, salvage)
    definitions = reading.global_definitions()
    layout = lay_out(definitions)
    streams, locations = zip(
        *(
            reading.location(key, process, definitions.locations[key].events)
            for key, process in layout.process_of_location.items()
        ),
        strict=True,
    )
    has_markers = reading.markers()
    members = Members(definitions, layout)
    comms = sorted(definitions.comms)
    tracer = producer(reading.anchor.creator, layout.processes)
    return Archive(
        path=path,
        format="OTF2",
        name=path.stem,
        producer=tracer,
        clock_name=clock_name(tracer, definitions.ticks_per_second, path.parent),
        ticks_per_second=definitions.ticks_per_second,
        processes=layout.processes,
        streams=streams,
        communicators=tuple(map(members.communicator, comms)),
        offset_table=None,
        anchor=reading.anchor,
        salvage=salvage,
        stem=reading.stem,
        # What concerns the whole archive is told with its first stream.
        locations=(locations[0]._replace(note=" ".join([*reading.notes, locations[0].note]).strip()), *locations[1:]),
        comms=IdTable.of({key: index for index, key in enumerate(comms)}),
        has_markers=has_markers,
        side_files=(*_beside(path), *(f"{path.stem}/{name}" for name in sorted(reading.unclaimed))),
    )


class _Reading:
    def __init__(self, path: Path, salvage: bool) -> None:
        self.salvage = salvage
        self.stem = str(path.with_suffix(""))
        self.anchor: Anchor = read_anchor(path, salvage)
        self.notes = []
        if self.anchor.stale:
            self.notes.append(f"{path} is missing or cut short: a new one was made, without the tracer's name.")
        try:
            self.unclaimed = set(os.listdir(self.stem))  # noqa: PTH208 (a Path for each of a million files is slow)
        except FileNotFoundError:
            self.unclaimed = set()
        self._mappings: dict[MappingTable | None, MappingTable | None] = {}

    def global_definitions(self) -> Definitions:
        path = Path(self.stem + ".def")
        if not path.exists():
            raise no_definitions(path)
        with Input(path) as file:
            records = self._records(file)
            definitions = read_definitions(records)
        if records.cut_byte is not None:
            self.anchor = replace(self.anchor, stale=True)
            self.notes.append(_cut_note(records, "definitions"))
        return definitions

    def markers(self) -> bool:
        if not os.path.lexists(self.stem + ".marker"):
            return False
        with Input(self.stem + ".marker") as file:
            records = self._records(file)
            for _ in records.chunks(MARKER_LAYOUTS):
                pass
        if records.cut_byte is not None:
            self.notes.append(_cut_note(records, "markers"))
        return True

    def location(self, key: int, process: int, declared_events: int) -> tuple[Stream, LocationFiles]:
        has_events, has_definitions, has_snapshots = (self._claim(f"{key}.{kind}") for kind in ("evt", "def", "snap"))
        local, notes = LocalDefinitions(), []
        if has_definitions:
            with Input(f"{self.stem}/{key}.def") as file:
                records = self._records(file)
                local = read_local_definitions(records)
            if records.cut_byte is not None:
                notes.append(_cut_note(records, "definitions, ClockOffsets and mapping tables"))
        path = f"{self.stem}/{key}.evt"
        size_bytes, first, last, cut = 0, None, None, False
        if has_events:
            with Input(path) as file:
                size_bytes = file.size_bytes
                first, last, cut = EventFile(file, self.anchor.event_chunk_bytes, self.salvage).ends()
        elif declared_events:
            if not self.salvage:
                raise damaged(path, None, f"the file is missing, and with it {declared_events:,} events")
            notes.append(f"{path} is missing: its location was left without events.")
            cut = True
        mapping = local.mappings.get(MAPS_COMMS)
        mapping = self._mappings.setdefault(mapping, mapping)
        files = LocationFiles(key, has_events, has_definitions, has_snapshots, mapping, " ".join(notes))
        return Stream(process, size_bytes, first, last, local.offsets, cut), files

    def _claim(self, name: str) -> bool:
        present = name in self.unclaimed
        self.unclaimed.discard(name)
        return present

    def _records(self, file: Input) -> RecordFile:
        return RecordFile(file, self.anchor.definition_chunk_bytes, self.salvage)


def _cut_note(records: RecordFile, contents: str) -> str:
    return f"{records.file.path} is cut short at byte {records.cut_byte}: any {contents} behind that are lost."


def _beside(anchor: Path) -> list[str]:
    """The files of the trace that lie beside its anchor and hold no times."""
    names = {entry.name for entry in anchor.parent.iterdir()}
    prefix = anchor.stem + "."
    # NAME.old.otf2 and NAME.old.def are another trace, and a folder NAME.fixed is most likely an output.
    others = tuple(name.removesuffix("otf2") for name in names if name.endswith(SUFFIX) and name.startswith(prefix))
    others = tuple(other for other in others if other != prefix)
    own = {name for name in names if name.startswith(prefix) and not name.startswith(others)} | (names & {*SIDE_FILES})
    own -= {anchor.name, prefix + "def", prefix + "marker"}
    return sorted(name for name in own if not (anchor.parent / name).is_dir())
