"""Writes small hand-made OTF2 traces through the official library.

    anchor = write_trace(tmp_path / "in", [[send(100, 1)], [recv(90, 0)]], hosts=["a", "b"])

An event is `(ticks, name, *fields)`, with the name and fields of OTF2_EvtWriter_NAME; enums may be plain numbers,
and a last field that is a dict holds attributes. Regions are given by name.
"""

import _otf2

WORLD = 0
NO_ROOT, ROOT_SELF, ROOT_THIS_GROUP = 2**32 - 1, 2**32 - 2, 2**32 - 3
NONE_32, NONE_64 = 2**32 - 1, 2**64 - 1
SELF = "self"
CHUNK_BYTES = 2**18


def send(ticks, peer, tag=0, comm=WORLD):
    return ticks, "MpiSend", peer, comm, tag, 8


def recv(ticks, peer, tag=0, comm=WORLD):
    return ticks, "MpiRecv", peer, comm, tag, 8


def collective(begin_ticks, end_ticks, op, root=NO_ROOT, comm=WORLD, sent=8, received=8):
    """Two events: spread them with a star."""
    return (begin_ticks, "MpiCollectiveBegin"), (end_ticks, "MpiCollectiveEnd", int(op), comm, root, sent, received)


def visit(enter_ticks, leave_ticks, region="work"):
    """Two events: spread them with a star."""
    return (enter_ticks, "Enter", region), (leave_ticks, "Leave", region)


def thread(rank, number):
    """The location of a rank's further thread, as Score-P numbers them. A rank's main thread is the rank itself."""
    return number << 32 | rank


def write_trace(
    folder,
    events,
    *,
    hosts=None,
    comms=None,
    inter_comms=None,
    offsets=None,
    comm_mappings=None,
    snapshots=None,
    markers=(),
    ticks_per_second=10**9,
    realtime_ns=NONE_64,
    creator="",
    name="traces",
    chunk_bytes=CHUNK_BYTES,
    define=None,
):
    """Returns the anchor.

    events         a list for each rank, or {location: list}
    hosts          a name for each rank, or None for no host; by default each rank has its own
    comms          {id: ranks in the world, or SELF}, beside WORLD
    inter_comms    {id: (ranks, ranks)}
    offsets        {location: [(ticks, offset) or (ticks, offset, deviation)]}: ClockOffsets
    comm_mappings  {location: {local id: global id}, or a list for a dense table}
    snapshots      {location: [(ticks, name, *fields)]}, as for OTF2_SnapWriter_NAME
    markers        [(ticks, duration, scope, target, text)]
    define         called with the writer of global definitions and a function from text to a string's id; it
                   replaces the definitions of the system tree, locations and communicators
    """
    events = events if isinstance(events, dict) else dict(enumerate(events))
    offsets, regions = offsets or {}, {}
    archive = _otf2.Archive_Open(
        str(folder), name, _otf2.FILEMODE_WRITE, chunk_bytes, chunk_bytes, _otf2.SUBSTRATE_POSIX, _otf2.COMPRESSION_NONE
    )
    flush = _otf2.FlushCallbacks(pre_flush=lambda *_: _otf2.FLUSH, post_flush=None)
    _otf2.Archive_SetFlushCallbacks(archive, flush, None)
    _otf2.Archive_SetSerialCollectiveCallbacks(archive)
    _otf2.Archive_SetCreator(archive, creator)
    _write_timed(archive, "Evt", events, regions)
    if snapshots:
        _write_timed(archive, "Snap", dict.fromkeys(events, ()) | snapshots, regions)
        _otf2.Archive_SetNumberOfSnapshots(archive, max(map(_count_snapshots, snapshots.values())))
    _write_local_definitions(archive, events, offsets, comm_mappings or {})
    if markers:
        _write_markers(archive, markers)

    writer = _otf2.Archive_GetGlobalDefWriter(archive)
    times = [
        event[0] + offsets.get(location, [(0, 0)])[end][1]
        for location, own in events.items()
        for event, end in zip(own[:1] + own[-1:], (0, -1), strict=False)
    ] or [0]
    start = max(min(times), 0)
    _otf2.GlobalDefWriter_WriteClockProperties(writer, ticks_per_second, start, max(times) - start, realtime_ns)
    strings = {}

    def string(text):
        if text not in strings:
            strings[text] = len(strings)
            _otf2.GlobalDefWriter_WriteString(writer, strings[text], text)
        return strings[text]

    empty = string("")
    _otf2.GlobalDefWriter_WriteAttribute(writer, 0, string("attribute"), empty, _otf2.TYPE_UINT64)
    for text, key in regions.items():
        _otf2.GlobalDefWriter_WriteRegion(writer, key, string(text), string(text), empty, 1, 1, 0, empty, 0, 0)
    if define:
        define(writer, string)
    else:
        ranks = 1 + max(location & NONE_32 for location in events)
        _define_locations(writer, string, events, hosts or [f"node{rank}" for rank in range(ranks)])
        _define_comms(writer, string, ranks, {WORLD: range(ranks)} | (comms or {}), inter_comms or {})
    _otf2.Archive_Close(archive)
    return folder / f"{name}.otf2"


