# mypy: disable-error-code="valid-type, index, attr-defined"
"""Passes an array of a stream's times through its correction."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.tracesync.traces.retime import Retimer, retime_anywhere, retimer_of


def retime_all(
    correction: Any, ticks: cython.const[int64_t][::1], positions: cython.const[int64_t][::1], written: int64_t[::1]
) -> None:
    retimer: Retimer = retimer_of(correction)
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(ticks.shape[0]):
            written[i] = retime_anywhere(cython.address(retimer), ticks[i], positions[i])
