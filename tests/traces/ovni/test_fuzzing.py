"""Damaged ovni traces go through or get one clear error. The module is also a target of tests.fuzz."""

import json
from collections import Counter
from contextlib import ExitStack, contextmanager

from tests.fuzz import damaged, exercise, generators
from tests.ovni_writer import Event, execute, write_stream

ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 1.5, 2**40, 1e999, "", "a/../..", "a b\n\0", "\ud800", "thread", [], [1], {}]
ODD_VALUES += [[{"index": 2**31, "phyid": -1}], [{"index": [], "phyid": {}}], {"version": 5}]


def some_events(order, repeats):
    yield execute(10, order=order)
    yield from [Event("MUi", 11), Event("MUI", 12)]
    for clock in range(100, 100 + 20 * repeats, 20):
        yield from [Event("VYc", clock, b"task" * (clock % 9), True), Event("OAs", clock + 1, bytes(4))]
        yield from [Event("OU[", clock + 5), Event("KCO", clock + 2), Event("KCI", clock + 3), Event("OU]", clock + 6)]
        yield from [Event("OHp", clock + 7), Event("OHr", clock + 8), Event("OM=", clock + 9, bytes(12))]
    yield Event("OHe", 10**6)


def seed_traces(scratch):
    """Short streams are read whole, and long ones from both ends. The longest spans two blocks of the loop."""
    shapes = [(3, "<", 2), (3, "<", 20), (3, ">", 20), (3, "<", 2100), (2, "<", 3), (0, ">", 3)]
    for index, (layout, order, repeats) in enumerate(shapes):
        folder = scratch / f"in{index}"
        write_stream(folder, "a.1", 1, some_events(order, repeats), rank=0, ranks=2, layout=layout, order=order)
        if repeats < 10:
            write_stream(folder, "a.1", 2, some_events(order, 1), rank=1, ranks=2, cpus=(), layout=layout, order=order)
        yield folder, sorted(file for file in folder.rglob("*") if file.is_file())


@contextmanager
def odd_metadata(files, rng):
    """Changes values and keys, which damage to bytes seldom does without breaking the JSON."""
    file = rng.choice(files)
    whole = file.read_bytes()
    document = json.loads(whole)
    for _ in range(rng.randint(1, 3)):
        keys = document["ovni"] if isinstance(document.get("ovni"), dict) and rng.random() < 0.9 else document
        key = rng.choice([*keys, "finished"])
        keys[key] = json.loads(json.dumps(rng.choice(ODD_VALUES)))
        if rng.random() < 0.3:
            del keys[key]
    file.write_text(json.dumps(document))
    try:
        yield
    finally:
        file.write_bytes(whole)


def fuzz(scratch, inputs, seed):
    traces, counts = list(seed_traces(scratch)), Counter()
    for rng in generators(inputs, seed):
        folder, files = rng.choice(traces)
        streams = [file for file in files if file.suffix != ".json"]
        metadata = [file for file in files if file.suffix == ".json"]
        in_stream, in_json, in_keys = damaged(streams, rng), damaged(metadata, rng), odd_metadata(metadata, rng)
        with ExitStack() as changes:
            for change in rng.choice([[in_stream], [in_stream], [in_json], [in_keys], [in_stream, in_keys]]):
                changes.enter_context(change)
            counts["refused" if exercise(folder, scratch / "out", rng.random() < 0.5, rng) else "passed"] += 1
    return counts


def test_a_damaged_trace_goes_through_or_is_refused(tmp_path):
    assert set(fuzz(tmp_path, 400, seed=0)) == {"passed", "refused"}
