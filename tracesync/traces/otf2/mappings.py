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

    def localised(self, mapping: "MappingTable | None", missing: int) -> "IdTable":
        """This table of global ids, for the local ids of a location. An id that is not mapped is global already."""
        pairs = mapping.pairs() if mapping else None
        if pairs is None or not len(self.keys):
            return self
        local, global_ = pairs
        rows = np.searchsorted(self.keys, global_).clip(max=len(self.keys) - 1)
        values = np.where(self.keys[rows] == global_, self.values[rows], np.uint64(missing))
        keys, first = np.unique(np.concatenate([local, self.keys]), return_index=True)
        return IdTable(keys, np.concatenate([values, self.values])[first])


class MappingTable(NamedTuple):
    """Kept as stored, which is compact, and often the same for many locations."""

    entries: int
    sparse: bool
    data: bytes
    big: bool

    def pairs(self) -> tuple[Ids, Ids] | None:
        """Local ids, and their global ones. None if the record is malformed."""
        values = numbers(self.data, self.big, self.entries * (1 + self.sparse))
        if values is None:
            return None
        return (values[::2], values[1::2]) if self.sparse else (np.arange(len(values), dtype=np.uint64), values)
