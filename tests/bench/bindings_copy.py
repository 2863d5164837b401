"""usage: bindings_copy.py IN.otf2 OUTDIR. Copies a trace with shifted times through the otf2 Python package."""

import sys

import otf2

with otf2.reader.open(sys.argv[1]) as source, otf2.writer.open(sys.argv[2], definitions=source.definitions) as copy:
    for location, event in source.events:
        event.time += 1000
        copy.event_writer_from_location(location).write(event)
