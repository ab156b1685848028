# Twin of reference/attention.py. The softmax is kept up to date as each tree is traversed.

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free

import numpy as np

from sciforest._kernels.block cimport BLOCK, SLOTS, Block, load_block
from sciforest._kernels.centroids cimport GROUP, assign, squared_distances
from sciforest._kernels.lanes cimport LANES, Input, Output
from sciforest.reference import am_c_iforest

cdef double LARGEST_QUERY = am_c_iforest.LARGEST_Z

cdef struct Softmax:  # per row, with weights scaled so that the nearest key's is 1
    double nearest[BLOCK]
    double weight[BLOCK]
    double weighted_length[BLOCK]


cdef inline double exp_of_minus(double u) noexcept nogil:
    """For u >= 0, to 1e-12 or, past u = 40, to 5e-18 absolute. Unlike `exp`, it vectorises."""
    cdef double x = (u if u < 40 else 40) * (-1.0 / 256)
    cdef double y = 1.0 / 720 + x * (1.0 / 5040 + x * (1.0 / 40320 + x * (1.0 / 362880)))
    y = 1 + x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x * y)))))
    y = (y * y) * (y * y)
    y = (y * y) * (y * y)
    y = (y * y) * (y * y)
    return (y * y) * (y * y)


cdef inline void add_tree(
    Softmax* sums, Input excess, Input decay, Input h, Py_ssize_t rows
) noexcept nogil:
    """`excess` is how much farther this tree's key is than the nearest before it."""
    cdef double old, new
    cdef Py_ssize_t i
    for i in range(rows):
        old = decay[i] if excess[i] < 0 else 1
        new = 1 if excess[i] < 0 else decay[i]
        sums.weight[i] = sums.weight[i] * old + new
        sums.weighted_length[i] = sums.weighted_length[i] * old + new * h[i]


cdef inline double standard(double x, double mean, double deviation) noexcept nogil:
    cdef double z = (x - mean) / deviation
    z = z if z > -LARGEST_QUERY else -LARGEST_QUERY
    return z if z < LARGEST_QUERY else LARGEST_QUERY


cdef void standardise(
    Output Z, Block* block, Input mean, Input deviation, Py_ssize_t d
) noexcept nogil:
    cdef Py_ssize_t at, j
    for j in range(d):
        for at in range(j * block.stride, j * block.stride + block.rows):
            Z[at] = standard(block.columns[at], mean[j], deviation[j])


