"""The global definitions that tell who ran where, and who talks to whom."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from tracesync.errors import TracesyncError
from tracesync.traces.limits import MAX_STREAMS, MAX_TICKS
from tracesync.traces.otf2.chunks import RecordFile
from tracesync.traces.otf2.mappings import Ids
from tracesync.traces.otf2.records import GLOBAL_LAYOUTS, UNDEFINED_32, Global

MPI = 4
LOCATIONS, COMM_LOCATIONS, COMM_GROUP, COMM_SELF, COMM_LOCATION_GROUPS = 1, 4, 5, 6, 7
OLD_GROUP_TYPES = {1: LOCATIONS, 4: COMM_GROUP, 5: COMM_SELF, 6: COMM_LOCATIONS}
"""Before OTF2 1.2, when MPI was the only paradigm."""
GLOBAL_MEMBERS = 1


class Node(NamedTuple):
    name: int
    class_name: int
    parent: int


class LocationGroup(NamedTuple):
    name: int
    type: int
    node: int
    creator: int | None


class Location(NamedTuple):
    type: int
    events: int
    group: int


class Group(NamedTuple):
    type: int
    paradigm: int
    global_members: bool
    members: Ids


@dataclass
class Definitions:
    """Each table is by id. Names are keys of `strings`."""

    ticks_per_second: int = 0
    strings: dict[int, str] = field(default_factory=dict)
    nodes: dict[int, Node] = field(default_factory=dict)
    domains: dict[int, set[int]] = field(default_factory=dict)
    location_groups: dict[int, LocationGroup] = field(default_factory=dict)
    locations: dict[int, Location] = field(default_factory=dict)
    groups: dict[int, Group] = field(default_factory=dict)
    """Those of locations or of ranks."""
    worlds: dict[int, Group] = field(default_factory=dict)
    """By paradigm: the group whose members the ranks of all its other groups count."""
    comms: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """One group, or the two of an inter-communicator."""


def read_definitions(file: RecordFile) -> Definitions:
    found = Definitions()
    layouts = {id_: layout for id_, layout in GLOBAL_LAYOUTS.items() if id_ not in (Global.STRING, Global.REGION)}
    for chunk in file.chunks(layouts):
        for id_, _, _, _, (key, *values) in chunk.records:
            match id_:
                case Global.LOCATION:
                    found.locations[key] = Location(*values[1:4])
                case Global.LOCATION_GROUP:
                    found.location_groups[key] = LocationGroup(*values)
                case Global.GROUP:
                    _add_group(found, key, *values[1:])
                case Global.COMM | Global.INTER_COMM:
                    found.comms[key] = tuple(values[1:])
                case Global.NODE:
                    found.nodes[key] = Node(*values)
                case Global.NODE_DOMAIN:
                    found.domains.setdefault(key, set()).add(values[0])
                case Global.CLOCK_PROPERTIES:
                    found.ticks_per_second = key
        if len(found.locations) > MAX_STREAMS:
            raise TracesyncError(f"{file.file.path}: over {MAX_STREAMS:,} locations; trace fewer threads")
    if not found.locations or not 0 < found.ticks_per_second <= MAX_TICKS:
        lacking = "the clock's ticks per second" if found.locations else "any location"
        raise TracesyncError(
            f"{file.file.path}: it does not define {lacking}; restore the file, or trace the job again"
        )
    found.nodes.pop(UNDEFINED_32, None)
    names = {name for node in found.nodes.values() for name in node[:2]}
    names.update(group.name for group in found.location_groups.values())
    found.strings = {key: text.decode(errors="replace") for key, text in _select(file, Global.STRING, 0, names)}
    return found


def regions_named(file: RecordFile, names: Container[bytes]) -> list[int]:
    strings = {key for key, _ in _select(file, Global.STRING, 1, names)}
    return [key for key, _ in _select(file, Global.REGION, 1, strings)]


def _select(file: RecordFile, id_: Global, column: int, among: Container[object]) -> list[list]:  # type: ignore[type-arg]
    return [record[-1] for chunk in file.chunks({id_: GLOBAL_LAYOUTS[id_]}, column, among) for record in chunk.records]


def _add_group(
    found: Definitions,
    key: int,
    old_type: int,
    members: Ids,
    type_: int | None,
    paradigm: int | None,
    flags: int | None,
) -> None:
    if type_ is None or paradigm is None:
        type_, paradigm = OLD_GROUP_TYPES.get(old_type, 0), MPI
    group = Group(type_, paradigm, bool((flags or 0) & GLOBAL_MEMBERS), members)
    if type_ in (COMM_LOCATIONS, COMM_LOCATION_GROUPS):
        if paradigm not in found.worlds or len(members) > len(found.worlds[paradigm].members):
            found.worlds[paradigm] = group
        found.groups.setdefault(key, group)  # EZTrace gives its id to the group of MPI_COMM_WORLD as well.
    elif type_ in (LOCATIONS, COMM_GROUP, COMM_SELF):
        found.groups[key] = group
