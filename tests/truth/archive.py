"""Writes a played job as an OTF2 archive, with the official library."""

from ctypes import c_void_p, cast

import _otf2
import otf2
from otf2.enums import GroupType, Paradigm, SystemTreeDomain

from tests.truth.library import EVENT_WRITERS

CHUNK_BYTES = 256 * 1024  # the least that OTF2 allows; the library clears a whole chunk for each file


def write_archive(folder, job, local_ticks, offsets):
    run = job.run
    sizes = {"chunk_size_events": CHUNK_BYTES, "chunk_size_definitions": CHUNK_BYTES}
    with otf2.writer.open(str(folder), timer_resolution=run.ticks_per_second, **sizes) as archive:
        for rank, location in enumerate(_define(archive.definitions, job)):
            times = local_ticks[rank].tolist()
            _write_location(archive.event_writer_from_location(location), times, job.events[rank], offsets[rank])
            location._number_of_events_written = len(times)
            # The offsets sit on the first and the last event. Readers ignore a lone one.
            shown = [time + offset for time, offset in offsets[rank]] if len(offsets[rank]) > 1 else times
            archive._update_timestamps(shown[0])
            archive._update_timestamps(shown[-1])


def _write_location(writer, times, events, offsets):
    address = cast(writer.handle, c_void_p)
    for time, (name, *fields) in zip(times, events, strict=True):
        if EVENT_WRITERS[name](address, None, time, *fields):
            raise OSError(f"the OTF2 library cannot write {name} at {time}")
    for time, offset in offsets:
        _otf2.DefWriter_WriteClockOffset(writer._def_handle, time, offset, 0.0)


def _define(definitions, job):
    """The library numbers each kind of definition from 0, in the order that the job's events assume."""
    cluster = definitions.system_tree_node("cluster", class_name="machine")
    hosts = [
        definitions.system_tree_node(f"node{i:03}", class_name="node", parent=cluster) for i in range(job.run.hosts)
    ]
    for host in hosts:
        definitions.system_tree_node_domain(host, SystemTreeDomain.SHARED_MEMORY)
    locations = []
    for rank in job.ranks:
        process = definitions.location_group(f"MPI Rank {rank}", system_tree_parent=hosts[job.run.host_of(rank)])
        locations.append(definitions.location("Master thread", group=process))
    for name in job.regions:
        definitions.region(name, paradigm=Paradigm.MPI if name.startswith("MPI_") else Paradigm.USER)
    definitions.group("", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=locations)
    for index, ranks in enumerate(job.communicators):
        name = f"Comm {index}" if index else "MPI_COMM_WORLD"
        group = definitions.group(name, group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI, members=list(ranks))
        definitions.comm(name, group=group)
    return locations
