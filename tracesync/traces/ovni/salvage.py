"""Making the streams of a killed job acceptable to ovniemu.

libovni writes a thread's rank, CPUs and models only when the thread ends, and ovniemu wants all of them, and an
OHe at the end of every stream.
"""

import json
import struct
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from posixpath import join

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input
from tracesync.traces.limits import MAX_OVNI_CPUS
from tracesync.traces.ovni import events
from tracesync.traces.ovni.event_loops import Walk
from tracesync.traces.ovni.metadata import STREAM_LAYOUT, Document, Thread, read_document

_MODELS = {
    "O": ("ovni", "1.0.0"),
    "M": ("mpi", "1.0.0"),
    "T": ("tampi", "1.0.0"),
    "V": ("nosv", "2.0.0"),
    "6": ("nanos6", "1.0.0"),
    "D": ("nodes", "1.0.0"),
    "P": ("openmp", "1.0.0"),
    "K": ("kernel", "1.0.0"),
}
"""The model behind each first letter of a code, in the lowest version that ovniemu 1.11 to 1.14 accept."""
_FIRST_LAYOUT_MODELS = "O1 V1 T1 M1 D1 K1 61"  # what ovniemu 1.4 asks of a process
_VIRTUAL_CPU = -1


@dataclass(frozen=True)
class Remains:
    """What is whole of a stream."""

    span: events.Span | None
    whole_bytes: int
    loss: str
    """In words. Empty if nothing is lost."""
    closing: tuple[bytes, ...] = ()
    """The codes of the events that end the thread."""
    models: str = ""
    highest_cpu: int = -1

    @property
    def kept(self) -> bool:
        """A damaged stream without an event is left out, as ovniemu would wait for its thread to end."""
        return self.span is not None or not self.loss


def survey(path: str, thread: Thread) -> Remains:
    try:
        with Input(path) as file:
            if not events.has_header(file):
                return Remains(None, 0, "it has no header")
            walk = events.start_walk(file)
            events.walk_to_end(walk, file)
    except FileNotFoundError:
        return Remains(None, 0, "it is missing")
    loss = ""
    if cause := events.damage(walk):
        loss = f"{cause} at byte {walk.position}"
        if walk.position < file.size_bytes:
            loss += f"; dropped {file.size_bytes - walk.position:,} bytes"
    elif not thread.finished:
        loss = "its metadata is damaged or unfinished"
    closing = _closing(walk) if loss else ()
    return Remains(events.span_of(walk), walk.position, loss, closing, walk.models, walk.highest_cpu)


def _closing(walk: Walk) -> tuple[bytes, ...]:
    codes = [b"KCI"] * walk.off_cpu + [b"OU]"] * walk.unsorted
    if walk.thread_state in events.ENDED:
        return tuple(codes)
    if walk.thread_state in b"pw":
        # Only a running thread can end. It resumes on the virtual CPU, since another may have taken its own.
        codes += [b"OHw"] * (walk.thread_state == ord("p")) + [b"OAs", b"OHr"]
    return (*codes, b"OHe")


def closing_events(codes: tuple[bytes, ...], clock_ns: int, swapped: bool) -> bytes:
    order = "<" if (sys.byteorder == "little") != swapped else ">"
    return b"".join(
        struct.pack(f"{order}B3sQi", 3, code, clock_ns, _VIRTUAL_CPU)
        if code == b"OAs"
        else struct.pack(f"{order}B3sQ", 0, code, clock_ns)
        for code in codes
    )


def mend_metadata(root: Path, streams: list[tuple[Thread, Remains]]) -> dict[str, bytes]:
    """New contents for the metadata files that need them."""
    looms = defaultdict(list)
    for thread, remains in streams:
        if thread.tid is not None:
            looms[thread.loom].append((thread, remains))
    mended: dict[str, bytes] = {}
    for members in looms.values():
        if any(remains.loss for _, remains in members):
            mended |= _mend_loom(root, members)
    return mended


