"""Bounds on what a trace may hold, far above real use. Input past one is refused by name."""

MAX_STREAMS = 2**24
"""The largest traced runs had about two million threads."""
MAX_STREAM_EVENTS = 2**32 - 1
"""A CALL row holds an event's position in 32 bits. That is some 45 GB in one file."""
MAX_DEFINITION_BYTES = 2**33
"""Of one OTF2 file of definitions, markers or snapshots. A million regions take about 100 MB."""
MAX_TICKS = 2**63 - 1
"""Times are int64."""
MAX_SIDE_DEPTH = 32
"""Folders within folders, among a trace's side files."""
MAX_OVNI_ENTRIES = 2**24
"""Files and folders in an ovni trace, where a thread takes three."""
MAX_OVNI_METADATA_BYTES = 2**24
"""One JSON file of an ovni trace. A loom of 1,000 CPUs takes 100 kB."""
MAX_OVNI_CPUS = 2**13
"""The CPUs that salvage restores to a loom: the most that Linux supports."""
