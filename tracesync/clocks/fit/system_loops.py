# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""The least-squares problem of one step of the fit, solved by conjugate gradients.

A vector holds the bend of every clock, knot after knot, and then every term of the latencies. The sums are taken in
a fixed order and without BLAS, so that the result does not depend on the number of threads.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t
from cython.cimports.tracesync.clocks.fit.multilevel_loops import Multilevel

from tracesync.clocks.arrays import Floats

MOST_STEPS = 300


@cython.final
@cython.cclass
class Design:
    """Rows that each compare two clocks at one time, and have two terms of latency."""

    source: cython.const[int32_t][::1]
    target: cython.const[int32_t][::1]
    group: cython.const[int32_t][::1]
    lead: cython.const[int32_t][::1]
    share: cython.const[cython.double][::1]
    clocks: cython.Py_ssize_t
    bends: cython.Py_ssize_t
    size: cython.Py_ssize_t

    def __init__(
        self, source: object, target: object, group: object, lead: object, share: object, shape: tuple[int, int, int]
    ) -> None:
        """`source` and `target` are places in a vector. `shape` counts knots, clocks and terms."""
        self.source, self.target, self.group, self.lead, self.share = source, target, group, lead, share
        self.clocks, self.bends, self.size = shape[1], shape[0] * shape[1], shape[0] * shape[1] + shape[2]

    def gaps(self, vector: cython.const[cython.double][::1]) -> Floats:
        """For each row, the target's bend less the source's."""
        result = np.empty(self.share.shape[0])
        gaps: cython.double[::1] = result
        i: cython.Py_ssize_t
        for i in range(gaps.shape[0]):
            gaps[i] = self._gap(cython.address(vector[0]), i)
        return result

    def spread(self, past_latency: cython.const[cython.double][::1], plain: cython.const[cython.double][::1]) -> Floats:
        """The vector that these two forces on each row add up to. The first also pulls on its latency."""
        result = np.zeros(self.size)
        total: cython.double[::1] = result
        i: cython.Py_ssize_t
        for i in range(plain.shape[0]):
            self._push(cython.address(total[0]), i, past_latency[i], plain[i])
        return result

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _gap(self, vector: cython.pointer[cython.const[cython.double]], i: cython.Py_ssize_t) -> cython.double:
        early: cython.double = vector[self.target[i]] - vector[self.source[i]]
        late: cython.double = vector[self.target[i] + self.clocks] - vector[self.source[i] + self.clocks]
        return early + self.share[i] * (late - early)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _push(
        self,
        total: cython.pointer[cython.double],
        i: cython.Py_ssize_t,
        past_latency: cython.double,
        plain: cython.double,
    ) -> cython.void:
        late: cython.double = self.share[i] * (past_latency + plain)
        early: cython.double = past_latency + plain - late
        total[self.target[i]] += early
        total[self.source[i]] -= early
        total[self.target[i] + self.clocks] += late
        total[self.source[i] + self.clocks] -= late
        total[self.bends + self.group[i]] -= past_latency
        if self.lead[i]:
            total[self.bends + self.lead[i]] -= past_latency


