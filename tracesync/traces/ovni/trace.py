"""An ovni trace behind the common interface."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname, join

from tracesync.clocks.arrays import Rows
from tracesync.traces.files import Input, Output, copy_side, damaged
from tracesync.traces.ovni import events
from tracesync.traces.ovni.folders import STREAM_METADATA, TABLE, Tree
from tracesync.traces.ovni.metadata import Thread, emulator_host
from tracesync.traces.ovni.salvage import closing_events
from tracesync.traces.trace import Advance, Correction, Extent, Trace

_REGIONS = {"MPI_Init": (b"MUi", b"MUI"), "MPI_Init_thread": (b"MUt", b"MUT")}
_MAX_TABLE_HOST_BYTES = 255  # no host has a longer name, and ovniemu reads short lines only
# Any subset of a trace's streams is a valid trace. Until all are written, one broken stream makes readers refuse it.
_UNFINISHED = Path("unfinished-by-tracesync", STREAM_METADATA)


@dataclass(frozen=True)
class Source:
    """Where a stream comes from."""

    thread: Thread
    span: events.Span | None
    closing: tuple[bytes, ...] = ()
    """Salvage: the codes of the events to add."""
    note: str = ""


@dataclass(frozen=True, eq=False)
class OvniTrace(Trace):
    sources: tuple[Source, ...]
    tree: Tree
    side_files: tuple[str, ...]
    mended_metadata: dict[str, bytes]

    def own_paths(self) -> list[Path]:
        return [self.path, *((self.path / name).resolve() for name in self.tree.linked)]

    def scan(self, stream: int, consume: Callable[[Rows], None], advance: Advance) -> Extent:
        """No ovni event names a peer or a communicator, so there is nothing to read."""
        advance(self.streams[stream].size_bytes)
        source = self.sources[stream]
        if source.span is None:
            return Extent(0, None, None, source.note)
        return Extent(source.span.events, source.span.first_ns, source.span.last_ns, source.note)

    def region_ticks(self, stream: int, names: Sequence[str]) -> tuple[int, int] | None:
        with Input(join(self.path, self.sources[stream].thread.events_file)) as file:
            size_bytes = self.streams[stream].size_bytes
            calls = [events.find_call(file, size_bytes, *_REGIONS[name]) for name in names if name in _REGIONS]
        return min(filter(None, calls), default=None)

    def begin_rewrite(self, out: Path) -> None:
        (out / _UNFINISHED.parent).mkdir()
        (out / _UNFINISHED).touch()
        for folder in self.tree.folders:
            os.mkdir(join(out, folder))  # noqa: PTH102 (see traces.files on strings)

    def rewrite(self, stream: int, correction: Correction, out: Path, advance: Advance) -> Extent:
        source = self.sources[stream]
        name = source.thread.events_file
        with Input(join(self.path, name)) as file, Output(join(out, name)) as output:
            walk = events.start_walk(file, self.streams[stream].size_bytes)
            walk.correct(correction)
            events.walk_to_end(walk, file, output, advance)
            if cause := walk.problem if source.closing else events.damage(walk):
                raise damaged(file.path, walk.position, cause)
            output.write(closing_events(source.closing, walk.latest_written, walk.swapped))
        if source.thread.has_own_metadata:
            self._write_metadata(source.thread.metadata_file, out)
        notes = [source.note] if source.note else []
        if walk.falls:
            notes.append(f"{name}: {walk.falls:,} events are out of order, as in the input, which ovniemu refuses")
        if walk.raised:
            notes.append(f"{name}: {walk.raised:,} events would fall before time 0, and were put there")
        first, last = (walk.earliest_written, walk.latest_written) if walk.events else (None, None)
        return Extent(walk.events + len(source.closing), first, last, "; ".join(notes))

    def finish_rewrite(self, corrections: Sequence[Correction], written: Sequence[Extent], out: Path) -> None:
        threads = [source.thread for source in self.sources]
        for name in {thread.metadata_file for thread in threads if not thread.has_own_metadata}:
            self._write_metadata(name, out)
        if table := _zero_table(threads):
            with Output(out / TABLE) as output:
                output.write(table)
        for name in self.side_files:
            copy_side(self.path / name, out / name)
        for alias, folder in self.tree.aliases:
            (out / alias).symlink_to(os.path.relpath(out / folder, out / dirname(alias)))
        (out / _UNFINISHED).unlink()
        (out / _UNFINISHED.parent).rmdir()

    def _write_metadata(self, name: str, out: Path) -> None:
        content = self.mended_metadata.get(name)
        if content is None:
            with Input(join(self.path, name)) as file:
                content = file.read(0, file.size_bytes)
        with Output(join(out, name)) as output:
            output.write(content)


def _zero_table(threads: list[Thread]) -> bytes:
    """A table that tells ovniemu that the clocks agree. It takes only its own spelling of a host, and each once."""
    ranks: dict[bytes, int] = {}
    for thread in threads:
        if thread.loom is not None and thread.tid is not None:
            host = emulator_host(thread.loom)
            if host.isprintable() and " " not in host and 0 < len(host.encode()) <= _MAX_TABLE_HOST_BYTES:
                ranks.setdefault(host.encode(), len(ranks) if thread.rank is None else thread.rank)
    rows = [b"%d %s 0 0 0\n" % (rank, host) for host, rank in ranks.items()]
    return b"".join([b"rank hostname offset_median offset_mean offset_std\n", *rows]) if rows else b""