def _mend_loom(root: Path, members: list[tuple[Thread, Remains]]) -> dict[str, bytes]:
    documents = {thread.metadata_file: _document(root, thread) for thread, _ in members}
    before = {name: _encode(root / name, document) for name, document in documents.items()}
    keys = {thread: _keys(thread, documents[thread.metadata_file]) for thread, _ in members}
    kept = {thread: remains for thread, remains in members if remains.kept}
    if not kept:
        return {}
    _share_process_keys(keys, list(kept))
    _restore_cpus(keys, kept)
    for thread, remains in kept.items():
        if thread.has_own_metadata and not thread.finished:
            _finish(keys[thread], remains.models)
    after = {thread: _encode(root / thread.metadata_file, documents[thread.metadata_file]) for thread in kept}
    return {
        thread.metadata_file: content for thread, content in after.items() if content != before[thread.metadata_file]
    }


def _share_process_keys(keys: dict[Thread, Document], kept: list[Thread]) -> None:
    """Any one thread may hold the keys of its process, and that one may be left out."""
    shared: dict[int | None, Document] = defaultdict(lambda: {"app_id": 1})
    for thread, own in keys.items():
        shared[thread.pid] |= {key: own[key] for key in ("app_id", "rank", "nranks") if key in own}
    all_ranked = all("rank" in shared[thread.pid] for thread in kept)
    for thread in kept:
        keys[thread] |= shared[thread.pid]
        if not all_ranked:  # ovniemu wants a rank from every process of a loom, or from none
            keys[thread].pop("rank", None)
            keys[thread].pop("nranks", None)


def _restore_cpus(keys: dict[Thread, Document], kept: dict[Thread, Remains]) -> None:
    """A loom's CPUs are numbered from 0 without a gap. One whose physical id is lost gets an unused one."""
    first = next(iter(kept))
    key = "loom_cpus" if first.has_own_metadata else "cpus"
    known = _cpus([own.get(key) for own in keys.values()])
    surviving = _cpus([keys[thread].get(key) for thread in kept])
    count = min(max(0, *known, *(remains.highest_cpu for remains in kept.values())) + 1, MAX_OVNI_CPUS)
    unused = max((cpu["phyid"] + 1 for cpu in known.values()), default=0)
    lost = (index for index in range(count) if index not in surviving)
    if missing := [known.get(index, {"index": index, "phyid": unused + index}) for index in lost]:
        keys[first][key] = [*_cpus([keys[first].get(key)]).values(), *missing]


def _finish(keys: Document, models: str) -> None:
    stated = keys.get("require")
    used = dict(_MODELS[letter] for letter in models if letter in _MODELS)
    keys |= {"require": used | (stated if isinstance(stated, dict) else {}), "finished": 1, "salvaged": 1}


def _document(root: Path, thread: Thread) -> Document:
    """The thread's metadata, or in place of a lost file the least that ovniemu needs."""
    if document := read_document(join(root, thread.metadata_file), salvage=True):
        return document
    if thread.has_own_metadata:
        library = {"version": "unknown", "commit": "unknown"}
        keys = {"lib": library, "part": "thread", "tid": thread.tid, "pid": thread.pid, "loom": thread.loom}
        return {"version": STREAM_LAYOUT, "ovni": keys}
    if (root / thread.events_file).with_suffix(".json").exists():
        return {"version": 2}
    return {"version": 1, "model_version": _FIRST_LAYOUT_MODELS}


def _keys(thread: Thread, document: Document) -> Document:
    keys: Document = document["ovni"] if thread.has_own_metadata else document
    return keys


def _cpus(lists: list[object]) -> dict[int, Document]:
    cpus = (cpu for listed in lists if isinstance(listed, list) for cpu in listed if isinstance(cpu, dict))
    return {cpu["index"]: cpu for cpu in cpus if type(cpu.get("index")) is int and type(cpu.get("phyid")) is int}


def _encode(file: Path, document: Document) -> bytes:
    try:
        return json.dumps(document).encode()
    except RecursionError:
        raise TracesyncError(f"{file}: the JSON nests too deeply; delete the file, and salvage rebuilds it") from None
