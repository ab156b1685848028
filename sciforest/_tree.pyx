# Grow isolation trees: twin of reference/tree.py, sciforest.py, faircut.py and iforest.py.
# Compiled as part of _kernels/forests.pyx.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from sciforest._kernels.lanes cimport LANES
from sciforest.reference import faircut

include "_kernels/random.pxi"
include "_kernels/split.pxi"

cdef double RANGE_ROWS = faircut.RANGE_ROWS

cdef struct Pending:
    Py_ssize_t start, size, height
    Py_ssize_t right_child_of  # -1 for a root or a left child


def draw_subsamples(uint64_t seed, Py_ssize_t n_trees, Py_ssize_t n_rows, Py_ssize_t psi):
    """Each tree's row numbers, and the state its stream is left in."""
    cdef int64_t[:, ::1] rows = np.empty((n_trees, psi), np.int64)
    cdef uint64_t[::1] streams = np.empty(n_trees, np.uint64)
    # The shuffle's moved entries, in a hash table, so that the cost does not grow with n_rows.
    cdef Py_ssize_t slots = 1 << (4 * psi).bit_length()
    cdef int64_t[::1] keys = np.empty(slots, np.int64)
    cdef int64_t[::1] moved = np.empty(slots, np.int64)
    cdef Py_ssize_t tree, i, j, slot_i, slot_j
    with nogil:
        for tree in range(n_trees):
            streams[tree] = tree_stream(seed, tree)
            keys[:] = -1
            for i in range(psi):
                j = i + below(&streams[tree], n_rows - i)
                slot_i = find_slot(&keys[0], slots, i)
                slot_j = find_slot(&keys[0], slots, j)
                rows[tree, i] = moved[slot_j] if keys[slot_j] == j else j
                moved[slot_j] = moved[slot_i] if keys[slot_i] == i else i
                keys[slot_j] = j
    return np.asarray(rows), np.asarray(streams)


cdef inline Py_ssize_t find_slot(int64_t* keys, Py_ssize_t slots, int64_t key) noexcept nogil:
    cdef Py_ssize_t slot = key & (slots - 1)  # stored keys are random as they are
    while keys[slot] != key and keys[slot] != -1:
        slot = (slot + 1) & (slots - 1)
    return slot


cdef aligned_lanes(Py_ssize_t n_arrays, Py_ssize_t length):
    """Scratch arrays whose vectors never straddle a cache line."""
    spare = np.zeros(n_arrays * length * LANES + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + n_arrays * length * LANES].reshape(n_arrays, -1)


def grow_trees(
    const double[:, ::1] X,
    const int64_t[:, ::1] subsamples,
    const uint64_t[::1] streams,
    Py_ssize_t q,
    Py_ssize_t tau,
    Py_ssize_t height_limit,
    bint fair,
):
    """The node arrays of one tree per subsample.

    With tau = 0, splits are iForest's. With `fair`, they are Fair-Cut's.
    "leaf_rows" holds the subsamples again, in the order of the leaves that their rows reached.
    """
    cdef Py_ssize_t tree, n_trees = subsamples.shape[0], psi = subsamples.shape[1]
    cdef Grower grower = Grower(X, psi, n_trees * (2 * psi - 1), q, tau, height_limit, fair)
    cdef int64_t[::1] n_nodes = np.empty(n_trees, np.int64)
    cdef int64_t[::1] leaf_rows = np.array(subsamples).ravel()
    with nogil:
        for tree in range(n_trees):
            n_nodes[tree] = grower.grow(&leaf_rows[tree * psi], streams[tree])
    nodes = {name: array[: grower.used] for name, array in grower.arrays.items()}
    return {"n_nodes": np.asarray(n_nodes), "leaf_rows": np.asarray(leaf_rows), **nodes}


