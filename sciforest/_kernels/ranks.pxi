# Axis-parallel trees only compare a value with fixed thresholds. Its 16-bit rank among a column's
# thresholds answers every such test exactly, and a vector holds four times as many.

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t

import numpy as np

from sciforest._kernels.block cimport BLOCK, Step
from sciforest._kernels.lanes cimport Counters, Input, Ranks

cdef enum:
    LOWEST_RANK = -32768  # signed, since narrow instruction sets compare no other way
    MAX_THRESHOLDS = 65535  # per column

cdef struct RankTest:
    int32_t attribute
    uint16_t shift, rise  # its label less the last test's; and its right child's less its own
    int16_t split  # rows of at least this rank go right
    int16_t low, high  # the acceptable range is low <= rank < high


cdef inline (double, double) edge_of_range(double p, double v) noexcept nogil:
    """The neighbouring numbers x between which `x - p <= v`, as it rounds, stops holding."""
    cdef double slack = 2 * DBL_EPSILON * (fabs(p) + v) + 1e-323
    cdef double inside = p + v - slack, outside = p + v + slack, middle = p + v
    cdef bint holds
    while inside < middle < outside:
        holds = middle - p <= v
        inside = middle if holds else inside
        outside = outside if holds else middle
        middle = (inside + outside) / 2
    return inside, outside


cdef inline void rank_values(
    Input thresholds, Py_ssize_t n, Input values, int16_t* ranks, Py_ssize_t rows
) noexcept nogil:
    """Count the thresholds at or below each value, by binary searches that advance together."""
    cdef Py_ssize_t below[BLOCK]
    cdef Py_ssize_t i, half, ahead
    for i in range(rows):
        below[i] = 0
    while n > 1:
        half = n // 2
        n -= half
        for i in range(rows):
            ahead = thresholds[below[i] + half] <= values[i]
            below[i] += half & -ahead
    for i in range(rows):
        ranks[i] = LOWEST_RANK + below[i] + (thresholds[below[i]] <= values[i])


cdef inline uint16_t apply_test(
    RankTest test, int16_t rank, uint16_t label, uint16_t* edges
) noexcept nogil:
    """Labels come counted from the last test's, and leave counted from this one's.

    Rows at this node then have 0. Any other's lies past the node's exits, or has wrapped round.
    """
    label -= test.shift
    edges[0] += (label == 0) & (rank >= test.low) & (rank < test.high)
    return max(label, <uint16_t>(test.rise & -<uint16_t>(rank >= test.split)))


cdef inline void sweep_ranks(
    Counters labels, Counters edges, Ranks ranks, Py_ssize_t stride, RankTest a, RankTest b,
    Py_ssize_t rows, bint ranged,
) noexcept nogil:
    """Two tests to a pass, which halves the stores."""
    cdef uint16_t label, counted
    cdef Py_ssize_t i
    for i in range(rows):
        counted = 0
        label = apply_test(a, ranks[a.attribute * stride + i], labels[i], &counted)
        labels[i] = apply_test(b, ranks[b.attribute * stride + i], label, &counted)
        if ranged:
            edges[i] += counted


@cython.final
cdef class Ruler:
    """Each column's thresholds in order, and the trunk's tests as ranks among them."""

    cdef int64_t[::1] starts  # column j has thresholds[starts[j]:starts[j + 1]]
    cdef double[::1] thresholds
    cdef unsigned char[::1] test_bytes
    cdef RankTest* tests

    cdef bint measure(
        self, const Step* steps, const int32_t[::1] trunk, Py_ssize_t d, bint ranged
    ) except -1:
        """All but the labels. False if a column has more thresholds than ranks tell apart."""
        cdef Py_ssize_t k, j, at, per_step = 3 if ranged else 1, n = trunk.shape[0]
        cdef const Step* step
        self.starts = np.zeros(d + 1, np.int64)
        for k in range(n):
            self.starts[steps[trunk[k]].attribute[0] + 1] += per_step
        for j in range(d):
            if self.starts[j + 1] > MAX_THRESHOLDS:
                return False
            self.starts[j + 1] += self.starts[j]

        unsorted = np.empty(n * per_step + 1)
        cdef double[::1] values = unsorted
        cdef int64_t[::1] filled = np.array(self.starts), place = np.empty(n, np.int64)
        for k in range(n):
            step = &steps[trunk[k]]
            at = place[k] = filled[step.attribute[0]]
            filled[step.attribute[0]] += per_step
            values[at] = step.split
            if ranged:
                values[at + 1] = -edge_of_range(-step.split, step.limit)[0]
                values[at + 2] = edge_of_range(step.split, step.limit)[1]

        self.thresholds = in_order = unsorted.copy()
        cdef int16_t[::1] ranks = np.zeros(n * per_step + 2, np.int16)
        for j in range(d):
            in_order[self.starts[j] : self.starts[j + 1]].sort()
            for at in range(self.starts[j], self.starts[j + 1], BLOCK):
                self.rank(j, &values[at], &ranks[at], min(BLOCK, self.starts[j + 1] - at))
        self.test_bytes = np.empty((n + 1) * sizeof(RankTest), np.uint8)
        self.tests = <RankTest*>&self.test_bytes[0]
        for k in range(n):
            at, j = place[k], steps[trunk[k]].attribute[0]
            self.tests[k] = RankTest(j, 0, 0, ranks[at], ranks[at + 1], ranks[at + 2])
        return True

    cdef inline void rank(
        self, Py_ssize_t j, const double* values, int16_t* ranks, Py_ssize_t rows
    ) noexcept nogil:
        cdef Py_ssize_t n = self.starts[j + 1] - self.starts[j]
        if n:
            rank_values(&self.thresholds[self.starts[j]], n, values, ranks, rows)
