"""What the JSON files and folder names say of each thread, in all three layouts."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, join
from typing import Any

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, damaged
from tracesync.traces.limits import MAX_OVNI_METADATA_BYTES
from tracesync.traces.ovni.folders import PROCESS_METADATA, STREAM_EVENTS, STREAM_METADATA

Document = dict[str, Any]

STREAM_LAYOUT = 3
"""The `version` of the layout in which each stream has a folder and says all about itself."""
OLD_LAYOUTS = (1, 2)

_NAMES = re.compile(r"(?:.*/)?loom\.([^/]+)/proc\.(\d{1,10})/thread\.(\d{1,10})(?:\.obs|/stream\.obs)?", re.DOTALL)
_IPV4_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}(?=\.|$)")
_MAX_INT = 2**31 - 1  # ovni keeps ranks and ids in a C int
_MAX_LOOM_LETTERS = 4095  # PATH_MAX, as in ovniemu


@dataclass(frozen=True)
class Thread:
    events_file: str
    metadata_file: str
    """The stream's own, or in the old layouts the one of its process."""
    loom: str | None
    """None only for a stream of some other part than a thread."""
    pid: int | None
    tid: int | None
    rank: int | None
    app_id: int | None
    library_version: str | None
    finished: bool
    """False if the metadata is damaged, or says that the thread never closed its stream."""

    @property
    def has_own_metadata(self) -> bool:
        return basename(self.events_file) == STREAM_EVENTS


def emulator_host(loom: str) -> str:
    """The name under which ovniemu looks a loom up in its offset table."""
    return loom.partition(".")[0]


def host_of(loom: str) -> str:
    """The same, but hosts that are known by their addresses stay apart."""
    address = _IPV4_ADDRESS.match(loom)
    return address[0] if address else emulator_host(loom)


def read_document(path: str, salvage: bool) -> Document | None:
    """None for a missing or broken file, if salvaging."""
    try:
        with Input(path) as file:
            if file.size_bytes > MAX_OVNI_METADATA_BYTES:
                raise TracesyncError(
                    f"{path}: over {MAX_OVNI_METADATA_BYTES >> 20} MiB, the limit for metadata; is it ovni's?"
                )
            document = json.loads(file.read(0, file.size_bytes))
        if isinstance(document, dict):
            return document
        byte, cause = 0, "the metadata is no JSON object"
    except FileNotFoundError:
        byte, cause = 0, "the metadata is missing"
    except json.JSONDecodeError as error:
        byte, cause = error.pos, f"the JSON breaks off in line {error.lineno},"
    except (ValueError, RecursionError):
        byte, cause = 0, "the metadata is not JSON"
    if salvage:
        return None
    raise damaged(path, byte, cause)


def read_threads(root: Path, events_files: tuple[str, ...], salvage: bool) -> list[Thread]:
    threads = []
    metadata_file, document = "", None
    for events_file in events_files:
        own = basename(events_file) == STREAM_EVENTS
        previous, metadata_file = (
            metadata_file,
            join(dirname(events_file), STREAM_METADATA if own else PROCESS_METADATA),
        )
        if metadata_file != previous:
            document = read_document(join(root, metadata_file), salvage)
        read = _read_thread if own else _read_old_thread
        threads.append(read(root, events_file, metadata_file, document, salvage))
    return threads


def _read_thread(root: Path, events_file: str, metadata_file: str, document: Document | None, salvage: bool) -> Thread:
    path = join(root, metadata_file)
    if document is None:
        return Thread(events_file, metadata_file, *_named(root, events_file), None, None, None, finished=False)
    _check_version(path, document, (STREAM_LAYOUT,))
    keys = document.get("ovni")
    if not isinstance(keys, dict):
        raise _bad_key(path, "ovni", "an object")
    loom, pid, tid = keys.get("loom"), _integer(path, keys, "pid"), _integer(path, keys, "tid")
    is_thread = keys.get("part", "thread") == "thread"
    is_name = isinstance(loom, str) and loom.isprintable() and len(loom) <= _MAX_LOOM_LETTERS
    if (is_thread or loom is not None) and not is_name:
        raise _bad_key(path, "loom", "a name")
    if is_thread and (pid is None or tid is None):
        raise _bad_key(path, "pid" if pid is None else "tid", "a number")
    return Thread(
        events_file,
        metadata_file,
        loom,
        pid,
        tid if is_thread else None,
        _integer(path, keys, "rank"),
        _integer(path, keys, "app_id"),
        _library_version(keys),
        finished=keys.get("finished") == 1 or not is_thread,
    )


def _read_old_thread(
    root: Path, events_file: str, metadata_file: str, document: Document | None, salvage: bool
) -> Thread:
    """Since ovni 1.5 a thread has a JSON file too, but the emulators of these layouts need no `finished` in it."""
    names = _named(root, events_file)
    if document is None:
        return Thread(events_file, metadata_file, *names, None, None, None, finished=False)
    path = join(root, metadata_file)
    _check_version(path, document, OLD_LAYOUTS)
    own = read_document(join(root, events_file.removesuffix(".obs") + ".json"), salvage=True) or {}
    rank, app_id = _integer(path, document, "rank"), _integer(path, document, "app_id")
    return Thread(events_file, metadata_file, *names, rank, app_id, _library_version(own.get("ovni")), finished=True)


def _named(root: Path, events_file: str) -> tuple[str, int, int]:
    names = _NAMES.fullmatch(join(root, events_file))
    if not names:
        raise TracesyncError(
            f"{root / events_file}: neither metadata nor folder names say whose stream this is; "
            "move it to loom.LOOM/proc.PID/thread.TID, or out of the trace"
        )
    return names[1], int(names[2]), int(names[3])


def _check_version(path: str, document: Document, known: tuple[int, ...]) -> None:
    version = _integer(path, document, "version")
    if version not in known:
        raise TracesyncError(
            f"{path}: metadata version {version} is unknown here; tracesync reads the traces of ovni 1.0 to 1.14"
        )


def _integer(path: str, keys: Document, key: str) -> int | None:
    value = keys.get(key)
    if value is None:
        return None
    if type(value) not in (int, float) or not 0 <= value <= _MAX_INT or value != int(value):
        raise _bad_key(path, key, f"a whole number from 0 to {_MAX_INT}")
    return int(value)


def _library_version(keys: object) -> str | None:
    library = keys.get("lib") if isinstance(keys, dict) else None
    version = library.get("version") if isinstance(library, dict) else None
    return version if isinstance(version, str) and version.isprintable() else None


def _bad_key(path: str, key: str, kind: str) -> TracesyncError:
    return TracesyncError(
        f"{path}: `{key}` must be {kind}; mend the file, or delete it and use `tracesync fix --salvage`"
    )
