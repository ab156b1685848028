"""Look rows up: their copies, their nearest points and the balls that cover them."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

include "_lanes.pxi"
include "_distance.pxi"
include "_leaves.pxi"

cdef enum:
    STRETCH = 32  # bounds are tested this many at a time, since few pass


cdef inline uint64_t row_hash(const double* x, Py_ssize_t d) noexcept nogil:
    cdef uint64_t bits, total = 0, salt = 0
    cdef double value
    cdef Py_ssize_t j
    for j in range(d):
        value = x[j] + 0.0  # -0.0 becomes 0.0
        memcpy(&bits, &value, 8)
        salt += 0x9E3779B97F4A7C15ULL
        bits = ((bits ^ (bits >> 32)) + salt) * 0xBF58476D1CE4E5B9ULL
        total += bits ^ (bits >> 29)
    total *= 0x94D049BB133111EBULL
    return total ^ (total >> 32)


cdef inline bint same_row(const double* x, const double* y, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t j, differences = 0
    for j in range(d):
        differences += x[j] != y[j]
    return differences == 0


def distinct_rows(const double[:, ::1] X):
    """Where each distinct row first appears, and for every row the number of its distinct row."""
    cdef Py_ssize_t i, slot, m = 0, n = X.shape[0], d = X.shape[1]
    cdef Py_ssize_t size = 2 << int(n).bit_length()
    cdef Py_ssize_t[::1] table = np.full(size, -1, np.intp)
    cdef Py_ssize_t[::1] first = np.empty(n, np.intp), number = np.empty(n, np.intp)
    with nogil:
        for i in range(n):  # hashing first lets the table's cache misses overlap
            number[i] = row_hash(&X[i, 0], d) & (size - 1)
        for i in range(n):
            slot = number[i]
            while table[slot] >= 0 and not same_row(&X[i, 0], &X[first[table[slot]], 0], d):
                slot = (slot + 1) & (size - 1)
            if table[slot] < 0:
                table[slot], first[m] = m, i
                m += 1
            number[i] = table[slot]
    return np.asarray(first)[:m], np.asarray(number)


cdef inline Py_ssize_t shortlist(
    const float* upper, const float* slack, float limit, Py_ssize_t m, int32_t* passed
) noexcept nogil:
    """List the points whose lower bound, `upper - slack`, is within the limit."""
    cdef Py_ssize_t j, stretch, start, n = 0
    cdef int hits
    for stretch in range(m // STRETCH):
        start, hits = stretch * STRETCH, 0
        for j in range(STRETCH):
            hits += upper[start + j] - slack[start + j] <= limit
        if hits:
            for j in range(start, start + STRETCH):
                passed[n] = j
                n += upper[j] - slack[j] <= limit
    for j in range(m - m % STRETCH, m):
        passed[n] = j
        n += upper[j] - slack[j] <= limit
    return n


cdef inline bint precedes(
    double square, Py_ssize_t point, double other, Py_ssize_t rival
) noexcept nogil:
    return square <= other and (square < other or point < rival)


cdef inline void insert(
    double* squares, Py_ssize_t* found, Py_ssize_t at, double square, Py_ssize_t point
) noexcept nogil:
    """Let a point into a sorted list, if it precedes the entry `at`, which it then pushes out."""
    if not precedes(square, point, squares[at], found[at]):
        return
    while at and precedes(square, point, squares[at - 1], found[at - 1]):
        squares[at], found[at] = squares[at - 1], found[at - 1]
        at -= 1
    squares[at], found[at] = square, point


def nearest(
    const double[:, ::1] X, const double[:, ::1] points, const float[:, ::1] upper,
    const float[::1] slack, const float[::1] limits, Py_ssize_t width,
):
    """Each row's nearest shortlisted points and squared distances; ties go to the earlier point."""
    cdef Py_ssize_t i, c, m = points.shape[0], d = points.shape[1]
    cdef double square
    cdef int32_t[::1] passed = np.empty(m, np.int32)
    cdef Py_ssize_t[:, ::1] found = np.zeros((X.shape[0], width), np.intp)
    cdef double[:, ::1] squares = np.full((X.shape[0], width), INFINITY)
    with nogil:
        for i in range(X.shape[0]):
            for c in range(shortlist(&upper[i, 0], &slack[0], limits[i], m, &passed[0])):
                square = squared_distance(&X[i, 0], &points[passed[c], 0], d)
                insert(&squares[i, 0], &found[i, 0], min(c, width - 1), square, passed[c])
    return np.asarray(found), np.asarray(squares)


def covering(
    const double[:, ::1] X, const double[:, ::1] points, const float[:, ::1] upper,
    const float[::1] slack, const float[::1] limits, const double[::1] squared_radii,
    const double[::1] weights,
):
    """For each row, the total weight of the shortlisted points that have it within their radius."""
    cdef Py_ssize_t i, c, j, m = points.shape[0], d = points.shape[1]
    cdef int32_t[::1] passed = np.empty(m, np.int32)
    cdef double[::1] totals = np.zeros(X.shape[0])
    with nogil:
        for i in range(X.shape[0]):
            for c in range(shortlist(&upper[i, 0], &slack[0], limits[i], m, &passed[0])):
                j = passed[c]
                if squared_distance(&X[i, 0], &points[j, 0], d) <= squared_radii[j]:
                    totals[i] += weights[j]
    return np.asarray(totals)