@cython.final
cdef class Attender:
    """An `AttendedForest`, laid out for traversal."""

    cdef Walker walker
    cdef const double[:, ::1] keys
    cdef bint per_leaf  # or else each tree has one key
    cdef const double[::1] mean, deviation, w
    cdef double omega, epsilon

    def __init__(self, attended):
        self.walker, self.keys = attended.forest.walker, attended.keys
        self.per_leaf = attended.per_leaf
        self.mean, self.deviation = attended.mean, attended.deviation
        self.omega, self.epsilon, self.w = attended.omega, attended.epsilon, attended.w

    cdef inline void measure(
        self, Block* block, const double* Z, Py_ssize_t slot, Py_ssize_t tree, double* distance,
        Py_ssize_t rows,
    ) noexcept nogil:
        """|z - key|² in one tree. Z is laid out like the block."""
        cdef Py_ssize_t i, j, d = self.keys.shape[1], stride = block.stride
        cdef const double* key = &self.keys[tree, 0]
        cdef double total
        if self.per_leaf or rows < LANES:
            for i in range(rows):
                if self.per_leaf:
                    key = &self.keys[~block.at[slot + i], 0]
                total = 0
                for j in range(d):
                    total += (Z[j * stride + i] - key[j]) * (Z[j * stride + i] - key[j])
                distance[i] = total
        else:
            squared_distances(distance, Z, stride, rows, key, d)

    cdef inline void attend(
        self, Block* block, const double* Z, double* lengths, double* distances, Py_ssize_t rows
    ) noexcept nogil:
        """ĥ(x) for the block's rows. Fills `distances`, rows x trees, unless it is NULL."""
        cdef Py_ssize_t first_tree = 0, n_trees, tree, i, slot, at, t = self.walker.n_trees
        cdef double per_omega = 1 / self.omega, distance
        cdef double h[SLOTS]  # these three hold one tree's rows after another's
        cdef double excess[SLOTS]
        cdef double decay[SLOTS]
        cdef Softmax sums
        for i in range(rows):
            sums.nearest[i] = INFINITY
            sums.weight[i] = sums.weighted_length[i] = lengths[i] = 0
        while first_tree < t:
            n_trees = self.walker.descend(block, first_tree)
            for tree in range(first_tree, first_tree + n_trees):
                slot, at = (tree - first_tree) * block.width, (tree - first_tree) * rows
                for i in range(rows):
                    h[at + i] = self.walker.length(block, slot + i)
                for i in range(rows if self.epsilon else 0):
                    lengths[i] += self.epsilon * self.w[tree] * h[at + i]
                self.measure(block, Z, slot, tree, excess + at, rows)
                for i in range(rows if distances else 0):
                    distances[i * t + tree] = excess[at + i]
                for i in range(rows):
                    distance = excess[at + i]
                    excess[at + i] = distance - sums.nearest[i]
                    sums.nearest[i] = min(sums.nearest[i], distance)
            for at in range(n_trees * rows):  # one loop, so that a lone row fills vectors too
                decay[at] = exp_of_minus(fabs(excess[at]) * per_omega)
            for tree in range(n_trees):
                at = tree * rows
                add_tree(&sums, excess + at, decay + at, h + at, rows)
            first_tree += n_trees
        for i in range(rows):
            lengths[i] += (1 - self.epsilon) * sums.weighted_length[i] / sums.weight[i]

    cdef void add_lengths(
        self, Block* block, const double* X, const int64_t* chosen, Py_ssize_t n_rows,
        double factor, double* totals, double* distances,
    ) noexcept nogil:
        """Add factor · ĥ(x) to the totals of the chosen rows. The block has room for Z too."""
        cdef Py_ssize_t start = 0, i, d = self.walker.n_columns
        cdef double* Z = block.columns + d * block.stride
        cdef double lengths[BLOCK]
        while start < n_rows:
            load_block(block, X, n_rows - start, d, chosen + start)
            standardise(Z, block, &self.mean[0], &self.deviation[0], d)
            if block.rows == 1:  # a literal count lets the compiler drop the loops over rows
                self.attend(block, Z, lengths, distances, 1)
            else:
                self.attend(block, Z, lengths, distances, block.rows)
            for i in range(block.rows):
                totals[chosen[start + i]] += factor * lengths[i]
            if distances:
                distances += block.rows * self.walker.n_trees
            start += block.rows

    def inspect(self, const double[:, ::1] X):
        """ĥ(x) for each row, and the key distances as rows x trees."""
        cdef Py_ssize_t n = X.shape[0]
        cdef double[::1] lengths = np.zeros(n)
        cdef double[:, ::1] distances = np.empty((n, self.walker.n_trees))
        cdef const int64_t[::1] rows = np.arange(n, dtype=np.int64)
        cdef Block block
        self.walker.open(&block, X, 2)
        if n:
            with nogil:
                self.add_lengths(&block, &X[0, 0], &rows[0], n, 1, &lengths[0], &distances[0, 0])
        free(block.allocation)
        return np.asarray(lengths), np.asarray(distances)


