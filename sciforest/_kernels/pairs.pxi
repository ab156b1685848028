# Sums over pairs of neighbours: twins of reference/cof.py and reference/abod.py.

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, log, sqrt

import numpy as np

from sciforest._kernels.lanes cimport LANES, Input, Output
from sciforest._kernels.neighbours cimport squared_distance

cdef enum:
    BAND = 4  # rows of the pair matrix computed together


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    """Whole vectors, and an odd number of cache lines."""
    return (n + 7) // 8 * 8 | 8


cdef void pair_band(
    Input columns, Py_ssize_t d, Py_ssize_t stride, Py_ssize_t i, Output band
) noexcept nogil:
    """Squared distances from members i to i + 3 to all earlier ones, as four rows."""
    cdef double s0[LANES]
    cdef double s1[LANES]
    cdef double s2[LANES]
    cdef double s3[LANES]
    cdef double y, x0, x1, x2, x3
    cdef const double* column
    cdef Py_ssize_t vector, j, _, lane
    for vector in range((i + BAND + LANES - 1) // LANES):
        j, column = vector * LANES, columns
        for lane in range(LANES):
            s0[lane] = s1[lane] = s2[lane] = s3[lane] = 0
        for _ in range(d):
            x0, x1, x2, x3 = column[i], column[i + 1], column[i + 2], column[i + 3]
            for lane in range(LANES):
                y = column[j + lane]
                s0[lane] += (y - x0) * (y - x0)
                s1[lane] += (y - x1) * (y - x1)
                s2[lane] += (y - x2) * (y - x2)
                s3[lane] += (y - x3) * (y - x3)
            column += stride
        for lane in range(LANES):
            band[j + lane] = s0[lane]
        for lane in range(LANES):
            band[stride + j + lane] = s1[lane]
        for lane in range(LANES):
            band[2 * stride + j + lane] = s2[lane]
        for lane in range(LANES):
            band[3 * stride + j + lane] = s3[lane]


@cython.final
cdef class Neighbourhood:
    """Room for a row, as member 0, with its neighbours, and their squared distances."""

    cdef const double[:, ::1] points
    cdef double[:, ::1] columns, pairs  # pairs[i, j] holds for j < i
    cdef Py_ssize_t[::1] varying
    cdef Py_ssize_t size, stride

    def __init__(self, points, k):
        self.points, self.size, self.stride = points, k + 1, padded(k + 1)
        self.columns = np.zeros((points.shape[1], self.stride))
        self.pairs = np.zeros((self.stride, self.stride))
        self.varying = np.zeros(points.shape[1], np.intp)

    cdef void load(self, const double* x, const Py_ssize_t* neighbours) noexcept nogil:
        cdef Py_ssize_t i, j, kept = 0, d = self.points.shape[1], stride = self.stride
        cdef Py_ssize_t* varying = &self.varying[0]
        cdef double* columns = &self.columns[0, 0]
        cdef const double* y
        # Sparse and one-hot columns are constant in most neighbourhoods, and add nothing there.
        for j in range(d):
            varying[j] = 0
        for i in range(1, self.size):
            y = &self.points[neighbours[i - 1], 0]
            for j in range(d):
                varying[j] |= x[j] != y[j]
        for j in range(d):
            if varying[j]:
                varying[kept], columns[kept * stride] = j, x[j]
                kept += 1
        for i in range(1, self.size):
            y = &self.points[neighbours[i - 1], 0]
            for j in range(kept):
                columns[j * stride + i] = y[varying[j]]
        for i in range((self.size + BAND - 1) // BAND):
            pair_band(columns, kept, stride, i * BAND, &self.pairs[i * BAND, 0])


cdef double chain(
    const double* pairs, Py_ssize_t stride, Py_ssize_t k, double* gap, Py_ssize_t* waiting
) noexcept nogil:
    cdef Py_ssize_t left, j, member, best, last = 0
    cdef double shortest, total = 0
    for j in range(k):
        waiting[j], gap[j] = j + 1, INFINITY
    for left in range(k, 0, -1):
        best, shortest = 0, INFINITY
        for j in range(left):
            member = waiting[j]
            gap[j] = min(gap[j], pairs[max(member, last) * stride + min(member, last)])
            best = j if gap[j] < shortest else best
            shortest = min(gap[j], shortest)
        total += 2 * left * sqrt(shortest)
        last = waiting[best]
        for j in range(best, left - 1):  # the order settles ties, so it is kept
            waiting[j], gap[j] = waiting[j + 1], gap[j + 1]
    return total / (k * (k + 1))


def chaining_distances(
    const double[:, ::1] X, points, const Py_ssize_t[:, ::1] neighbours
):
    """Each row's average chaining distance through the points that `neighbours` lists for it."""
    cdef Py_ssize_t i, k = neighbours.shape[1]
    cdef Neighbourhood near = Neighbourhood(points, k)
    cdef double[::1] result = np.empty(X.shape[0]), gap = np.empty(k)
    cdef Py_ssize_t[::1] waiting = np.empty(k, np.intp)
    with nogil:
        for i in range(X.shape[0]):
            near.load(&X[i, 0], &neighbours[i, 0])
            result[i] = chain(&near.pairs[0, 0], near.stride, k, &gap[0], &waiting[0])
    return np.asarray(result)


cdef struct Angles:  # seen from one row; lengths are relative to its nearest member's
    double* inverse  # 1 / |u|², or 0 for a member equal to the row
    double* weight  # copies / |u|
    double unit  # the nearest member's 1 / |u|²
    double shift  # a typical value, subtracted so that the variance does not cancel
    double s0, s1, s2  # Σ weight, Σ weight · value and Σ weight · value²


cdef inline double angle(double a, double b, double between) noexcept nogil:
    """<u, v> / (|u|² |v|²) by the law of cosines, from 1/|u|², 1/|v|² and |u - v|²."""
    return 0.5 * (a + b - between * a * b)


cdef void open_angles(
    Angles* angles, double* inverse, double* weight, const double* x, const double* points,
    Py_ssize_t d, const Py_ssize_t* members, const double* copies, Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t j, first = 0, second = 0
    cdef double square, between
    for j in range(n):
        square = squared_distance(x, points + members[j] * d, d)
        inverse[j] = 1 / square if square >= DBL_MIN else 0
        if inverse[j] > inverse[first]:
            first, second = j, first
        elif first == second or inverse[j] > inverse[second]:
            second = j
    angles[0] = Angles(inverse, weight, inverse[first] or 1, 0, 0, 0, 0)
    for j in range(n):
        inverse[j] /= angles.unit
        weight[j] = copies[j] * sqrt(inverse[j])
    between = squared_distance(points + members[first] * d, points + members[second] * d, d)
    angles.shift = angle(inverse[first], inverse[second], min(between * angles.unit, 1e300))


cdef inline void add_angles(
    Angles* angles, Py_ssize_t i, Input between, double copies
) noexcept nogil:
    """Add the pairs of member i with each earlier member, and among its own copies."""
    cdef double s0[LANES]
    cdef double s1[LANES]
    cdef double s2[LANES]
    cdef Input inverse = angles.inverse
    cdef Input weight = angles.weight
    cdef double a = inverse[i], unit = angles.unit, shift = angles.shift, value, w, t0, t1, t2
    cdef Py_ssize_t vector, lane, j
    for lane in range(LANES):
        s0[lane] = s1[lane] = s2[lane] = 0
    for vector in range((i + LANES - 1) // LANES):
        for lane in range(LANES):
            j = vector * LANES + lane
            value = angle(a, inverse[j], min(between[j] * unit, 1e300)) - shift
            w = weight[j] * (j < i)
            s0[lane] += w
            s1[lane] += w * value
            s2[lane] += w * value * value
    t0 = sqrt(a) * (copies - 1) / 2
    t1 = t0 * (a - shift)
    t2 = t1 * (a - shift)
    for lane in range(LANES):
        t0, t1, t2 = t0 + s0[lane], t1 + s1[lane], t2 + s2[lane]
    angles.s0 += weight[i] * t0
    angles.s1 += weight[i] * t1
    angles.s2 += weight[i] * t2


cdef double log_variance(const Angles* angles) noexcept nogil:
    cdef double mean = angles.s1 / angles.s0
    cdef double variance = angles.s2 / angles.s0 - mean * mean
    return log(variance) + 2 * log(angles.unit) if variance > 0 else -INFINITY


def log_abof_among(
    const double[:, ::1] X, const double[:, ::1] points, const Py_ssize_t[:, ::1] neighbours
):
    """ln ABOF of each row, over the points that `neighbours` lists for it."""
    cdef Py_ssize_t i, j, k = neighbours.shape[1]
    cdef Neighbourhood near = Neighbourhood(np.asarray(points), k)
    cdef double[::1] result = np.empty(X.shape[0]), once = np.ones(k)
    cdef double[:, ::1] room = np.zeros((2, padded(k)))
    cdef Angles angles
    with nogil:
        for i in range(X.shape[0]):
            near.load(&X[i, 0], &neighbours[i, 0])
            open_angles(
                &angles, &room[0, 0], &room[1, 0], &X[i, 0], &points[0, 0], points.shape[1],
                &neighbours[i, 0], &once[0], k,
            )
            for j in range(1, k):
                add_angles(&angles, j, &near.pairs[j + 1, 1], 1)
            result[i] = log_variance(&angles)
    return np.asarray(result)


def log_abof(const double[:, ::1] X, const double[:, ::1] points, const double[::1] copies):
    """ln ABOF of each row over all points. The rows share each band of the pair matrix."""
    cdef Py_ssize_t i, j, n = X.shape[0], m = points.shape[0], d = points.shape[1]
    cdef Py_ssize_t stride = padded(m)
    transposed = np.zeros((d, stride))
    transposed[:, :m] = np.asarray(points).T
    cdef double[:, ::1] columns = transposed, band = np.zeros((BAND, stride))
    cdef double[:, :, ::1] room = np.zeros((n, 2, stride))
    cdef double[::1] result = np.empty(n)
    cdef Py_ssize_t[::1] everyone = np.arange(m, dtype=np.intp)
    cdef double[::1] storage = np.empty((n + 1) * sizeof(Angles) // sizeof(double))
    cdef Angles* angles = <Angles*>&storage[0]
    with nogil:
        for i in range(n):
            open_angles(
                &angles[i], &room[i, 0, 0], &room[i, 1, 0], &X[i, 0], &points[0, 0], d,
                &everyone[0], &copies[0], m,
            )
        for j in range(m if n else 0):
            if j % BAND == 0:
                pair_band(&columns[0, 0], d, stride, j, &band[0, 0])
            for i in range(n):
                add_angles(&angles[i], j, &band[j % BAND, 0], copies[j])
        for i in range(n):
            result[i] = log_variance(&angles[i])
    return np.asarray(result)
