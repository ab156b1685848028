# Measure exactly the points that pass a screen of float32 bounds on their distances.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

import numpy as np

from sciforest._kernels.neighbours cimport insert, squared_distance

cdef enum:
    STRETCH = 32  # bounds are tested this many at a time, since few pass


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


def screened_nearest(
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


def screened_covering(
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
