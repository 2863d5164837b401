"""Feeds damaged records to the reader and the estimators: `python -m tests.record.fuzz COUNT [SEED]`."""

import random
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from tracesync.errors import TracesyncError
from tracesync.record.cells import CELL, checks
from tracesync.record.decoding import decode
from tracesync.record.measure import measure

KEPT = Path(__file__).with_name("version-1")
_EXTREMES = [
    0,
    1,
    2,
    3,
    -1,
    255,
    2**16,
    2**20,
    2**24,
    2**31,
    2**32 - 1,
    2**53,
    2**62 - 1,
    -(2**62),
    2**63 - 1,
    -(2**63),
]


def _change_bytes(data, chance):
    at = chance.randrange(len(data) + 1)
    return chance.choice(
        [
            lambda: data[:at],
            lambda: data[:at] + bytes(chance.randrange(5000)),
            lambda: data[:at] + chance.randbytes(chance.randrange(50)) + data[at:],
            lambda: data[:at] + chance.randbytes(1) + data[at + 1 :],
        ]
    )()


def _change_header(data, chance):
    at = chance.choice([8, 12, 24, 28, 32, 36])
    return data[:at] + (chance.choice(_EXTREMES) % 2**32).to_bytes(4, "little") + data[at + 4 :]


def _change_cells(data, chance):
    """With their checks made good, so that the damage gets past them."""
    count = len(data) // CELL.itemsize - 1
    if count < 1:
        return data
    cells = np.frombuffer(data, CELL, count, CELL.itemsize).copy()
    kind = chance.choice(np.unique(cells["kind"]).tolist())
    row = chance.choice(np.flatnonzero(cells["kind"] == kind).tolist())
    rows = slice(row, row + chance.choice([1, 1, 1, 3, 1000]))
    way = chance.randrange(7)
    if way == 0:
        cells["values"][rows, chance.randrange(4)] = chance.choice(_EXTREMES)
    elif way == 1:
        cells["values"][rows] += chance.choice([1, -1]) * 10 ** chance.randrange(19)
    elif way == 2:
        cells[chance.choice(["kind", "used", "peer"])][rows] = chance.choice([*range(11), 255])
    elif way == 3:
        cells = np.delete(cells, rows)
    elif way == 4:
        cells = np.insert(cells, chance.randrange(count), cells[rows])
    elif way == 5:
        cells = cells[cells["kind"] != kind]
    else:
        cells["values"][rows] = cells["values"][row]
    cells["check"] = checks(cells)
    return data[: CELL.itemsize] + cells.tobytes()


def damaged_copy(files, chance):
    files = list(files)
    for _ in range(chance.choice([1, 1, 2, 4])):
        which, way = chance.randrange(len(files)), chance.random()
        if way < 0.05:
            files[which] = chance.choice([b"", *files])
        elif way < 0.1:
            state = chance.random()
            files = [_change_header(data, random.Random(state)) for data in files]
        else:
            change = _change_header if way < 0.15 else _change_bytes if way < 0.35 else _change_cells
            files[which] = change(files[which], chance)
    return files


def fuzz(count, seed=0):
    """Any outcome but a result or a one-line TracesyncError is raised, with the number of the input."""
    files = [path.read_bytes() for path in sorted(KEPT.iterdir())]
    outcomes = Counter()
    for number in range(seed, seed + count):
        try:
            with warnings.catch_warnings(action="error"):
                measure(decode("fuzzed", enumerate(damaged_copy(files, random.Random(number)))))
            outcomes["read"] += 1
        except TracesyncError as error:
            assert "\n" not in str(error)
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"input {number}")
            raise
    return outcomes


if __name__ == "__main__":
    print(fuzz(*map(int, sys.argv[1:])))
