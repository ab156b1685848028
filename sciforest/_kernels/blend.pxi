# Twins of the functions in reference/blend.py that score rows.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

import numpy as np

from sciforest._kernels.lanes cimport LANES, Singles
from sciforest.reference import blend

cdef enum:
    WIDTH = 2 * LANES  # floats per vector
    KNOTS = 16
    GROUP = 64  # landmarks; a smaller group is filled up with infinities
    BLOCK = 32  # rows that visit one group or column while it is in cache

cdef double FARTHEST = blend.FARTHEST

cdef union Squares:
    float value[GROUP]
    # Floats of one sign sort as their bits do, and compilers vectorise an integer minimum.
    int32_t bits[GROUP]


cdef inline double normal_score(
    double x, const double* knots, const double* heights, double unit
) noexcept nogil:
    cdef Py_ssize_t i
    if x == knots[KNOTS // 2]:  # most cells of a sparse column
        return heights[KNOTS // 2]
    if x < knots[0]:
        return heights[0] - (sqrt(1 + (knots[0] - x) / unit) - 1)
    if x > knots[KNOTS - 1]:
        return heights[KNOTS - 1] + (sqrt(1 + (x - knots[KNOTS - 1]) / unit) - 1)
    if x == knots[KNOTS - 1]:
        return heights[KNOTS - 1]
    i = 8 * (knots[8] <= x)
    i += 4 * (knots[i + 4] <= x)
    i += 2 * (knots[i + 2] <= x)
    i += knots[i + 1] <= x
    return heights[i] + (x - knots[i]) / (knots[i + 1] - knots[i]) * (heights[i + 1] - heights[i])


def tail_lengths(
    const double[:, ::1] X, const double[:, ::1] knots, const double[:, ::1] heights,
    const double[::1] units, double[:, ::1] normal_scores=None,
):
    """`tail_length` of each row. Also fills `normal_scores`, if given."""
    cdef Py_ssize_t block, i, j, n = X.shape[0]
    cdef bint keep = normal_scores is not None
    cdef double g
    result = np.zeros(n)
    cdef double[::1] total = result
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            for j in range(X.shape[1]):
                for i in range(block * BLOCK, min(n, (block + 1) * BLOCK)):
                    g = normal_score(X[i, j], &knots[j, 0], &heights[j, 0], units[j])
                    total[i] += g * g
                    if keep:
                        normal_scores[i, j] = g
        for i in range(n):
            total[i] = sqrt(total[i])
    return result


cdef inline void in_units(
    const double* x, const double* centre, const double* scales, Py_ssize_t d, float* u
) noexcept nogil:
    cdef float value, farthest = FARTHEST
    cdef Py_ssize_t j
    for j in range(d):
        value = <float>((x[j] - centre[j]) * scales[j])  # clipping after rounding gives the same
        value = value if value < farthest else farthest
        u[j] = value if value > -farthest else -farthest


cdef inline float square(float x) noexcept nogil:
    return x * x


cdef inline void to_group(Singles u, Singles group, Py_ssize_t d, Squares* out) noexcept nogil:
    """The squared distances from u to a group that is laid out column by column."""
    # Four vectors of sums, named one by one so that they stay in registers.
    cdef float a[WIDTH]
    cdef float b[WIDTH]
    cdef float c[WIDTH]
    cdef float e[WIDTH]
    cdef const float* column
    cdef Py_ssize_t part, at, j, k
    for part in range(GROUP // (4 * WIDTH)):
        at = part * 4 * WIDTH
        for k in range(WIDTH):
            a[k] = b[k] = c[k] = e[k] = 0
        for j in range(d):
            column = group + j * GROUP + at
            for k in range(WIDTH):
                a[k] += square(column[k] - u[j])
                b[k] += square(column[k + WIDTH] - u[j])
                c[k] += square(column[k + 2 * WIDTH] - u[j])
                e[k] += square(column[k + 3 * WIDTH] - u[j])
        for k in range(WIDTH):
            out.value[at + k], out.value[at + k + WIDTH] = a[k], b[k]
            out.value[at + k + 2 * WIDTH], out.value[at + k + 3 * WIDTH] = c[k], e[k]


cdef inline int32_t lowest(const Squares* squares) noexcept nogil:
    cdef int32_t bits = squares.bits[0]
    cdef Py_ssize_t k
    for k in range(GROUP):
        bits = min(bits, squares.bits[k])
    return bits


cdef inline Py_ssize_t position(const Squares* squares, int32_t bits) noexcept nogil:
    cdef Py_ssize_t k = 0
    while squares.bits[k] != bits:
        k += 1
    return k


def landmark_distances(
    const double[:, ::1] X, const double[::1] centre, const double[::1] scales,
    const float[:, :, ::1] groups, int64_t[:, ::1] nearest=None,
):
    """`landmark_distance` of each row. Also fills `nearest`, rows x groups, if given."""
    cdef Py_ssize_t block, rows, g, i, at, n = X.shape[0], d = X.shape[1]
    cdef bint keep = nearest is not None
    cdef Squares squares
    cdef int32_t bits
    cdef float[:, ::1] U = np.empty((min(n, <Py_ssize_t>BLOCK), d), np.float32)
    result = np.zeros(n)
    cdef double[::1] total = result
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            at = block * BLOCK
            rows = min(n - at, <Py_ssize_t>BLOCK)
            for i in range(rows):
                in_units(&X[at + i, 0], &centre[0], &scales[0], d, &U[i, 0])
            for g in range(groups.shape[0]):
                for i in range(rows):
                    to_group(&U[i, 0], &groups[g, 0, 0], d, &squares)
                    bits = lowest(&squares)
                    if bits == 0:
                        squares.bits[position(&squares, 0)] = 0x7FFFFFFF
                        bits = lowest(&squares)
                    if keep:
                        nearest[at + i, g] = position(&squares, bits)
                    squares.bits[0] = bits
                    total[at + i] += sqrt(squares.value[0])
        for i in range(n):
            total[i] /= groups.shape[0]
    return result
