"""The files of a trace's folder: which hold streams, and which only come along."""

import os
import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname, join

from tracesync.errors import TracesyncError
from tracesync.traces.limits import MAX_OVNI_ENTRIES, MAX_SIDE_DEPTH

STREAM_EVENTS = "stream.obs"
STREAM_METADATA = "stream.json"
PROCESS_METADATA = "metadata.json"
TABLE = "clock-offsets.txt"
LOOM_PREFIX = "loom."

_OLD_PROCESS = re.compile(r"(.*/)?loom\.[^/]+/proc\.\d+", re.DOTALL)
_OLD_STREAM = re.compile(r"thread\.\d+(\.obs)?")
_RECOGNISE_ENTRIES = 2000


@dataclass(frozen=True)
class Tree:
    """All paths are relative to the trace's folder."""

    streams: tuple[str, ...]
    """The files of events. One may be missing, if its metadata is there."""
    folders: tuple[str, ...]
    """Those that lead to a stream or an alias, parents first. The output has real folders in their place."""
    others: tuple[str, ...]
    """Every other entry of those folders."""
    aliases: tuple[tuple[str, str], ...]
    """Links to one of `folders`, each with that folder."""
    linked: tuple[str, ...]
    """The links among `streams` and `folders`."""


def holds_streams(folder: Path) -> bool:
    """Whether there is a loom or a stream, among the first entries of the folder and its subfolders."""
    queue, budget = deque([str(folder)]), _RECOGNISE_ENTRIES
    while queue:
        with os.scandir(queue.popleft()) as entries:
            for entry in entries:
                if entry.name in (STREAM_EVENTS, STREAM_METADATA):
                    return True
                if _is_folder(entry):
                    if entry.name.startswith(LOOM_PREFIX):
                        return True
                    if os.access(entry, os.R_OK | os.X_OK):
                        queue.append(entry.path)
                if (budget := budget - 1) == 0:
                    return False
    return False


def find_trace(folder: Path) -> tuple[Path, Tree]:
    """The trace's folder and its files. Users also name the folder of a job, whose subfolder is the trace."""
    tree = _list_tree(folder)
    tables = sorted(name for name in tree.others if name.endswith(f"/{TABLE}") and _has_looms(tree, dirname(name)))
    children = {name.partition("/")[0] for name in tree.streams}
    if TABLE not in tree.others:
        if len(children) == 1 and _has_looms(tree, child := children.pop()):
            return folder / child, _list_tree(folder / child)
        if tables and not _has_looms(tree, ""):
            raise TracesyncError(
                f"{folder}: the trace is not this folder itself; name one, such as {folder / dirname(tables[0])}"
            )
    return folder, tree


def _has_looms(tree: Tree, folder: str) -> bool:
    prefix = join(folder, LOOM_PREFIX)
    return any(name.startswith(prefix) for name in tree.folders)


def _list_tree(root: Path) -> Tree:
    listing, links, aliases = _list_folders(root)
    streams = [
        join(folder, name) for folder, names in listing.items() for name in _stream_names(folder, names, listing)
    ]
    needed = _ancestors(streams)
    aliases = {alias: folder for alias, folder in aliases.items() if folder in needed}
    needed |= _ancestors(list(aliases))
    special = needed | set(streams) | set(aliases)
    others = (join(folder, name) for folder in needed for name in listing[folder])
    return Tree(
        tuple(sorted(streams)),
        tuple(sorted(needed - {""})),
        tuple(sorted(name for name in others if name not in special)),
        tuple(sorted(aliases.items())),
        tuple(sorted((links & special) - set(aliases))),
    )


def _list_folders(root: Path) -> tuple[dict[str, list[str]], set[str], dict[str, str]]:
    """The names in each folder, the links, and the folders met a second time.

    Like ovniemu, this follows links and enters each folder once. It enters real folders before linked ones.
    """
    listing: dict[str, list[str]] = {}
    links: set[str] = set()
    aliases: dict[str, str] = {}
    entered: dict[tuple[int, int], str] = {}
    above = {_identity(parent) for parent in root.resolve().parents}
    queue, entries = deque([""]), 0
    while queue:
        folder = queue.popleft()
        path = join(root, folder)
        identity = _identity(path)
        if identity in above:
            raise TracesyncError(f"{root / folder}: this link leads to a folder that holds the trace; remove the link")
        if entered.setdefault(identity, folder) != folder:
            aliases[folder] = entered[identity]
            continue
        if folder.count("/") > MAX_SIDE_DEPTH:
            raise TracesyncError(f"{path}: folders nest over {MAX_SIDE_DEPTH} deep; move this one out of the trace")
        with os.scandir(path) as found:
            contents = sorted(found, key=lambda entry: entry.name)
        if (entries := entries + len(contents)) > MAX_OVNI_ENTRIES:
            raise TracesyncError(f"{root}: over {MAX_OVNI_ENTRIES:,} files, the limit for an ovni trace; is it one?")
        listing[folder] = [entry.name for entry in contents]
        for entry in contents:
            name = join(folder, entry.name)
            if entry.is_symlink():
                links.add(name)
            if _is_folder(entry):
                (queue.append if entry.is_symlink() else queue.appendleft)(name)
            elif name in links and entry.name.startswith((LOOM_PREFIX, "proc.")) and not Path(entry).exists():
                raise TracesyncError(f"{entry.path}: this link leads nowhere; put its streams here, or remove it")
    return listing, links, aliases


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link in a loop, or through a folder that we may not enter
        return False


def _identity(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 (see traces.files on strings)
    return status.st_dev, status.st_ino


def _stream_names(folder: str, names: list[str], listing: dict[str, list[str]]) -> list[str]:
    if STREAM_EVENTS in names or STREAM_METADATA in names:
        return [STREAM_EVENTS]
    if _OLD_PROCESS.fullmatch(folder):
        return [name for name in names if _OLD_STREAM.fullmatch(name) and join(folder, name) not in listing]
    return []


def _ancestors(names: list[str]) -> set[str]:
    found = {""}
    for name in names:
        while (name := dirname(name)) not in found:
            found.add(name)
    return found
