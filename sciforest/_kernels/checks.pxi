# Twin of `surprise` in reference/checks.py.

cimport cython
from libc.math cimport NAN, fabs, isnan, log, log1p
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    TOGETHER = 64  # rows that go through each step of a check before the next


cdef inline void add_levels(
    const double* x, Py_ssize_t rows, const double* edges, Py_ssize_t n_edges, Py_ssize_t* at
) noexcept nogil:
    """Each value's `level`, by binary searches that advance together."""
    cdef Py_ssize_t i, half, n = n_edges
    while n > 1:
        half = n // 2
        n -= half
        for i in range(rows):
            at[i] += half & -<Py_ssize_t>(edges[at[i] + half - 1] < x[i])
    for i in range(rows):
        at[i] = n_edges + 1 if isnan(x[i]) else at[i] + ((n == 1) & (edges[at[i]] < x[i]))


cdef inline double tail_surprise(double z, const double* tail) noexcept nogil:
    if z <= tail[0]:
        return tail[1] * z / tail[0] if z > 0 else 0
    return tail[1] + log1p(tail[3] * (z - tail[0]) / tail[2]) / tail[3]


@cython.final
cdef class Checker:
    """Validated `Checks`, with their arrays at hand."""

    cdef const int64_t[:, ::1] columns
    cdef const int64_t[::1] keys, level_starts, edge_starts
    cdef const unsigned char[::1] logged, is_logged
    cdef const double[:, ::1] weights, levels, events
    cdef const double[:, :, ::1] tails
    cdef const double[::1] edges, shifts

    def __init__(self, checks):
        self.columns, self.weights, self.keys = checks.columns, checks.weights, checks.keys
        self.levels, self.level_starts = checks.levels, checks.level_starts
        self.tails, self.events, self.shifts = checks.tails, checks.events, checks.shifts
        self.logged = checks.logged.view(np.uint8)
        columns = range(len(checks.shifts))
        self.is_logged = np.isin(columns, checks.columns[checks.logged]).view(np.uint8)
        self.edges, self.edge_starts = np.append(checks.edges, 0), checks.edge_starts

    cdef inline void check(
        self, Py_ssize_t c, const double* x, const double* logs, Py_ssize_t stride,
        Py_ssize_t rows, double* highest, Py_ssize_t step,
    ) noexcept nogil:
        """Raise each row's `highest` to its surprise. Cells and logarithms are column-major."""
        cdef const double* cells = logs if self.logged[c] else x
        cdef const double* level
        cdef double totals[TOGETHER]
        cdef Py_ssize_t at[TOGETHER]
        cdef Py_ssize_t i, k, first, key = self.keys[c]
        cdef double total, found
        for i in range(rows):
            totals[i], at[i] = 0, 0
        for k in range(self.columns.shape[1]):
            if self.columns[c, k] < 0:
                break
            first, total = self.columns[c, k] * stride, self.weights[c, k]
            for i in range(rows):
                totals[i] += total * cells[first + i]
        if key >= 0:
            first = self.edge_starts[key]
            k = self.edge_starts[key + 1] - first
            add_levels(x + key * stride, rows, &self.edges[first], k, at)
        for i in range(rows):
            total, level = totals[i], &self.levels[self.level_starts[c] + at[i], 0]
            if isnan(total):
                found = self.events[c, 2]
            else:
                k = total > level[0]
                found = tail_surprise(fabs(total - level[0]) / level[1 + k], &self.tails[c, k, 0])
                found = max(found, level[3], self.events[c, <int>(total > 0)] * (total != 0))
            highest[i * step] = max(highest[i * step], found)

    def surprises(self, const double[:, ::1] cells, bint each):
        """Rows x checks or, unless `each`, one column with every row's highest."""
        cdef Py_ssize_t first = 0, rows, i, j, c, n = cells.shape[0], d = cells.shape[1]
        cdef Py_ssize_t stride = min(n, <Py_ssize_t>TOGETHER)
        cdef double[:, :, ::1] block = np.empty((2, d, stride))
        cdef double shifted
        result = np.zeros((n, self.keys.shape[0] if each else 1))
        cdef double[:, ::1] out = result
        with nogil:
            while first < n:
                rows = min(n - first, stride)
                for j in range(d):
                    for i in range(rows):
                        block[0, j, i] = cells[first + i, j]
                    for i in range(rows if self.is_logged[j] else 0):
                        shifted = block[0, j, i] + self.shifts[j]
                        block[1, j, i] = log(shifted) if shifted > 0 else NAN
                for c in range(self.keys.shape[0]):
                    self.check(
                        c, &block[0, 0, 0], &block[1, 0, 0], stride, rows,
                        &out[first, c if each else 0], out.shape[1],
                    )
                first += rows
        return result
