"""The compiled loop agrees with the tests' own reader on damaged streams. The module is also a target of tests.fuzz."""

from collections import Counter

from tests.fuzz import damage, generators
from tests.ovni_writer import encode, read_events
from tests.traces.ovni.test_fuzzing import some_events
from tracesync.clocks.maps import ClockMap
from tracesync.errors import TracesyncError
from tracesync.traces.files import Input, Output
from tracesync.traces.ovni import events
from tracesync.traces.trace import Correction

HEADERS = {"<": b"ovni\1\0\0\0", ">": b"ovni\0\0\0\1"}


def fuzz(scratch, inputs, seed):
    """Up to the first damage, the copy must hold the same events, 7 ns later."""
    streams = [
        (header, encode(some_events(order, repeats), order)) for order, header in HEADERS.items() for repeats in (1, 18)
    ]
    source, target, counts = scratch / "in", scratch / "out", Counter()
    correction = Correction(ClockMap.constant(7))
    for rng in generators(inputs, seed):
        header, body = rng.choice(streams)
        source.write_bytes(content := header + damage(body, rng))
        target.unlink(missing_ok=True)
        with Input(source) as file, Output(target) as output:
            try:
                events.look_at_ends(file)
            except TracesyncError as error:
                assert "--salvage" in str(error)
            events.find_call(file, file.size_bytes, b"MUi", b"MUI")
            walk = events.start_walk(file)
            walk.correct(correction)
            while walk.position < file.size_bytes and not walk.problem:
                events.walk_on(walk, file, rng.choice((1, 13, 300, 5000)), output)
        source.write_bytes(content[: walk.position])
        assert target.stat().st_size == walk.position
        assert [(code, clock + 7, *rest) for code, clock, *rest in read_events(source)] == read_events(target)
        counts["refused" if walk.problem else "passed"] += 1
    return counts


def test_a_damaged_stream_is_copied_as_far_as_it_is_whole(tmp_path):
    assert set(fuzz(tmp_path, 400, seed=0)) == {"passed", "refused"}
