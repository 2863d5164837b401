"""Deciding which names in two lists mean the same host."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_Labels = tuple[str, ...]
_NUMERIC_ADDRESS = re.compile(r"\d+(\.\d+){3}|[^:]*:.*")
_MOST_LABELS = 127  # all that fit in a DNS name


def _labels(name: str) -> _Labels:
    """The parts of a name, of which the later ones may be left out. A numeric address is a single part."""
    name = name.lower().removesuffix(".")
    return (name,) if _NUMERIC_ADDRESS.fullmatch(name) else tuple(name.split(".", _MOST_LABELS))


def _longest_forms(names: Sequence[_Labels]) -> dict[_Labels, set[_Labels]]:
    """For each way of shortening one of the names: the different hosts that it could stand for."""
    shortened = {name[:length] for name in names for length in range(1, len(name))}
    forms = defaultdict(set)
    for name in set(names) - shortened:
        for length in range(1, len(name) + 1):
            forms[name[:length]].add(name)
    return forms


def match_hosts(names: Sequence[str], candidates: Sequence[str]) -> list[int | None]:
    """For each name, the index of the first candidate that means the same host, or None.

    Case does not count, and `node1` matches `node1.example.org`. A short name that could stand for two hosts of
    either list matches only itself. `node1.a` never matches `node1.b`, nor `10.0.0.1` anything but itself.
    """
    wanted, offered = [_labels(name) for name in names], [_labels(name) for name in candidates]
    forms = _longest_forms(wanted + offered)
    host_of = {name: next(iter(hosts)) for name, hosts in forms.items() if len(hosts) == 1}
    as_spelt: dict[str, int] = {}
    by_labels: dict[_Labels, int] = {}
    by_host: dict[_Labels | None, int] = {}
    for index, (candidate, labels) in enumerate(zip(candidates, offered, strict=True)):
        as_spelt.setdefault(candidate, index)
        by_labels.setdefault(labels, index)
        if labels in host_of:
            by_host.setdefault(host_of[labels], index)
    return [
        as_spelt.get(name, by_labels.get(labels, by_host.get(host_of.get(labels))))
        for name, labels in zip(names, wanted, strict=True)
    ]


def first_mentions(names: Sequence[str]) -> list[int]:
    """For each name, the index of the first name in the list that means the same host."""
    labels = [_labels(name) for name in names]
    forms = _longest_forms(labels)
    first: dict[_Labels, int] = {}
    hosts = (next(iter(forms[name])) if len(forms[name]) == 1 else name for name in labels)
    return [first.setdefault(host, index) for index, host in enumerate(hosts)]


def short_names(names: Sequence[str]) -> tuple[str, ...]:
    """The names of different hosts without their domains, but for those that only their domains tell apart."""
    parts = [_labels(name) for name in names]
    uses = Counter(labels[0] for labels in parts)
    return tuple(
        name.partition(".")[0] if uses[labels[0]] == 1 and "." not in labels[0] else name
        for name, labels in zip(names, parts, strict=True)
    )