def _count_snapshots(records):
    return sum(record[1] == "SnapshotStart" for record in records)


def _write_timed(archive, kind, records, regions):
    getattr(_otf2, f"Archive_Open{kind}Files")(archive)
    attributes = _otf2.AttributeList_New()
    for location, own in records.items():
        writer = getattr(_otf2, f"Archive_Get{kind}Writer")(archive, location)
        for ticks, name, *fields in own:
            for key, value in fields.pop().items() if fields and isinstance(fields[-1], dict) else ():
                _otf2.AttributeList_AddUint64(attributes, key, value)
            fields = [regions.setdefault(field, len(regions)) if isinstance(field, str) else field for field in fields]
            getattr(_otf2, f"{kind}Writer_{name}")(writer, attributes, ticks, *fields)
        getattr(_otf2, f"Archive_Close{kind}Writer")(archive, writer)
    _otf2.AttributeList_Delete(attributes)
    getattr(_otf2, f"Archive_Close{kind}Files")(archive)


def _write_local_definitions(archive, locations, offsets, comm_mappings):
    _otf2.Archive_OpenDefFiles(archive)
    for location in locations:
        writer = _otf2.Archive_GetDefWriter(archive, location)
        if mapping := comm_mappings.get(location):
            sparse = isinstance(mapping, dict)
            table = _otf2.IdMap_Create(_otf2.ID_MAP_SPARSE if sparse else _otf2.ID_MAP_DENSE, len(mapping))
            for local, global_ in mapping.items() if sparse else enumerate(mapping):
                _otf2.IdMap_AddIdPair(table, local, global_)
            _otf2.DefWriter_WriteMappingTable(writer, _otf2.MAPPING_COMM, table)
            _otf2.IdMap_Free(table)
        for ticks, offset, *deviation in offsets.get(location, ()):
            _otf2.DefWriter_WriteClockOffset(writer, ticks, offset, deviation[0] if deviation else 0.0)
        _otf2.Archive_CloseDefWriter(archive, writer)
    _otf2.Archive_CloseDefFiles(archive)


def _write_markers(archive, markers):
    writer = _otf2.Archive_GetMarkerWriter(archive)
    _otf2.MarkerWriter_WriteDefMarker(writer, 0, "group", "category", _otf2.SEVERITY_LOW)
    for ticks, duration, scope, target, text in markers:
        _otf2.MarkerWriter_WriteMarker(writer, ticks, duration, 0, scope, target, text)
    _otf2.Archive_CloseMarkerWriter(archive, writer)


def _define_locations(writer, string, events, hosts):
    _otf2.GlobalDefWriter_WriteSystemTreeNode(writer, 0, string("cluster"), string("machine"), NONE_32)
    nodes = {None: 0}
    for rank, host in enumerate(hosts):
        if host not in nodes:
            nodes[host] = len(nodes)
            _otf2.GlobalDefWriter_WriteSystemTreeNode(writer, nodes[host], string(host), string("node"), 0)
        name = string(f"MPI Rank {rank}")
        _otf2.GlobalDefWriter_WriteLocationGroup(writer, rank, name, 1, nodes[host], NONE_32)
    for location, own in events.items():
        _otf2.GlobalDefWriter_WriteLocation(writer, location, string("thread"), 1, len(own), location & NONE_32)


def _define_comms(writer, string, ranks, comms, inter_comms):
    groups = []

    def group(members, kind=_otf2.GROUP_TYPE_COMM_GROUP):
        kind, members = (_otf2.GROUP_TYPE_COMM_SELF, []) if members == SELF else (kind, list(members))
        _otf2.GlobalDefWriter_WriteGroup(writer, len(groups), string(""), kind, _otf2.PARADIGM_MPI, 0, members)
        groups.append(members)
        return len(groups) - 1

    group(range(ranks), _otf2.GROUP_TYPE_COMM_LOCATIONS)
    for key, members in comms.items():
        name = string("MPI_COMM_WORLD" if key == WORLD else f"comm {key}")
        _otf2.GlobalDefWriter_WriteComm(writer, key, name, group(members), NONE_32, 0)
    for key, (ours, theirs) in inter_comms.items():
        _otf2.GlobalDefWriter_WriteInterComm(writer, key, string(f"comm {key}"), group(ours), group(theirs), WORLD, 0)
