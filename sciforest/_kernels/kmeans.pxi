# Lloyd's k-means: twin of `k_means` in reference/xmeans.py.

from libc.stdint cimport int64_t

import numpy as np

from sciforest._kernels.centroids cimport GROUP, assign
from sciforest._kernels.lanes cimport Input, Output


cdef void transpose(const double* D, Py_ssize_t n, Py_ssize_t d, double* group) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(min(n, <Py_ssize_t>GROUP)):
        for j in range(d):
            group[j * GROUP + i] = D[i * d + j]


def nearest(const double[:, ::1] D, const double[:, ::1] mu):
    """Each row's nearest centroid."""
    cdef Py_ssize_t start = 0, n = D.shape[0], d = D.shape[1]
    result = np.empty(n + GROUP, np.int64)
    cdef int64_t[::1] labels = result
    cdef double[::1] group = np.zeros(d * GROUP)
    with nogil:
        while start < n:
            transpose(&D[start, 0], n - start, d, &group[0])
            assign(&group[0], GROUP, GROUP, d, &mu[0, 0], mu.shape[0], &labels[start])
            start += GROUP
    return result[:n]


cdef inline void add_row(Output total, Input row, double weight, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(d):
        total[j] += weight * row[j]


def k_means(
    const double[:, ::1] D, start, Py_ssize_t I_max, const double[::1] weights=None,
    double tolerance=-1,
):
    """The labels, centroids, sizes and squared errors.

    Given weights and a tolerance, it is `lloyd` of reference/clusters.py while no cluster empties.
    """
    cdef Py_ssize_t n = D.shape[0], d = D.shape[1], K = len(start), n_groups = (n - 1) // GROUP + 1
    label_array, mu_array = np.empty(n, np.int64), np.array(start, np.float64, order="C")
    size_array, error_array = np.empty(K, np.int64), np.zeros(K)
    cdef int64_t[::1] labels = label_array, sizes = size_array
    cdef int64_t[::1] fresh = np.empty(n + GROUP + K, np.int64)
    cdef int64_t* renumbered = &fresh[n + GROUP]
    cdef double[:, ::1] mu = mu_array, groups = np.zeros((n_groups, d * GROUP))
    cdef double[::1] errors = error_array
    cdef double[:, ::1] sums = np.empty((K, d + 1))  # the last column is the cluster's weight
    cdef bint is_weighted = weights is not None
    cdef Py_ssize_t g, i, j, k, kept, moved
    cdef double total, weight
    with nogil:
        labels[:] = -1
        for g in range(n_groups):
            transpose(&D[g * GROUP, 0], n - g * GROUP, d, &groups[g, 0])
        for _ in range(I_max):
            for g in range(n_groups):
                assign(&groups[g, 0], GROUP, GROUP, d, &mu[0, 0], K, &fresh[g * GROUP])
            moved = 0
            for i in range(n):
                moved += fresh[i] != labels[i]
            if not moved:
                break
            sizes[:] = 0
            sums[:, :] = 0
            for i in range(n):
                weight = weights[i] if is_weighted else 1
                sizes[fresh[i]] += 1
                sums[fresh[i], d] += weight
                add_row(&sums[fresh[i], 0], &D[i, 0], weight, d)
            kept, total = 0, 0
            for k in range(K):
                renumbered[k] = kept
                if sizes[k]:
                    for j in range(d):
                        total += (sums[k, j] / sums[k, d] - mu[k, j]) ** 2
                        mu[kept, j] = sums[k, j] / sums[k, d]
                    sizes[kept] = sizes[k]
                    kept += 1
            K = kept
            for i in range(n):
                labels[i] = renumbered[fresh[i]]
            if total <= tolerance:
                break
        for i in range(n):
            total = 0
            for j in range(d):
                total += (D[i, j] - mu[labels[i], j]) * (D[i, j] - mu[labels[i], j])
            errors[labels[i]] += total
    return label_array, mu_array[:K], size_array[:K], error_array[:K]


def group_totals(const double[:, ::1] X, const Py_ssize_t[::1] groups, Py_ssize_t n_groups):
    """Twin of the readable backend's."""
    cdef double[:, ::1] totals = np.zeros((n_groups, X.shape[1]))
    cdef Py_ssize_t i
    with nogil:
        for i in range(X.shape[0]):
            add_row(&totals[groups[i], 0], &X[i, 0], 1, X.shape[1])
    return np.asarray(totals)