@cython.final
@cython.cclass
class System:
    """Two approximate inverses are added: `curves` with the latencies held, and `levels` for constant shifts.

    A shift of a clock and the latencies around it all but cancel, so `levels` has a node for each term as well: its
    clock's shift less the term for a group, and plus the term for a lead.
    """

    design: Design
    floor_weight: cython.const[cython.double][::1]
    plain_weight: cython.const[cython.double][::1]
    own: cython.const[cython.double][:, ::1]
    term_weight: cython.const[cython.double][::1]
    term_clock: cython.const[int32_t][::1]
    term_sign: cython.const[cython.double][::1]
    curves: Multilevel
    levels: Multilevel

    def __init__(
        self,
        design: Design,
        floor_weight: Floats,
        plain_weight: Floats,
        own: Floats,
        term_weight: Floats,
        term_clock: object,
        term_sign: Floats,
        curves: Multilevel,
        levels: Multilevel,
    ) -> None:
        self.design, self.floor_weight, self.plain_weight = design, floor_weight, plain_weight
        self.own, self.term_weight = own.reshape(3, -1), term_weight
        self.term_clock, self.term_sign = term_clock, term_sign
        self.curves, self.levels = curves, levels

    def solve(self, forces: Floats, share: cython.double, enough: cython.double) -> Floats:
        """Stops when the energy of what is left is this share of the first, or is below `enough`."""
        size: cython.Py_ssize_t = self.design.size
        result = np.zeros(size)
        solution: cython.double[::1] = result
        left: cython.double[::1] = forces.copy()
        direction: cython.double[::1] = np.zeros(size)
        other: cython.double[::1] = np.empty(size)
        shifts: cython.double[:, ::1] = np.empty((2, self.design.clocks + self.term_weight.shape[0]))
        energy: cython.double = 0
        first: cython.double = 0
        steps: cython.int = MOST_STEPS
        step: cython.int = 0
        i: cython.Py_ssize_t
        with cython.nogil:
            for step in range(steps):
                self._precondition(left, other, shifts)
                previous: cython.double = energy
                energy = _dot(left, other)
                first = first if step else energy
                if not energy > max(share * first, enough):
                    break
                keep: cython.double = energy / previous if step else 0
                for i in range(size):
                    direction[i] = other[i] + keep * direction[i]
                self._multiply(direction, other)
                curvature: cython.double = _dot(direction, other)
                if not curvature > 0:
                    break
                length: cython.double = energy / curvature
                for i in range(size):
                    solution[i] += length * direction[i]
                    left[i] -= length * other[i]
        return result

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _multiply(self, vector: cython.double[::1], product: cython.double[::1]) -> cython.void:
        bends: cython.Py_ssize_t = self.design.bends
        i: cython.Py_ssize_t
        d: cython.Py_ssize_t
        for i in range(bends):
            product[i] = self.own[0, i] * vector[i]
        for d in range(1, 3):
            apart: cython.Py_ssize_t = d * self.design.clocks
            for i in range(bends - apart):
                product[i] += self.own[d, i] * vector[i + apart]
            for i in range(bends - apart):
                product[i + apart] += self.own[d, i] * vector[i]
        for i in range(self.term_weight.shape[0]):
            product[bends + i] = self.term_weight[i] * vector[bends + i]
        for i in range(self.floor_weight.shape[0]):
            gap: cython.double = self.design._gap(cython.address(vector[0]), i)
            past_latency: cython.double = self.floor_weight[i] * (
                gap - vector[bends + self.design.group[i]] - vector[bends + self.design.lead[i]]
            )
            self.design._push(cython.address(product[0]), i, past_latency, self.plain_weight[i] * gap)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _precondition(
        self, left: cython.double[::1], step: cython.double[::1], shifts: cython.double[:, ::1]
    ) -> cython.void:
        clocks: cython.Py_ssize_t = self.design.clocks
        bends: cython.Py_ssize_t = self.design.bends
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(clocks):
            shifts[0, i] = 0
        for k in range(bends // clocks):
            for i in range(clocks):
                shifts[0, i] += left[k * clocks + i]
        for i in range(self.term_weight.shape[0]):
            shifts[0, self.term_clock[i]] += self.term_sign[i] * left[bends + i]
            shifts[0, clocks + i] = -self.term_sign[i] * left[bends + i]
        self.curves.apply(cython.address(left[0]), cython.address(step[0]))
        self.levels.apply(cython.address(shifts[0, 0]), cython.address(shifts[1, 0]))
        for k in range(bends // clocks):
            for i in range(clocks):
                step[k * clocks + i] += shifts[1, i]
        for i in range(self.term_weight.shape[0]):
            step[bends + i] = self.term_sign[i] * (shifts[1, self.term_clock[i]] - shifts[1, clocks + i])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _dot(one: cython.double[::1], other: cython.double[::1]) -> cython.double:
    total: cython.double = 0
    i: cython.Py_ssize_t
    for i in range(one.shape[0]):
        total += one[i] * other[i]
    return total
