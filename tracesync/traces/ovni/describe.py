"""From the folder of an ovni trace to its processes and streams."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from posixpath import join

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, damaged
from tracesync.traces.ovni import events
from tracesync.traces.ovni.folders import TABLE, Tree, find_trace, holds_streams
from tracesync.traces.ovni.metadata import Thread, host_of, read_threads
from tracesync.traces.ovni.salvage import Remains, mend_metadata, survey
from tracesync.traces.ovni.trace import OvniTrace, Source
from tracesync.traces.trace import Process, Stream, Trace

_NAMES_IN_A_NOTE = 5
_EARLIER_TIMELINE = "timeline.h5"
_PARAVER_TRACE = re.compile(r"(cpu|thread|[a-z0-9]+-breakdown)\.prv")
"""What ovniemu makes of the trace, with the uncorrected times in it."""


def recognise(path: Path) -> bool:
    return path.is_dir() and holds_streams(path)


def describe(path: Path, salvage: bool) -> Trace:
    root, tree = find_trace(path)
    threads = read_threads(root, tree.streams, salvage)
    _refuse_repeats(root, threads)
    look = survey if salvage else _look
    found = [(thread, look(join(root, thread.events_file), thread)) for thread in threads]
    kept = {thread.events_file: remains for thread, remains in found if remains.kept}
    if not kept:
        raise TracesyncError(
            f"{root}: no stream holds an event; if the job used OVNI_TMPDIR, its streams are still there"
        )
    processes, members = _processes(root, threads, set(kept))
    streams, sources = [], []
    for process, thread in members:
        remains = kept[thread.events_file]
        first, last = (remains.span.first_ns, remains.span.last_ns) if remains.span else (None, None)
        streams.append(Stream(process, remains.whole_bytes, first, last, cut=bool(remains.loss)))
        sources.append(Source(thread, remains.span, remains.closing, _salvage_note(thread, remains)))
    side_files, notes = _side_files(tree, found)
    sources[0] = replace(sources[0], note="; ".join(filter(None, [sources[0].note, *notes])))
    version = next(filter(None, (thread.library_version for thread in threads)), "")
    return OvniTrace(
        path=root,
        format="ovni",
        name=root.resolve().name,
        producer=f"libovni {version}".strip(),
        clock_name="monotonic",
        ticks_per_second=10**9,
        processes=tuple(processes),
        streams=tuple(streams),
        communicators=(),
        offset_table=root / TABLE if TABLE in tree.others else None,
        sources=tuple(sources),
        tree=tree,
        side_files=side_files,
        mended_metadata=mend_metadata(root, found) if salvage else {},
    )


def _look(path: str, thread: Thread) -> Remains:
    try:
        with Input(path) as file:
            span = events.look_at_ends(file)
    except FileNotFoundError:
        raise damaged(path, 0, "the stream is missing") from None
    if not thread.finished:
        raise damaged(path, file.size_bytes, "the thread never finished its stream, which stops")
    return Remains(span, file.size_bytes, loss="")


def _refuse_repeats(root: Path, threads: list[Thread]) -> None:
    first: dict[Hashable, Thread] = {}
    for thread in threads:
        other = first.setdefault((thread.loom, thread.pid, thread.tid), thread)
        if thread.tid is not None and other is not thread:
            raise TracesyncError(
                f"{root / thread.events_file}: the same thread as {other.events_file}; "
                "name the folder of one trace, with no copy inside it"
            )


def _processes(root: Path, threads: list[Thread], kept: set[str]) -> tuple[list[Process], list[tuple[int, Thread]]]:
    """The processes, and each kept stream with the index of its process."""
    groups = defaultdict(list)
    for thread in threads:
        groups[thread.loom, thread.pid, "" if thread.pid is not None else thread.events_file].append(thread)
    found = []
    taken = set()
    for group in sorted(groups.values(), key=lambda group: max(thread.app_id or 0 for thread in group)):
        if own := [thread for thread in group if thread.events_file in kept]:
            loom, pid, rank = own[0].loom, own[0].pid, _rank(root, group)
            name = own[0].events_file if pid is None else f"{loom} pid {pid}"
            # Several launches can share a trace. The first application keeps its ranks.
            process = Process(name, None if loom is None else host_of(loom), None if rank in taken else rank)
            taken.add(rank)
            found.append(
                (process, sorted(own, key=lambda thread: (thread.tid != pid, not thread.tid, thread.tid or 0)))
            )
    found.sort(key=lambda item: (item[0].rank is None, item[0].rank or 0))
    return [process for process, _ in found], [
        (index, thread) for index, (_, own) in enumerate(found) for thread in own
    ]


def _rank(root: Path, group: list[Thread]) -> int | None:
    ranked = [thread for thread in group if thread.rank is not None]
    for thread in ranked:
        if thread.rank != ranked[0].rank:
            raise TracesyncError(
                f"{root / thread.metadata_file}: rank {thread.rank}, but {ranked[0].metadata_file} gives the same "
                f"process rank {ranked[0].rank}; keep the streams of one run"
            )
    return ranked[0].rank if ranked else None


def _salvage_note(thread: Thread, remains: Remains) -> str:
    if not remains.loss or not remains.span:
        return ""
    added = f", and added {' '.join(code.decode() for code in remains.closing)} to end it" if remains.closing else ""
    return f"{thread.events_file}: {remains.loss}; kept {remains.span.events:,} events{added}"


def _side_files(tree: Tree, found: list[tuple[Thread, Remains]]) -> tuple[tuple[str, ...], list[str]]:
    """The files to copy as they are, and notes on those left out."""
    stale = [name for name in tree.others if _PARAVER_TRACE.fullmatch(name)]
    notes = [f"left out {', '.join(stale)}, which hold the old times: run ovniemu on the output"] if stale else []
    if empty := [thread.events_file for thread, remains in found if not remains.kept]:
        more = f" and {len(empty) - _NAMES_IN_A_NOTE:,} more" if len(empty) > _NAMES_IN_A_NOTE else ""
        notes.append(f"left out {', '.join(empty[:_NAMES_IN_A_NOTE])}{more}: damaged, and without a whole event")
    handled = {TABLE, _EARLIER_TIMELINE, *stale, *(thread.metadata_file for thread, _ in found)}
    return tuple(name for name in tree.others if name not in handled), notes
