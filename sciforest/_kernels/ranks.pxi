# Axis-parallel trees only compare a value with fixed thresholds. Its 16-bit rank among a column's
# thresholds answers every such test exactly, and a vector holds four times as many.

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t

import numpy as np

from sciforest._kernels.block cimport BLOCK, Step
from sciforest._kernels.lanes cimport Counters, Input, Output, Ranks

cdef enum:
    LOWEST_RANK = -32768  # signed, since narrow instruction sets compare no other way
    MAX_THRESHOLDS = 65534  # per column
    NO_RANK = 32767

cdef struct RankTest:
    int32_t attribute
    uint16_t shift, rise  # its label less the last test's; and its right child's less its own
    int16_t split  # rows of at least this rank go right
    int16_t low, high  # the acceptable range is low <= rank <= high


cdef inline void bisect(double p, double v, double* inside, double* outside) noexcept nogil:
    cdef double low = inside[0], high = outside[0], middle = (low + high) / 2
    # Adding 0 keeps GCC from making these conditional stores, which are slow.
    inside[0] = (middle if middle - p <= v else low) + 0.0
    outside[0] = (high if middle - p <= v else middle) + 0.0


cdef void edges_of_ranges(
    Input p, Input v, Output inside, Output outside, Py_ssize_t n
) noexcept nogil:
    """For each pair, the neighbouring x between which `x - p <= v`, as it rounds, stops holding."""
    cdef double slack
    cdef Py_ssize_t i
    for i in range(n):
        slack = 2 * DBL_EPSILON * (fabs(p[i]) + v[i]) + 1e-323
        inside[i], outside[i] = p[i] + v[i] - slack, p[i] + v[i] + slack
    for _ in range(7):  # by vectors, and nearly always enough
        for i in range(n):
            bisect(p[i], v[i], inside + i, outside + i)
    for i in range(n):
        while inside[i] < (inside[i] + outside[i]) / 2 < outside[i]:
            bisect(p[i], v[i], inside + i, outside + i)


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
    cdef int16_t accepted = min(max(rank, test.low), test.high)
    edges[0] += <uint16_t>((accepted ^ rank) | label) == 0  # three comparisons would be slower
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

        # p, v, and the two sides of the edge. A lower edge is the upper one of -p, mirrored.
        cdef double[:, ::1] edges = np.empty((4, 2 * n * ranged + 1))
        for k in range(n if ranged else 0):
            step = &steps[trunk[k]]
            edges[0, k], edges[0, n + k] = -step.split, step.split
            edges[1, k] = edges[1, n + k] = step.limit
        edges_of_ranges(&edges[0, 0], &edges[1, 0], &edges[2, 0], &edges[3, 0], 2 * n * ranged)

        unsorted = np.empty(n * per_step + 1)
        cdef double[::1] values = unsorted
        cdef int64_t[::1] filled = np.array(self.starts), place = np.empty(n, np.int64)
        for k in range(n):
            step = &steps[trunk[k]]
            at = place[k] = filled[step.attribute[0]]
            filled[step.attribute[0]] += per_step
            values[at] = step.split
            if ranged:
                values[at + 1], values[at + 2] = -edges[2, k], edges[3, n + k]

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
            self.tests[k] = RankTest(j, 0, 0, ranks[at], ranks[at + 1], ranks[at + 2] - 1)
        return True

    cdef inline void rank(
        self, Py_ssize_t j, const double* values, int16_t* ranks, Py_ssize_t rows
    ) noexcept nogil:
        cdef Py_ssize_t n = self.starts[j + 1] - self.starts[j]
        if n:
            rank_values(&self.thresholds[self.starts[j]], n, values, ranks, rows)
