"""Fuzzes the compiled loops on single files. Chunks, windows and blocks are tiny, so that each input has many edges."""

import random
from collections import Counter
from functools import cache

import numpy as np

from tests.fuzz import damage, generators
from tests.traces.otf2 import raw
from tracesync.causality.pushes import PUSH
from tracesync.clocks.maps import ClockMap
from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, Output
from tracesync.traces.otf2.chunks import EMPTY_HEADER, END_OF_FILE, RecordFile, compressed, framed
from tracesync.traces.otf2.events import EventFile
from tracesync.traces.otf2.mappings import IdTable
from tracesync.traces.otf2.records import GLOBAL_LAYOUTS, LOCAL_LAYOUTS, MARKER_LAYOUTS
from tracesync.traces.trace import Correction

IDS = IdTable.of({0: 1, 1: 1, 77: 2})
SEEDS = 500


@cache
def event_file(number):
    rng = random.Random(number)
    big, chunk_bytes = rng.random() < 0.3, rng.randrange(100, 700)
    events = raw.some_events(rng, rng.randrange(1, 80), big, chunk_bytes // 2)
    moved = sorted(rng.sample(range(len(events)), len(events) // 3))
    pushes = np.array([(events[at][0] + 5, at, events[at][0] + 5 + at) for at in moved], PUSH)
    times = np.array([ticks for ticks, _ in events[::7]])
    return raw.encode(events, chunk_bytes, big), chunk_bytes, Correction(ClockMap.constant(5), pushes), times


@cache
def record_file(number):
    rng = random.Random(number)
    layouts, big = rng.choice((GLOBAL_LAYOUTS, LOCAL_LAYOUTS, MARKER_LAYOUTS)), rng.random() < 0.3
    fixed = {"b": b"\1", "Q": bytes(8), "d": bytes(8), "z": b"text\0", "*": b"\1\2", "/": b"", "L": b"\1\2\0\1\7"}
    data = (b"\3\x23" if big else b"\3\x42") + EMPTY_HEADER[2:]
    for id_ in rng.choices(list(layouts), k=rng.randrange(1, 6)):
        fields = (fixed.get(letter, compressed(rng.getrandbits(20), big)) for letter in layouts[id_].decode())
        data += framed(id_, b"".join(fields), big)
    return data + END_OF_FILE, layouts


def fuzz(scratch, inputs, seed):
    counts = Counter()
    source, target = str(scratch / "in"), scratch / "out"
    for rng in generators(inputs, seed):
        try:
            (_events if rng.random() < 0.7 else _records)(source, target, rng)
        except TracesyncError as error:
            assert str(error).startswith(source) and "\n" not in str(error)
            counts["refused"] += 1
        else:
            counts["passed"] += 1
    return counts


def _put(path, data):
    with open(path, "wb", buffering=0) as file:  # noqa: PTH123
        file.write(data)


def _events(source, target, rng):
    data, chunk_bytes, correction, times = event_file(rng.randrange(SEEDS))
    _put(source, damage(data, rng))
    target.unlink(missing_ok=True)
    with Input(source) as file, Output(target) as output:
        events = EventFile(file, chunk_bytes, salvage=rng.random() < 0.8)
        events.window_bytes, events.block_bytes = rng.choice((18, 70, 1000)), rng.randrange(64, 300)
        scanned = events.scan(IDS, IDS, len, int)
        written = events.rewrite(correction, output, int)
        events.first_visit(IDS, IDS)
        events.locate(times, times % 256)
        events.ends()
    with Input(target) as file:
        first, last, cut = EventFile(file, chunk_bytes, salvage=False).ends()
    assert (written.events, written.first_ticks, written.last_ticks, cut) == (scanned.events, first, last, False)
    if rng.random() < 0.05:
        times = [ticks for ticks, _ in raw.decode(target.read_bytes(), chunk_bytes)]
        assert len(times) == written.events and times == sorted(times)


def _records(source, _target, rng):
    data, layouts = record_file(rng.randrange(SEEDS))
    _put(source, damage(data, rng))
    with Input(source) as file:
        records = RecordFile(file, 1000, salvage=rng.random() < 0.5, timed=rng.random() < 0.1)
        list(records.chunks(layouts, 1, rng.choice((None, {0, 1}))))
