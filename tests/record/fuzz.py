"""Feeds damaged records to the reader and the estimators. The module is a target of tests.fuzz."""

import random
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from tests.fuzz import damage, generators
from tracesync.errors import TracesyncError
from tracesync.record.cells import CELL, checks
from tracesync.record.decoding import decode
from tracesync.record.measure import measure

KEPT = Path(__file__).with_name("version-1")
_EXTREMES = [0, 1, 2, 3, -1, 255, 2**16, 2**20, 2**24, 2**31, 2**32 - 1, 2**53]
_EXTREMES += [2**62 - 1, -(2**62), 2**63 - 1, -(2**63)]


def _pad(data, rng):
    """A crash of the file system can leave zeros at the end of a file."""
    return data[: rng.randrange(len(data) + 1)] + bytes(rng.randrange(5000))


def _change_header(data, rng):
    at = rng.choice([8, 12, 24, 28, 32, 36])
    return data[:at] + (rng.choice(_EXTREMES) % 2**32).to_bytes(4, "little") + data[at + 4 :]


def _change_cells(data, rng):
    """With their checks made good, so that the damage gets past them."""
    count = len(data) // CELL.itemsize - 1
    if count < 1:
        return data
    cells = np.frombuffer(data, CELL, count, CELL.itemsize).copy()
    kind = rng.choice(np.unique(cells["kind"]).tolist())
    row = rng.choice(np.flatnonzero(cells["kind"] == kind).tolist())
    rows = slice(row, row + rng.choice([1, 1, 1, 3, 1000]))
    way = rng.randrange(7)
    if way == 0:
        cells["values"][rows, rng.randrange(4)] = rng.choice(_EXTREMES)
    elif way == 1:
        cells["values"][rows] += rng.choice([1, -1]) * 10 ** rng.randrange(19)
    elif way == 2:
        cells[rng.choice(["kind", "used", "peer"])][rows] = rng.choice([*range(11), 255])
    elif way == 3:
        cells = np.delete(cells, rows)
    elif way == 4:
        cells = np.insert(cells, rng.randrange(count), cells[rows])
    elif way == 5:
        cells = cells[cells["kind"] != kind]
    else:
        cells["values"][rows] = cells["values"][row]
    cells["check"] = checks(cells)
    return data[: CELL.itemsize] + cells.tobytes()


def damaged_copy(files, rng):
    files = list(files)
    for _ in range(rng.choice([1, 1, 2, 4])):
        which, way = rng.randrange(len(files)), rng.random()
        if way < 0.05:
            files[which] = rng.choice([b"", *files])
        elif way < 0.1:
            state = rng.random()
            files = [_change_header(data, random.Random(state)) for data in files]
        else:
            change = _change_header if way < 0.15 else _pad if way < 0.2 else damage if way < 0.35 else _change_cells
            files[which] = change(files[which], rng)
    return files


def fuzz(_scratch, inputs, seed):
    files = [path.read_bytes() for path in sorted(KEPT.iterdir())]
    counts = Counter()
    for rng in generators(inputs, seed):
        try:
            with warnings.catch_warnings(action="error"):
                measure(decode("fuzzed", enumerate(damaged_copy(files, rng))))
        except TracesyncError as error:
            assert "\n" not in str(error)
            counts["refused"] += 1
        else:
            counts["passed"] += 1
    return counts
