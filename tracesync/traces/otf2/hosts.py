"""Which node of the system tree is the host of a process."""

from collections import Counter

from tracesync.traces.otf2.definitions import Definitions

MACHINE, SHARED_MEMORY = 0, 1
"""Domains. All higher ones are parts of a host."""
HOST_CLASSES = {"node", "host", "hostname", "compute node"}
PART_CLASSES = {"numa", "socket", "package", "cache", "core", "cpu", "pu", "gpu", "device", "process"}
MAX_DEPTH = 64
"""Real trees are under ten deep. This also ends a walk up a cycle."""


def host_names(definitions: Definitions, parents: set[int]) -> dict[int, str]:
    """For the parent nodes of processes, the name of their host, where the tree has one."""
    paths = {parent: path_to_root(definitions, parent) for parent in parents}
    roots = len({path[-1] for path in paths.values() if path})
    from_host = {parent: _from_host(definitions, path, roots) for parent, path in paths.items()}
    names = {
        parent: tuple(definitions.strings.get(definitions.nodes[node].name, "") for node in path)
        for parent, path in from_host.items()
    }
    names = {parent: path for parent, path in names.items() if path and path[0]}
    uses = Counter(path[0] for path in set(names.values()))
    # Machines such as Blue Gene number their hosts anew on each board.
    return {parent: path[0] if uses[path[0]] == 1 else "/".join(reversed(path)) for parent, path in names.items()}


def path_to_root(definitions: Definitions, node: int) -> list[int]:
    path: list[int] = []
    while node in definitions.nodes and len(path) < MAX_DEPTH:
        path.append(node)
        node = definitions.nodes[node].parent
    return path


def _from_host(definitions: Definitions, path: list[int], roots: int) -> list[int]:
    """The path from its host upwards. A domain tells best, then a class, then the place in the tree."""
    domains = [definitions.domains.get(node, set()) for node in path]
    classes = [definitions.strings.get(definitions.nodes[node].class_name, "").lower() for node in path]
    for marks in ([SHARED_MEMORY in of_node for of_node in domains], [name in HOST_CLASSES for name in classes]):
        if True in marks:
            return path[marks.index(True) :]
    for level, (of_node, class_name) in enumerate(zip(domains, classes, strict=True)):
        if MACHINE in of_node or (level == len(path) - 1 and roots == 1):
            break  # It stands for the whole cluster, or in EZTrace for the program.
        if not of_node and class_name not in PART_CLASSES:
            return path[level:]
    return []