@cython.final
cdef class Router:
    """A `ClusteredForest`: sends each row to its cluster's `Attender`, then to the global one."""

    cdef tuple attenders
    cdef const double[::1] factors, squared_radii
    cdef const double[:, ::1] centroids
    cdef bint scaled

    def __init__(self, attenders, factors, centroids, squared_radii, scaled):
        self.attenders, self.factors, self.squared_radii = attenders, factors, squared_radii
        self.centroids, self.scaled = centroids, scaled

    cdef void label(
        self, Attender first, Block* block, const double* X, Py_ssize_t n, int64_t* labels,
        double* squares,
    ) noexcept nogil:
        cdef Py_ssize_t start = 0, i, d = self.centroids.shape[1]
        cdef double* placed = block.columns + (d * block.stride if self.scaled else 0)
        while start < n:
            load_block(block, X + start * d, n - start, d)
            if self.scaled:
                standardise(placed, block, &first.mean[0], &first.deviation[0], d)
            i = 0
            while i < block.rows:
                assign(
                    placed + i, block.stride, min(<Py_ssize_t>GROUP, block.rows - i), d,
                    &self.centroids[0, 0], self.centroids.shape[0], labels + start + i,
                    squares + start + i,
                )
                i += GROUP
            start += block.rows

    def lengths(self, const double[:, ::1] X):
        """Each row's sum of factor · ĥ(x) over the forests that it visits, times its nearness."""
        cdef Py_ssize_t n = X.shape[0], K = self.centroids.shape[0], k, i, n_chosen
        result = np.zeros(n)
        cdef double[::1] totals = result
        cdef Attender attender = self.attenders[0]
        cdef Block block
        attender.walker.open(&block, X, 2)
        cdef int64_t* labels = <int64_t*>calloc(3 * n + 1, sizeof(int64_t))
        if not labels:
            free(block.allocation)
            raise MemoryError
        cdef int64_t* chosen = labels + n
        cdef double* squares = <double*>(chosen + n)
        if K and n:
            with nogil:
                self.label(attender, &block, &X[0, 0], n, labels, squares)
        for k in range(len(self.attenders)):
            attender, n_chosen = self.attenders[k], 0
            for i in range(n):
                chosen[n_chosen] = i
                n_chosen += (labels[i] == k) | (k == K)
            if n_chosen:
                with nogil:
                    attender.add_lengths(
                        &block, &X[0, 0], chosen, n_chosen, self.factors[k], &totals[0], NULL
                    )
        for i in range(n if self.squared_radii.shape[0] else 0):
            if squares[i] > self.squared_radii[labels[i]]:
                totals[i] *= sqrt(sqrt(self.squared_radii[labels[i]] / squares[i]))
        free(labels)
        free(block.allocation)
        return result


def attention_keys(
    const double[:, ::1] X, const double[::1] mean, const double[::1] deviation,
    const int64_t[::1] leaf_rows, const int32_t[::1] leaf_sizes, const int64_t[::1] leaves_per_key,
):
    """Eq. 8: means over runs of leaves. `leaf_rows` lists the rows of X, leaf by leaf."""
    cdef double[:, ::1] Z = np.empty((X.shape[0], X.shape[1]))
    cdef double[:, ::1] means = np.zeros((leaves_per_key.shape[0], Z.shape[1]))
    cdef double[::1] total = np.empty(Z.shape[1])
    cdef Py_ssize_t key, i, j, leaf = 0, at = 0, d = Z.shape[1]
    with nogil:
        for i in range(X.shape[0]):
            for j in range(d):
                Z[i, j] = standard(X[i, j], mean[j], deviation[j])
        for key in range(means.shape[0]):
            for _ in range(leaves_per_key[key]):
                for j in range(d):
                    total[j] = Z[leaf_rows[at], j]
                for i in range(at + 1, at + leaf_sizes[leaf]):
                    for j in range(d):
                        total[j] += Z[leaf_rows[i], j]
                for j in range(d):
                    means[key, j] += total[j] / leaf_sizes[leaf]
                at += leaf_sizes[leaf]
                leaf += 1
            for j in range(d):
                means[key, j] /= leaves_per_key[key]
    return np.asarray(means)
