# Fill and read one histogram per column. A bin holds its lower edge, and the last one both.

from libc.math cimport log1p

import numpy as np


cdef inline Py_ssize_t bin_of(
    double x, const double* edges, Py_ssize_t n_bins, double bins_per_unit
) noexcept nogil:
    """Try the bin that equal widths would give, and bisect if it is wrong."""
    cdef Py_ssize_t half, at = <Py_ssize_t>min(max((x - edges[0]) * bins_per_unit, 0), n_bins - 1)
    if edges[at] <= x and (x < edges[at + 1] or at == n_bins - 1):
        return at
    at = 0
    while n_bins > 1:
        half = n_bins // 2
        at += half * (edges[at + half] <= x)
        n_bins -= half
    return at


def bin_counts(
    const double[:, ::1] X, const double[::1] copies, const double[:, ::1] edges,
    const double[::1] bins_per_unit,
):
    """Columns x bins: the rows in each."""
    cdef Py_ssize_t i, j, n_bins = edges.shape[1] - 1
    cdef double[:, ::1] totals = np.zeros((X.shape[1], n_bins))
    with nogil:
        for i in range(X.shape[0]):
            for j in range(X.shape[1]):
                totals[j, bin_of(X[i, j], &edges[j, 0], n_bins, bins_per_unit[j])] += copies[i]
    return np.asarray(totals)


def total_costs(
    const double[:, ::1] X, const double[:, ::1] edges, const double[::1] bins_per_unit,
    const double[:, ::1] costs, const double[::1] outside_costs,
):
    """Each row's sum of its bins' costs. Outside the bins, height falls with the squared gap."""
    cdef Py_ssize_t i, j, n_bins = edges.shape[1] - 1
    cdef double total, excess
    cdef double[::1] totals = np.empty(X.shape[0])
    with nogil:
        for i in range(X.shape[0]):
            total = 0
            for j in range(X.shape[1]):
                excess = max(edges[j, 0] - X[i, j], X[i, j] - edges[j, n_bins])
                if excess > 0:
                    total += outside_costs[j] + 2 * log1p(excess * bins_per_unit[j])
                else:
                    total += costs[j, bin_of(X[i, j], &edges[j, 0], n_bins, bins_per_unit[j])]
            totals[i] = total
    return np.asarray(totals)
