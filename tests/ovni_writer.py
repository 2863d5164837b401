"""Writes and reads ovni traces for tests and benchmarks, with none of the product's code."""

import json
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

PLAIN_EVENT = np.dtype([("flags", "u1"), ("code", "S3"), ("clock", "<u8")])
BLOCK_EVENTS = 2**20


class Event(NamedTuple):
    code: str
    clock: int
    payload: bytes = b""
    jumbo: bool = False


def encode(events, order="<"):
    parts = []
    for code, clock, payload, jumbo in (Event(*event) for event in events):
        flags = 0x13 if jumbo else max(len(payload) - 1, 0)
        length = struct.pack(f"{order}I", len(payload)) if jumbo else b""
        parts += [struct.pack(f"{order}B3sQ", flags, code.encode(), clock), length, payload]
    return b"".join(parts)


def read_events(file):
    data = Path(file).read_bytes()
    order = "<" if data[4] == 1 else ">"
    events, at = [], 8
    while at < len(data):
        flags, code, clock = struct.unpack_from(f"{order}B3sQ", data, at)
        at += 12
        size = flags & 15 and (flags & 15) + 1
        if flags & 0x10:
            (size,) = struct.unpack_from(f"{order}I", data, at)
            at += 4
        events.append(Event(code.decode(), clock, data[at : at + size], bool(flags & 0x10)))
        at += size
    assert at == len(data)
    return events


def read_clocks(file):
    return np.array([event.clock for event in read_events(file)], np.int64)


def execute(clock, cpu=0, order="<"):
    """The event with which a thread begins. Event("OHe", clock) ends it."""
    return Event("OHx", clock, struct.pack(f"{order}iiQ", cpu, -1, 0))


def write_stream(
    trace, loom, pid, events, *, tid=None, rank=None, ranks=None, cpus=(0,), layout=3, order="<", models=("mpi",)
):
    """Writes one thread and returns its file of events. `events` holds Events, or blocks of their bytes.

    `layout` is the version in the metadata, or 0 for version 1 with the file names of ovni 1.0.
    """
    tid = tid or pid
    process = Path(trace) / f"loom.{loom}" / f"proc.{pid}"
    process.mkdir(parents=True, exist_ok=True)
    of_process = {"app_id": 1} | ({} if rank is None else {"rank": rank, "nranks": ranks or rank + 1})
    cpu_list = [{"index": index, "phyid": index} for index in cpus]
    of_thread = {
        "lib": {"version": "1.14.0" if layout == 3 else "1.10.0", "commit": "test"},
        "require": {"ovni": "1.0.0"} | dict.fromkeys(models, "1.0.0"),
        "finished": 1,
    }
    if layout == 3:
        file = process / f"thread.{tid}" / "stream.obs"
        file.parent.mkdir()
        keys = {"part": "thread", "tid": tid, "pid": pid, "loom": loom} | of_thread | of_process
        _dump(file.with_suffix(".json"), {"version": 3, "ovni": keys | ({"loom_cpus": cpu_list} if cpus else {})})
    else:
        file = process / (f"thread.{tid}.obs" if layout else f"thread.{tid}")
        if layout == 2:
            _dump(file.with_suffix(".json"), {"version": 2, "ovni": of_thread})
        if not (process / "metadata.json").exists():
            version = {"version": 2} if layout == 2 else {"version": 1, "model_version": "O1 V1 T1 M1 D1 K1 61"}
            _dump(process / "metadata.json", version | of_process | ({"cpus": cpu_list} if cpus else {}))
    with file.open("wb") as stream:
        stream.write(b"ovni" + struct.pack(f"{order}I", 1))
        for item in events:
            stream.write(encode([item], order) if isinstance(item, tuple) else item)
    return file


def _dump(file, document):
    file.write_text(json.dumps(document, indent=4))


def write_trace(trace, hosts, clocks, *, layout=3):
    """A job with a rank for each entry of `hosts`, which ovniemu accepts. Returns each rank's file of events.

    `clocks` has, for each rank, the rising clocks of all its events: an array of at least two, or a `range`, which
    is never held in memory. The first event is OHx, the last OHe, and between them the rank enters and leaves barriers.
    """
    files = []
    for rank, (host, times) in enumerate(zip(hosts, clocks, strict=True)):
        cpu = list(hosts[:rank]).count(host)
        cpus = range(list(hosts).count(host)) if cpu == 0 else ()
        events = _barriers(times, cpu)
        files.append(
            write_stream(trace, host, 1000 + rank, events, rank=rank, ranks=len(hosts), cpus=cpus, layout=layout)
        )
    return files


def _barriers(times, cpu):
    yield execute(int(times[0]), cpu)
    inner = times[1:-1]
    block = np.zeros(min(len(inner), BLOCK_EVENTS), PLAIN_EVENT)
    block["code"][0::2], block["code"][1::2] = b"MCb", b"MCB"
    for start in range(0, len(inner), BLOCK_EVENTS):
        part = inner[start : start + BLOCK_EVENTS]
        block["clock"][: len(part)] = np.arange(part.start, part.stop, part.step) if isinstance(part, range) else part
        if len(part) % 2:
            block["code"][len(part) - 1] = b"OB."  # an event that needs no partner
        yield block[: len(part)].data
    yield Event("OHe", int(times[-1]))


def write_table(file, offsets_ns):
    """An offset table as ovnisync writes it, from {host: global − local}."""
    rows = [("rank", "hostname", "offset_median", "offset_mean", "offset_std")]
    rows += [(rank, host, offset, f"{offset:f}", "10.000000") for rank, (host, offset) in enumerate(offsets_ns.items())]
    Path(file).write_text("".join("{:<10} {:<20} {:<20} {:<20} {:<20}\n".format(*row) for row in rows))
    return Path(file)


def write_large_trace(trace, events, ranks=8, hosts=4):
    """About `events` events of 12 bytes on hosts whose clocks are hours apart, with the table that corrects them."""
    names = [f"node{rank * hosts // ranks}" for rank in range(ranks)]
    ahead_ns = {name: index * 7_200_000_000_123 for index, name in enumerate(dict.fromkeys(names))}
    starts = [10**15 + ahead_ns[name] for name in names]
    files = write_trace(trace, names, [range(start, start + 100 * (events // ranks), 100) for start in starts])
    write_table(Path(trace) / "clock-offsets.txt", {name: -ahead for name, ahead in ahead_ns.items()})
    return files