@cython.final
cdef class Grower:
    cdef const double[:, ::1] X
    cdef Py_ssize_t psi, q, tau, height_limit
    cdef bint fair
    cdef uint64_t stream
    # The nodes grown so far.
    cdef dict arrays
    cdef Py_ssize_t used
    cdef int32_t[::1] size, right
    cdef double[::1] split, limit
    cdef int32_t[:, ::1] attributes
    cdef double[:, ::1] weights, centres
    # Scratch space.
    cdef int64_t[::1] right_rows, shuffle, swaps, checked_at
    cdef unsigned char[::1] varies
    cdef unsigned char[::1] stack
    cdef double[::1] reciprocals  # of 1, 2, 3, ...; square roots keep the divider busy enough
    cdef int32_t[:, ::1] lane_attributes
    cdef double[:, ::1] lane_weights, lane_centres, lanes

    def __init__(self, X, psi, capacity, q, tau, height_limit, fair):
        d = X.shape[1]
        self.X, self.psi, self.q, self.tau, self.height_limit = X, psi, q, tau, height_limit
        self.fair = fair
        arrays = self.arrays = {}
        self.size = arrays["size"] = np.empty(capacity, np.int32)
        self.right = arrays["right"] = np.empty(capacity, np.int32)
        self.split = arrays["split"] = np.empty(capacity)
        self.limit = arrays["limit"] = np.empty(capacity)
        self.attributes = arrays["attributes"] = np.empty((capacity, q), np.int32)
        self.weights = arrays["weights"] = np.empty((capacity, q))
        self.centres = arrays["centres"] = np.empty((capacity, q))
        self.right_rows = np.empty(psi, np.int64)
        self.shuffle = np.arange(d, dtype=np.int64)
        self.swaps, self.checked_at = np.full((2, d), -1, np.int64)
        self.varies = np.empty(d, np.uint8)
        self.stack = np.empty((psi + 1) * sizeof(Pending), np.uint8)
        self.lane_attributes = np.zeros((LANES, q), np.int32)
        self.lane_weights, self.lane_centres = np.zeros((2, q, LANES))
        self.reciprocals = 1 / np.arange(1.0, psi + 1)
        self.lanes = aligned_lanes(3, psi)

    cdef Py_ssize_t grow(self, int64_t* subsample, uint64_t stream) noexcept nogil:
        """Append one tree, depth first and left first, and return its node count."""
        cdef Pending* stack = <Pending*>&self.stack[0]
        cdef Py_ssize_t root = self.used, pending = 1, node, n_left
        cdef int64_t* rows
        cdef Pending part
        self.stream = stream
        stack[0] = Pending(0, self.psi, 0, -1)
        while pending:
            pending -= 1
            part = stack[pending]
            rows = subsample + part.start
            node = self.add_leaf(part.size)
            if part.right_child_of >= 0:
                self.right[part.right_child_of] = node - root
            if part.height >= self.height_limit:
                continue
            if self.tau:
                if not self.best_hyperplane(node, rows, part.size):
                    continue
            elif not self.random_cut(node, rows, part.size):
                continue
            n_left = self.partition(node, rows, part.size)
            stack[pending] = Pending(part.start + n_left, part.size - n_left, part.height + 1, node)
            stack[pending + 1] = Pending(part.start, n_left, part.height + 1, -1)
            pending += 2
        return self.used - root

    cdef inline Py_ssize_t add_leaf(self, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t term, node = self.used
        self.used += 1
        self.size[node] = size
        self.right[node] = -1
        self.split[node] = self.limit[node] = 0
        for term in range(self.q):
            self.attributes[node, term] = 0
            self.weights[node, term] = self.centres[node, term] = 0
        return node

    cdef inline bint is_varying(
        self, Py_ssize_t node, const int64_t* rows, Py_ssize_t m, Py_ssize_t j
    ) noexcept nogil:
        cdef Py_ssize_t i = 1
        if self.checked_at[j] != node:
            while i < m and self.X[rows[i], j] == self.X[rows[0], j]:
                i += 1
            self.checked_at[j] = node
            self.varies[j] = i < m
        return self.varies[j]

    cdef Py_ssize_t varying_attributes(
        self, Py_ssize_t node, const int64_t* rows, Py_ssize_t m, int32_t* Q
    ) noexcept nogil:
        cdef Py_ssize_t d = self.X.shape[1], drawn = 0, found = 0, at, j
        while found < self.q and drawn < d:
            at = self.swaps[drawn] = drawn + below(&self.stream, d - drawn)
            j = self.shuffle[at]
            self.shuffle[at] = self.shuffle[drawn]
            drawn += 1
            if self.is_varying(node, rows, m, j):
                Q[found] = j
                found += 1
        for at in range(drawn):
            self.shuffle[self.swaps[at]] = self.swaps[at]
        return found

    cdef bint random_cut(self, Py_ssize_t node, const int64_t* rows, Py_ssize_t m) noexcept nogil:
        """iForest's split. False leaves the node a leaf."""
        cdef int32_t j
        cdef Py_ssize_t i, d = self.X.shape[1]
        cdef double low = INFINITY, high = -INFINITY, total = 0, p, y
        if m <= 1 or not self.varying_attributes(node, rows, m, &j):
            return False
        cdef const double* column = &self.X[0, j]
        cdef double* Y = &self.lanes[0, 0]
        for i in range(m):
            y = Y[i] = column[rows[i] * d]
            low, high, total = min(low, y), max(high, y), total + y
        p = low + uniform(&self.stream) * (high - low)
        self.split[node] = p if low < p <= high else high
        self.limit[node] = high - low
        self.attributes[node, 0] = j
        self.weights[node, 0] = 1
        self.centres[node, 0] = total / m
        return True

    cdef bint best_hyperplane(
        self, Py_ssize_t node, const int64_t* rows, Py_ssize_t m
    ) noexcept nogil:
        """The best of tau hyperplanes, LANES at a time. False leaves the node a leaf."""
        cdef Py_ssize_t tried = 0, active, n_terms = 0, lane, term, i
        cdef double best_gain = -INFINITY
        cdef double widening = max(1.0, RANGE_ROWS / m) if self.fair else 1
        cdef Cuts cuts
        if m <= (1 if self.fair else 2):
            return False
        while tried < self.tau:
            active = min(<Py_ssize_t>LANES, self.tau - tried)
            tried += active
            for lane in range(active):
                n_terms = self.varying_attributes(node, rows, m, &self.lane_attributes[lane, 0])
                if not n_terms:
                    return False
                for term in range(n_terms):
                    self.lane_weights[term, lane] = 2 * uniform(&self.stream) - 1
            for term in range(n_terms):
                self.project(rows, m, term, active)
            best_splits(
                &self.lanes[0, 0], &self.lanes[1, 0], &self.lanes[2, 0], m, &self.reciprocals[0],
                self.fair, &cuts,
            )
            for lane in range(active):
                if cuts.gain[lane] > best_gain:
                    best_gain = cuts.gain[lane]
                    self.split[node] = cuts.p[lane]
                    self.limit[node] = cuts.v[lane] * widening
                    for term in range(n_terms):
                        self.attributes[node, term] = self.lane_attributes[lane, term]
                        self.weights[node, term] = self.lane_weights[term, lane]
                        self.centres[node, term] = self.lane_centres[term, lane]
        for i in range(m):
            self.lanes[0, i] = self.projection(node, &self.X[rows[i], 0])
        return best_gain > -INFINITY

    cdef inline double projection(self, Py_ssize_t node, const double* x) noexcept nogil:
        cdef double y = self.weights[node, 0] * x[self.attributes[node, 0]]
        cdef Py_ssize_t term
        for term in range(1, self.q):
            y += self.weights[node, term] * x[self.attributes[node, term]]
        return y

    cdef void project(
        self, const int64_t* rows, Py_ssize_t m, Py_ssize_t term, Py_ssize_t active
    ) noexcept nogil:
        """Add each candidate's term number `term` to its projections."""
        cdef double* column = &self.lanes[1, 0]
        cdef const double* row
        cdef Py_ssize_t i, lane, pair, j, next_j
        for pair in range((active + 1) // 2):
            lane = 2 * pair
            j, next_j = self.lane_attributes[lane, term], self.lane_attributes[lane + 1, term]
            for i in range(m):
                row = &self.X[rows[i], 0]
                column[i * LANES + lane], column[i * LANES + lane + 1] = row[j], row[next_j]
        for lane in range(active, LANES):
            self.lane_weights[term, lane] = 0
        add_term(
            &self.lanes[0, 0], column, m, term == 0,
            &self.lane_weights[term, 0], &self.lane_centres[term, 0],
        )

    cdef Py_ssize_t partition(self, Py_ssize_t node, int64_t* rows, Py_ssize_t m) noexcept nogil:
        """Move the left child's rows to the front. Order is kept, since sums depend on it."""
        cdef const double* Y = &self.lanes[0, 0]  # the split's projections
        cdef int64_t* right_rows = &self.right_rows[0]
        cdef Py_ssize_t i, n_left = 0
        cdef double p = self.split[node]
        for i in range(m):
            rows[n_left] = right_rows[i - n_left] = rows[i]
            n_left += Y[i] < p
        memcpy(rows + n_left, right_rows, (m - n_left) * sizeof(int64_t))
        return n_left
