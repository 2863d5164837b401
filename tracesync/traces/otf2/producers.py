"""Which tracer wrote a trace, on which clock, and what else it leaves in the trace's folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.traces.files import Input
from tracesync.traces.trace import PER_PROCESS, Process

SCOREP_CONFIGURATION = "scorep.cfg"
SIDE_FILES = (SCOREP_CONFIGURATION, "scorep.filter", "scorep.log", "MANIFEST.md", "profile.cubex")
MAX_CONFIGURATION_BYTES = 2**20
MONOTONIC_SINCE_SCOREP = 9
"""Earlier versions read CLOCK_MONOTONIC_RAW."""


def producer(creator: str, processes: Sequence[Process]) -> str:
    """EZTrace names no creator, and is known by the names of its processes."""
    if not creator and all(re.fullmatch(r"P#\d+", process.name) for process in processes):
        return "EZTrace"
    return creator


def clock_name(producer: str, ticks_per_second: int, folder: Path) -> str | None:
    if re.match("EZTrace|APEX", producer, re.IGNORECASE):
        return PER_PROCESS
    scorep = re.match(r"Score-P(?: ([0-9]{1,4}))?", producer)
    if not scorep:
        return None
    # Without its configuration the resolution tells: only the TSC's is a measured, and so an odd, number.
    timer = _scorep_timer(folder) or {10**9: "clock_gettime", 10**6: "gettimeofday"}.get(ticks_per_second, "tsc")
    if timer == "clock_gettime" and scorep[1]:
        return "monotonic" if int(scorep[1]) >= MONOTONIC_SINCE_SCOREP else "monotonic_raw"
    return {"tsc": "tsc", "gettimeofday": "realtime"}.get(timer)


def _scorep_timer(folder: Path) -> str | None:
    try:
        with Input(folder / SCOREP_CONFIGURATION) as file:
            setting = re.search(rb"^SCOREP_TIMER=['\"]?(\w+)", file.read(0, MAX_CONFIGURATION_BYTES), re.MULTILINE)
    except (FileNotFoundError, TracesyncError):
        return None
    return setting[1].decode() if setting else None
