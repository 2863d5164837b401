"""Measuring the hosts of an MPI job into a table. Only rank 0 computes and writes, so no folder need be shared."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracesync.errors import TracesyncError
from tracesync.record.recorder import Recorder
from tracesync.record.stamps import Record
from tracesync.record.table_text import format_table
from tracesync.record.tables import Format, Table
from tracesync.record.tabulation import algorithms_needed, barrier_readings, tabulate
from tracesync.saving import save


@dataclass(frozen=True)
class Plan:
    file: Path
    format: Format
    algorithm: str
    barriers: int
    measurements: int
    wait_seconds: float
    verbose: bool


def sync(plan: Plan) -> Table | None:
    """Collective, with one plan on all ranks. Returns the last measurement on rank 0, and None on the others."""
    from mpi4py import MPI

    table = None
    for index, record in enumerate(_records(plan)):
        failure: Exception | None = None
        if record:
            try:
                table = tabulate(record, plan.format, plan.algorithm)
                _write(plan.file, table, first=index == 0)
                if plan.verbose:
                    print(*barrier_readings(record, table), sep="\n", flush=True)
            except Exception as error:  # The other ranks are waiting to hear, whatever it is.
                failure = error
        if MPI.COMM_WORLD.bcast(failure is not None):
            if failure:
                raise failure
            break  # The launcher passes on rank 0's status.
    return table


def _records(plan: Plan) -> Iterator[Record | None]:
    """Of a record's two rounds, the first opens the connections and the second counts."""
    algorithms = ",".join(algorithms_needed(plan.format, plan.algorithm, plan.verbose))
    for index in range(plan.measurements):
        if index:
            time.sleep(plan.wait_seconds)
        recorder = Recorder(algorithm=algorithms, barriers=plan.barriers, in_memory=True)
        recorder.close()
        yield recorder.gather()
        recorder.discard()


def _write(file: Path, table: Table, first: bool) -> None:
    """Each row of a drift table is written at once, so that a killed job leaves those before."""
    lines = format_table(table)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if first:
            save({file: "".join(lines)})
        else:
            with file.open("a", encoding="utf-8") as output:
                output.write("".join(lines[1:]))
    except OSError as error:
        raise TracesyncError(f"cannot write {file}: {error.strerror}; choose another place with -o") from None
