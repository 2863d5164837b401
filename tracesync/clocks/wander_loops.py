# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""How far a clock can stray from the lines that join its measured offsets."""

import cython
from cython.cimports.libc.math import expm1, fabs, sqrt
from cython.cimports.libc.stdint import int64_t


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _walk_variance(at_s: float, span_s: float) -> float:
    """Of an integrated unit random walk, about the line through its values at 0 and `span_s`."""
    if 0 <= at_s <= span_s:
        return (at_s * (span_s - at_s)) ** 2 / (3 * span_s)
    beyond_s: float = -at_s if at_s < 0 else at_s - span_s
    return beyond_s**2 * (beyond_s + span_s) / 3


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _settling_s(at_s: float, span_s: float, settle_s: float) -> float:
    """What a unit change of rate that settles exponentially adds, about the same line."""
    if at_s < 0:
        at_s = span_s - at_s
    return settle_s * (expm1(-at_s / settle_s) - expm1(-span_s / settle_s) * at_s / span_s)


def sigma_along(
    local: cython.const[int64_t][:],
    sigma: cython.const[cython.double][:],
    first: int64_t,
    last: int64_t,
    ticks_per_second: float,
    unmeasured_sigma: float,
    drift: float,
    wander: float,
    warm_up: float,
    settle_s: float,
    pieces: cython.Py_ssize_t,
    times: int64_t[::1],
    sigmas: cython.double[::1],
) -> int:
    """Fill `times`, from `first` to `last` with `pieces` between offsets, and `sigmas` at them. Returns how many."""
    count: cython.Py_ssize_t = 0
    knots: cython.Py_ssize_t = local.shape[0]
    knot: cython.Py_ssize_t
    piece: cython.Py_ssize_t
    start: int64_t = first
    end: int64_t
    ticks: int64_t
    with cython.nogil:
        for knot in range(knots + 1):
            end = last if knot == knots else min(local[knot], last)
            for piece in range(pieces if end > start else 0):
                ticks = start + (end - start) // pieces * piece
                if count == 0 or ticks > times[count - 1]:
                    times[count] = ticks
                    count += 1
            start = max(start, end)
        times[count] = last
        count += 1

        knot = 0
        for piece in range(count):
            while knot + 2 < knots and times[piece] > local[knot + 1]:
                knot += 1
            after: cython.Py_ssize_t = min(knot + 1, knots - 1)
            at_s: float = (times[piece] - local[knot]) / ticks_per_second
            span_s: float = (local[after] - local[knot]) / ticks_per_second
            left: float = sigma[knot] if sigma[knot] >= 0 else unmeasured_sigma
            right: float = sigma[after] if sigma[after] >= 0 else unmeasured_sigma
            measured: float = left
            unseen: float = (drift * at_s) ** 2
            if span_s > 0:
                # Summed, not in quadrature: an asymmetric path biases both ends alike.
                measured = fabs(1 - at_s / span_s) * left + fabs(at_s / span_s) * right
                unseen = wander**2 * _walk_variance(at_s, span_s) + (warm_up * _settling_s(at_s, span_s, settle_s)) ** 2
            sigmas[piece] = sqrt(measured**2 + unseen * ticks_per_second**2)
    return count


def wander_of(
    local: cython.const[int64_t][:],
    offset: cython.const[int64_t][:],
    sigma: cython.const[cython.double][:],
    stride: cython.Py_ssize_t,
    ticks_per_second: float,
) -> float:
    """The random walk that explains how far every `stride`th offset lies off its neighbours' line, noise aside."""
    total: float = 0
    count: cython.Py_ssize_t = 0
    knot: cython.Py_ssize_t = stride
    with cython.nogil:
        while knot + stride < local.shape[0]:
            before: cython.Py_ssize_t = knot - stride
            after: cython.Py_ssize_t = knot + stride
            if local[before] < local[knot] < local[after]:
                at_s: float = (local[knot] - local[before]) / ticks_per_second
                span_s: float = (local[after] - local[before]) / ticks_per_second
                off: float = fabs(offset[knot] - offset[before] - (offset[after] - offset[before]) * (at_s / span_s))
                excess_s: float = max(off - sigma[knot] - max(sigma[before], sigma[after]), 0) / ticks_per_second
                total += excess_s**2 / _walk_variance(at_s, span_s)
                count += 1
            knot = after
    return sqrt(total / max(count, 1))
