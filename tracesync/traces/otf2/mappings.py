"""From the ids in a location's events to global ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracesync.traces.otf2.record_loops import numbers

Ids = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class IdTable:
    keys: Ids
    """Rising strictly."""
    values: Ids

    @classmethod
    def of(cls, pairs: Mapping[int, int]) -> "IdTable":
        keys = sorted(pairs)
        return cls(np.array(keys, np.uint64), np.array([pairs[key] for key in keys], np.uint64))


SAME_IDS = IdTable.of({})
"""An id that a location does not map is global already."""


class MappingTable(NamedTuple):
    """Kept as stored, which is compact, and often the same for many locations."""

    entries: int
    sparse: bool
    data: bytes
    big: bool

    def decoded(self) -> IdTable | None:
        """None if the record is malformed."""
        values = numbers(self.data, self.big, self.entries * (1 + self.sparse))
        if values is None:
            return None
        if not self.sparse:
            return IdTable(np.arange(len(values), dtype=np.uint64), values)
        keys, first = np.unique(values[::2], return_index=True)
        return IdTable(keys, values[1::2][first])


def to_global(mapping: MappingTable | None) -> IdTable:
    return (mapping and mapping.decoded()) or SAME_IDS
