# Twin of `surprise` in reference/checks.py.

cimport cython
from libc.math cimport NAN, fabs, isnan, log, log1p
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    CHECKED_TOGETHER = 16  # rows that visit one check while it is in cache


cdef inline Py_ssize_t level_of(double x, const double* edges, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t half, at = 0
    if isnan(x):
        return n + 1
    while n > 1:
        half = n // 2
        at += half * (edges[at + half - 1] < x)
        n -= half
    return at + (n == 1 and edges[at] < x)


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

    cdef inline double surprise(
        self, Py_ssize_t c, const double* x, const double* logs
    ) noexcept nogil:
        cdef Py_ssize_t k, j, first, at = self.level_starts[c], key = self.keys[c]
        cdef const double* cells = logs if self.logged[c] else x
        cdef double total = 0, found
        for k in range(self.columns.shape[1]):
            j = self.columns[c, k]
            if j < 0:
                break
            total += self.weights[c, k] * cells[j]
        if isnan(total):
            return self.events[c, 2]
        if key >= 0:
            first = self.edge_starts[key]
            at += level_of(x[key], &self.edges[first], self.edge_starts[key + 1] - first)
        cdef const double* level = &self.levels[at, 0]
        k = total > level[0]
        found = tail_surprise(fabs(total - level[0]) / level[1 + k], &self.tails[c, k, 0])
        found = found if found > level[3] else level[3]
        total = self.events[c, <int>(total > 0)] * (total != 0)
        return found if found > total else total

    def surprises(self, const double[:, ::1] cells, bint each):
        """Rows x checks or, unless `each`, one column with every row's highest."""
        cdef Py_ssize_t block, first, last, i, j, c, n = cells.shape[0], d = cells.shape[1]
        cdef double[:, ::1] logs = np.empty((min(n, <Py_ssize_t>CHECKED_TOGETHER), d))
        cdef double shifted, found
        result = np.zeros((n, self.keys.shape[0] if each else 1))
        cdef double[:, ::1] out = result
        with nogil:
            for block in range((n + CHECKED_TOGETHER - 1) // CHECKED_TOGETHER):
                first = block * CHECKED_TOGETHER
                last = min(n, first + CHECKED_TOGETHER)
                for j in range(d):
                    for i in range(first, last if self.is_logged[j] else first):
                        shifted = cells[i, j] + self.shifts[j]
                        logs[i - first, j] = log(shifted) if shifted > 0 else NAN
                for c in range(self.keys.shape[0]):
                    j = c if each else 0
                    for i in range(first, last):
                        found = self.surprise(c, &cells[i, 0], &logs[i - first, 0])
                        out[i, j] = found if found > out[i, j] else out[i, j]
        return result
