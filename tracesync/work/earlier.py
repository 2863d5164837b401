"""A trace that `fix` wrote is on the global timeline already, whatever records or tables lie around."""

import numpy as np

from tracesync.clocks.evidence import ClockEvidence, Offsets
from tracesync.clocks.lines import SIGMAS_99
from tracesync.clocks.maps import ClockMap
from tracesync.clocks.models import ClockModel
from tracesync.evidence.evidence import Evidence
from tracesync.results.store import FILE_NAME, load
from tracesync.traces.trace import Trace

NOTE = "This trace was fixed before, so no offset was applied again."


def earlier_fix(trace: Trace) -> tuple[Evidence, list[ClockModel | None], str] | None:
    """The evidence and the models that leave a fixed trace as it is, and the model that it was fixed with."""
    file = trace.folder / FILE_NAME
    if not file.is_file() or any(stream.offsets for stream in trace.streams):
        return None
    earlier = load(file)
    if [member.name for member in earlier.members] != [process.name for process in trace.processes]:
        return None
    hosts = [member.host for member in earlier.members]
    # A straight line gives each process its own clock, and so must we: their errors differ.
    used, clock_of_process = np.unique([member.clock for member in earlier.members], return_inverse=True)
    models = [_carried_over(model) for clock in used if (model := earlier.clocks[clock])]
    if len(models) < len(used):
        return None
    evidence = Evidence(
        (ClockEvidence(), *map(_zero_offsets, models[1:])),
        clock_of_process[[stream.process for stream in trace.streams]],
        sources=(f"the {FILE_NAME} of an earlier fix",),
        notes=(NOTE,),
        hosts=tuple(host for host in hosts if host) if all(hosts) else None,
    )
    return evidence, list(models), earlier.model


def _carried_over(model: ClockModel) -> ClockModel:
    times, firsts = np.unique(model.clock_map(model.error_local_ticks), return_index=True)
    return ClockModel(ClockMap.constant(), times, model.error_ticks[firsts])


def _zero_offsets(model: ClockModel) -> ClockEvidence:
    ends = np.unique([0, len(model.error_ticks) - 1])
    sigma_ticks = np.maximum(model.error_ticks[ends] / SIGMAS_99, 1)
    return ClockEvidence(Offsets(model.error_local_ticks[ends], np.zeros(len(ends), np.int64), sigma_ticks))
