"""Event files written and read byte by byte, for what libotf2 cannot make: tiny chunks, big-endian, falling times."""

from tracesync.traces.otf2.chunks import compressed, framed

BARE = {12, 13, 16, 17, 20, 21, 24, 28, 29, 30}


def record(id_, *numbers, big=False, head=b""):
    fields = head + b"".join(compressed(number, big) for number in numbers)
    return bytes([id_]) + fields if id_ in BARE else framed(id_, fields, big)


def some_events(rng, count, big, longest):
    """(ticks, bytes) of events of every shape, many of them at one time."""
    ticks, events = rng.choice((1, 2**40, 2**60)), []

    def number(width=4):
        return rng.getrandbits(8 * rng.choice((0, 1, 1, 1, 2, width)))

    for _ in range(count):
        ticks += rng.choice((0, 0, 1, 3, 1000))
        match rng.randrange(12):
            case 0:
                data = record(rng.choice((15, 19)), number(), number(), number(), number(8), number(8), big=big)
            case 1:
                data = record(rng.choice((14, 18, 89)), number(), number(), number(), number(8), big=big)
            case 2:
                data = record(23, number(), 2**64 - 1, number(8), number(8), big=big, head=b"\1")
            case 3:
                data = record(rng.choice((16, 17, 21, 28, 85)), rng.choice((number(8), 2**64 - 1)), big=big)
            case 4:
                data = framed(rng.choice((31, 200, 255)), rng.randbytes(rng.randrange(longest)), big)
            case 5:
                data = framed(6, rng.randbytes(rng.randrange(9)), big) + record(22, big=big)
            case 6:
                data = framed(10, (ticks + 50).to_bytes(8, "big" if big else "little"), big)
            case _:
                data = record(rng.choice((12, 13)), number(), big=big)
        events.append((ticks, data))
    return events


def encode(events, chunk_bytes, big=False):
    order = "big" if big else "little"
    chunks, first, body, last_ticks = [], 1, b"", None

    def closed(last):
        return b"\3" + (b"\x23" if big else b"\x42") + first.to_bytes(8, order) + last.to_bytes(8, order) + body

    for position, (ticks, data) in enumerate(events):
        if 18 + len(body) + 9 + len(data) >= chunk_bytes:
            chunks.append(closed(position).ljust(chunk_bytes, b"\0"))
            first, body, last_ticks = position + 1, b"", None
        body += (b"\5" + ticks.to_bytes(8, order)) * (ticks != last_ticks) + data
        last_ticks = ticks
    return b"".join(chunks) + closed(len(events)) + b"\2\1"


def decode(data, chunk_bytes):
    """The events of a file, which must keep every rule of the format."""
    events = []
    for start in range(0, len(data), chunk_bytes):
        chunk = data[start : start + chunk_bytes]
        order = {b"\3\x42": "little", b"\3\x23": "big"}[chunk[:2]]
        assert int.from_bytes(chunk[2:10], order) == len(events) + 1
        at, ticks = 18, None
        while chunk[at] not in (0, 2):
            if chunk[at] == 5:
                ticks, at = int.from_bytes(chunk[at + 1 : at + 9], order), at + 9
            stop = _stop(chunk, _stop(chunk, at, order) if chunk[at] == 6 else at, order)
            assert ticks is not None and chunk[at] > 5
            events.append((ticks, chunk[at:stop]))
            at = stop
        assert int.from_bytes(chunk[10:18], order) == len(events)
        if start + chunk_bytes < len(data):
            assert not any(chunk[at:])
    assert chunk[at:] == b"\2\1"[: chunk_bytes - at]
    return events


def _stop(chunk, at, order):
    if chunk[at + 1] != 0xFF:
        return at + 2 + chunk[at + 1]
    return at + 2 if chunk[at] in BARE else at + 10 + int.from_bytes(chunk[at + 2 : at + 10], order)
