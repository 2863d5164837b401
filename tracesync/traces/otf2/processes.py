"""From locations and groups to processes and communicators."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tracesync.causality.calls import Communicator
from tracesync.clocks.arrays import Ints
from tracesync.traces.otf2.definitions import COMM_GROUP, COMM_LOCATION_GROUPS, COMM_SELF, MPI, Definitions, Group
from tracesync.traces.otf2.hosts import host_names
from tracesync.traces.trace import Process

ACCELERATOR = 2
CPU_THREAD = 1
NOBODY = np.array([-1], np.int64)
RANK_IN_NAME = re.compile(r"(?:(?:MPI )?Rank |P#)([0-9]{1,9})", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    processes: tuple[Process, ...]
    process_of_location: dict[int, int]
    """In the order of the streams."""
    process_of_group: dict[int, int]
    """By location group."""


def lay_out(definitions: Definitions) -> Layout:
    owners = {key: _owner(definitions, key) for key in {location.group for location in definitions.locations.values()}}
    members: dict[int, list[int]] = defaultdict(list)
    for key, location in sorted(definitions.locations.items(), key=lambda item: (item[1].type != CPU_THREAD, item[0])):
        members[owners[location.group]].append(key)
    ranks = _ranks(definitions, members)
    ranked = {owners[definitions.locations[main].group] for main in ranks}
    mains = [*ranks, *(members[owner][0] for owner in sorted(members) if owner not in ranked)]
    groups = definitions.location_groups
    hosts = host_names(definitions, {groups[owner].node for owner in members if owner in groups})
    processes: list[Process] = []
    process_of_location: dict[int, int] = {}
    process_of_owner: dict[int, int] = {}
    for index, main in enumerate(mains):
        owner = owners[definitions.locations[main].group]
        group = groups.get(owner)
        name = definitions.strings.get(group.name) if group else None
        processes.append(Process(name or f"process {owner}", hosts.get(group.node) if group else None, ranks.get(main)))
        process_of_location[main] = index
        # Where one location group holds several ranks, the first has its other locations.
        if process_of_owner.setdefault(owner, index) == index:
            process_of_location.update((key, index) for key in members[owner] if key not in ranks)
    return Layout(
        tuple(processes), process_of_location, {key: process_of_owner[owner] for key, owner in owners.items()}
    )


def _owner(definitions: Definitions, key: int) -> int:
    """A device's location group belongs to the one that created it."""
    group = definitions.location_groups.get(key)
    if group and group.type == ACCELERATOR and group.creator in definitions.location_groups:
        return group.creator
    return key


def _ranks(definitions: Definitions, members: dict[int, list[int]]) -> dict[int, int]:
    """The rank of each main location, in order of rank."""
    world = definitions.worlds.get(MPI)
    if world is None:
        return _ranks_in_names(definitions, members)
    ranks: dict[int, int] = {}
    for rank, key in enumerate(world.members.tolist()):
        main = members.get(key, [None])[0] if world.type == COMM_LOCATION_GROUPS else key
        if main in definitions.locations:
            ranks.setdefault(main, rank)
    return ranks


def _ranks_in_names(definitions: Definitions, members: dict[int, list[int]]) -> dict[int, int]:
    named = sorted(
        (int(match[1]), members[key][0])
        for key, group in definitions.location_groups.items()
        if key in members and (match := RANK_IN_NAME.fullmatch(definitions.strings.get(group.name, "")))
    )
    return {main: rank for rank, main in named} if [rank for rank, _ in named] == list(range(len(named))) else {}


class Members:
    """The processes in each group, worked out once however many communicators share it."""

    def __init__(self, definitions: Definitions, layout: Layout) -> None:
        self._definitions = definitions
        self._layout = layout
        self._worlds = {paradigm: self._listed(world) for paradigm, world in definitions.worlds.items()}
        self._padded = {paradigm: np.append(world, NOBODY) for paradigm, world in self._worlds.items()}
        self._known: dict[int, Ints] = {}

    def communicator(self, key: int) -> Communicator:
        return Communicator(*map(self.of_group, self._definitions.comms[key]))

    def of_group(self, key: int) -> Ints:
        if key not in self._known:
            group = self._definitions.groups.get(key)
            if group and group.type == COMM_SELF:
                self._known[key] = np.empty(0, np.int64)
            else:
                processes = (
                    NOBODY if not group else self._ranked(group) if group.type == COMM_GROUP else self._listed(group)
                )
                self._known[key] = processes if len(processes) else NOBODY
        return self._known[key]

    def _listed(self, group: Group) -> Ints:
        layout = self._layout
        processes = layout.process_of_group if group.type == COMM_LOCATION_GROUPS else layout.process_of_location
        return np.array([processes.get(key, -1) for key in group.members.tolist()], np.int64)

    def _ranked(self, group: Group) -> Ints:
        world = self._worlds.get(group.paradigm, NOBODY)
        if group.global_members:
            return world
        ranks = np.minimum(group.members, len(world)).view(np.int64)
        return self._padded.get(group.paradigm, NOBODY).take(ranks, mode="clip")
