# mypy: disable-error-code="valid-type"
"""Reads simulated clocks."""

import cython
from cython.cimports.libc.math import llrint
from cython.cimports.libc.stdint import int64_t


def read_clocks(
    origin_ns: cython.const[int64_t][::1],
    gain_ns: cython.const[cython.double][:, ::1],
    step_ns: cython.double,
    clocks: cython.const[int64_t][:],
    starts: cython.const[int64_t][:],
    counts: cython.const[int64_t][:],
    times: int64_t[:, :],
) -> None:
    """Replaces true times by readings: `clocks[i]` reads the `counts[i]` rows from `starts[i]` on.

    `gain_ns` is how far each clock has run ahead at multiples of `step_ns`. The outer steps extrapolate.
    """
    last: cython.Py_ssize_t = gain_ns.shape[1] - 2
    per_ns: cython.double = 1.0 / step_ns
    run: cython.Py_ssize_t
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    knot: cython.Py_ssize_t
    with cython.nogil:
        for run in range(clocks.shape[0]):
            clock = clocks[run]
            for row in range(starts[run], starts[run] + counts[run]):
                for column in range(times.shape[1]):
                    position = times[row, column] * per_ns
                    knot = min(max(cython.cast(cython.Py_ssize_t, position), 0), last)
                    gain = gain_ns[clock, knot] + (position - knot) * (gain_ns[clock, knot + 1] - gain_ns[clock, knot])
                    times[row, column] += origin_ns[clock] + llrint(gain)
