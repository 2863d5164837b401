# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return, has-type"
"""An approximate inverse for curves that are stiff in time and tied to each other along the edges of a graph.

Nodes are merged along their strongest edges, level by level, until few are left. Each node of each level is solved
alone as a band in time, the last level is solved exactly, and the results are added. A small graph has only the last.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t

LEAST_PIVOT = cython.declare(cython.double, 1e-13)
"""Of a pivot's first value. What is left below that is rounding."""


class Multilevel:
    def __init__(self, nodes: int, knots: int, a: object, b: object, weight: object) -> None:
        """The edges (a, b, weight) only guide the merging."""
        self.knots = knots
        few = max(16, int((2e5 / knots) ** (1 / 3)))
        self.parent = np.empty(3 * nodes, np.int32)
        starts = [0, nodes]
        a, b = np.array(a, np.int32), np.array(b, np.int32)
        while (count := starts[len(starts) - 1] - (first := starts[len(starts) - 2])) > few:
            merged = self._group(first, count, a, b, weight, np.zeros(count), np.full(count, -1, np.int32))
            starts.append(first + count + merged)
        self.starts, self.last = np.array(starts), first
        self.width = min(2 * count, count * knots - 1) + 1
        self.bands = np.empty((3, knots + 2, first + count))
        self.direct = np.empty((count * (knots + 2) + 1, self.width + 1))
        self.work = np.zeros((knots + 2, first + count))
        self.coarse = np.zeros(count * knots + self.width)

    def _group(
        self,
        first: cython.Py_ssize_t,
        count: cython.Py_ssize_t,
        a: int32_t[::1],
        b: int32_t[::1],
        weight: cython.const[cython.double][::1],
        strongest: cython.double[::1],
        friend: int32_t[::1],
    ) -> cython.Py_ssize_t:
        """Give each node of a level its parent, and renumber the edges for the next level. Returns its size."""
        parent: cython.pointer[int32_t] = cython.address(self.parent[first])
        i: cython.Py_ssize_t
        for i in range(a.shape[0]):
            if a[i] != b[i] and weight[i] > strongest[a[i]]:
                strongest[a[i]], friend[a[i]] = weight[i], b[i]
            if a[i] != b[i] and weight[i] > strongest[b[i]]:
                strongest[b[i]], friend[b[i]] = weight[i], a[i]
        for i in range(count):
            parent[i] = -1
        merged: int32_t = 0
        for i in range(a.shape[0]):
            free: cython.bint = a[i] != b[i] and parent[a[i]] < 0 and parent[b[i]] < 0
            if free and weight[i] > 0.25 * max(strongest[a[i]], strongest[b[i]]):
                parent[a[i]] = parent[b[i]] = merged
                merged += 1
        loner: int32_t = -1
        for i in range(count):
            if parent[i] < 0:
                if friend[i] < 0:  # nodes without an edge all join the first of them
                    loner = i if loner < 0 else loner
                    friend[i] = loner
                if parent[friend[i]] < 0:
                    parent[friend[i]] = merged
                    merged += 1
                parent[i] = parent[friend[i]]
        for i in range(a.shape[0]):
            a[i], b[i] = parent[a[i]], parent[b[i]]
        for i in range(count):
            parent[i] += first + count
        return merged

    def factor(
        self,
        own: cython.const[cython.double][:, :, ::1],
        a: cython.const[int32_t][::1],
        b: cython.const[int32_t][::1],
        knot: cython.const[int32_t][::1],
        share: cython.const[cython.double][::1],
        weight: cython.const[cython.double][::1],
    ) -> None:
        """`own[d, k, node]` ties knot k to k + d. Each row ties two nodes at `share` of the way from `knot` on."""
        bands: cython.double[:, :, ::1] = self.bands
        direct: cython.double[:, ::1] = self.direct
        np.asarray(bands).fill(0)
        np.asarray(direct).fill(0)
        np.asarray(bands)[:, : self.knots, : own.shape[2]] = own
        few: cython.Py_ssize_t = bands.shape[2] - self.last
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        d: cython.Py_ssize_t
        with cython.nogil:
            for d in range(3):
                for k in range(self.knots):
                    for i in range(self.last):
                        bands[d, k, self.parent[i]] += bands[d, k, i]
            for i in range(a.shape[0]):
                one: int32_t = a[i]
                other: int32_t = b[i]
                k = knot[i]
                early: cython.double = weight[i] * (1 - share[i]) * (1 - share[i])
                mixed: cython.double = weight[i] * (1 - share[i]) * share[i]
                late: cython.double = weight[i] * share[i] * share[i]
                while one != other:
                    bands[0, k, one] += early
                    bands[1, k, one] += mixed
                    bands[0, k + 1, one] += late
                    bands[0, k, other] += early
                    bands[1, k, other] += mixed
                    bands[0, k + 1, other] += late
                    if one >= self.last:
                        one, other = min(one, other) - self.last, max(one, other) - self.last
                        direct[k * few + one, other - one] -= early
                        if self.knots > 1:
                            direct[k * few + one, few + other - one] -= mixed
                            direct[k * few + other, few + one - other] -= mixed
                            direct[(k + 1) * few + one, other - one] -= late
                        break
                    one, other = self.parent[one], self.parent[other]
            for k in range(self.knots):
                for i in range(few):
                    for d in range(min(3, self.knots - k)):
                        direct[k * few + i, d * few] += bands[d, k, self.last + i]
            self._factor_bands()
            self._factor_direct()

    def _factor_bands(self) -> cython.void:
        """LDLᵀ in place, with the inverse of D."""
        bands: cython.double[:, :, ::1] = self.bands
        k: cython.Py_ssize_t
        i: cython.Py_ssize_t
        for k in range(self.knots):
            for i in range(self.last):
                bands[0, k, i] *= 1 + LEAST_PIVOT
        for k in range(self.knots):
            for i in range(self.last):
                inverse: cython.double = 1 / bands[0, k, i] if bands[0, k, i] > 0 else 0
                bands[0, k + 1, i] -= bands[1, k, i] * bands[1, k, i] * inverse
                bands[1, k + 1, i] -= bands[1, k, i] * bands[2, k, i] * inverse
                bands[0, k + 2, i] -= bands[2, k, i] * bands[2, k, i] * inverse
                bands[0, k, i] = inverse
                bands[1, k, i] *= inverse
                bands[2, k, i] *= inverse

    def _factor_direct(self) -> cython.void:
        size: cython.Py_ssize_t = self.coarse.shape[0] - self.width
        i: cython.Py_ssize_t
        d: cython.Py_ssize_t
        e: cython.Py_ssize_t
        for i in range(size):
            self.direct[i, self.width] = LEAST_PIVOT * self.direct[i, 0]
        for i in range(size):
            row: cython.pointer[cython.double] = cython.address(self.direct[i, 0])
            pivot: cython.double = max(row[0], 0) + row[self.width]
            row[0] = 1 / pivot if pivot > 0 else 0
            for d in range(1, self.width):
                below: cython.pointer[cython.double] = cython.address(self.direct[i + d, 0])
                factor: cython.double = row[d] * row[0]
                for e in range(self.width - d):
                    below[e] -= factor * row[d + e]
                row[d] = factor

    def _solve_bands(self) -> cython.void:
        k: cython.Py_ssize_t
        i: cython.Py_ssize_t
        stride: cython.Py_ssize_t = self.work.shape[1]
        here: cython.pointer[cython.double]
        band: cython.pointer[cython.double]
        plane: cython.Py_ssize_t = (self.knots + 2) * stride
        for k in range(self.knots):
            here, band = cython.address(self.work[k, 0]), cython.address(self.bands[0, k, 0])
            for i in range(self.last):
                here[stride + i] -= band[plane + i] * here[i]
            for i in range(self.last):
                here[2 * stride + i] -= band[2 * plane + i] * here[i]
        for k in range(self.knots - 1, -1, -1):
            here, band = cython.address(self.work[k, 0]), cython.address(self.bands[0, k, 0])
            for i in range(self.last):
                here[i] = (
                    band[i] * here[i] - band[plane + i] * here[stride + i] - band[2 * plane + i] * here[2 * stride + i]
                )

    def _solve_direct(self) -> cython.void:
        size: cython.Py_ssize_t = self.coarse.shape[0] - self.width
        value: cython.pointer[cython.double] = cython.address(self.coarse[0])
        row: cython.pointer[cython.double]
        i: cython.Py_ssize_t
        d: cython.Py_ssize_t
        for i in range(size):
            row = cython.address(self.direct[i, 0])
            known: cython.double = value[i]
            for d in range(1, self.width):
                value[i + d] -= row[d] * known
        for i in range(size - 1, -1, -1):
            row = cython.address(self.direct[i, 0])
            total: cython.double = row[0] * value[i]
            for d in range(self.width - 1, 0, -1):
                total -= row[d] * value[i + d]
            value[i] = total

    def apply(
        self, residual: cython.pointer[cython.const[cython.double]], step: cython.pointer[cython.double]
    ) -> cython.void:
        """Both hold one knot of all nodes after another."""
        nodes: cython.Py_ssize_t = self.starts[1]
        few: cython.Py_ssize_t = self.work.shape[1] - self.last
        parent: cython.pointer[int32_t] = cython.address(self.parent[0])
        here: cython.pointer[cython.double]
        k: cython.Py_ssize_t
        i: cython.Py_ssize_t
        for k in range(self.knots):
            here = cython.address(self.work[k, 0])
            for i in range(nodes):
                here[i] = residual[k * nodes + i]
            for i in range(nodes, self.work.shape[1]):
                here[i] = 0
            for i in range(self.last):
                here[parent[i]] += here[i]
            for i in range(few):
                self.coarse[k * few + i] = here[self.last + i]
        self._solve_bands()
        self._solve_direct()
        for k in range(self.knots):
            here = cython.address(self.work[k, 0])
            for i in range(few):
                here[self.last + i] = self.coarse[k * few + i]
            for i in range(self.last - 1, -1, -1):
                here[i] += here[parent[i]]
            for i in range(nodes):
                step[k * nodes + i] = here[i]
