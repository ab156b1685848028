"""Send rows down a forest: twin of `path_length` in reference/tree.py.

Rows travel in column-major blocks, in two stages. A tree's *trunk*, the nodes that many rows
pass, is swept: each node tests the whole block with vector instructions. The few steps left are
walked, with many (tree, row) pairs taking turns so that no branch depends on the data.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.stdlib cimport calloc, free

import numpy as np

include "_lanes.pxi"

cdef extern from *:
    ctypedef uint16_t* Counters "uint16_t* __restrict"

cdef enum:
    BLOCK = 256  # rows per block; a power of two
    SLOTS = 1024  # (tree, row) pairs in flight
    SWEEP_ROWS = 32  # sweeps take a multiple of this many rows
    MAX_TRUNK = 65535  # labels and edge counts are 16-bit

cdef struct Step:
    double split, limit
    double weight[2]  # further terms are read from the forest's own arrays
    int32_t attribute[2]
    int32_t child[2]  # a node's number, or its bitwise complement for a leaf

cdef struct Block:
    double* columns  # attribute j of row i is columns[j * stride + i]
    void* allocation
    Py_ssize_t stride, rows
    Py_ssize_t width  # a power of two, at least `rows`; slot = tree * width + row
    int32_t at[SLOTS]  # as in Step.child
    int32_t edges[SLOTS]


cdef int open_block(Block* block, Py_ssize_t n_rows, Py_ssize_t d) except -1:
    # The odd padding keeps columns from competing for the same cache sets.
    block.stride = min(<Py_ssize_t>BLOCK, (n_rows + SWEEP_ROWS - 1) & -SWEEP_ROWS) + 8
    if n_rows == 1:
        block.stride = 1
    block.allocation = calloc(d * block.stride + 8, sizeof(double))
    if not block.allocation:
        raise MemoryError
    block.columns = <double*>((<size_t>block.allocation + 63) & ~<size_t>63)
    return 0


cdef void load_block(
    Block* block, const double* X, Py_ssize_t n_rows, Py_ssize_t d
) noexcept nogil:
    """Copy the next rows in, up to BLOCK of them."""
    cdef Py_ssize_t i, j
    block.rows = min(<Py_ssize_t>BLOCK, n_rows)
    block.width = 1
    while block.width < block.rows:
        block.width *= 2
    for i in range(block.rows):
        for j in range(d):
            block.columns[j * block.stride + i] = X[i * d + j]


cdef inline void sweep_node(
    Counters labels, Counters edges, Input x0, double w0, Input x1, double w1, Step* step,
    uint16_t label, uint16_t right_label, Py_ssize_t rows, bint oblique, bint ranged,
) noexcept nogil:
    """The rows at this node carry `label`; those that go right get `right_label`."""
    cdef double f, p = step.split, v = step.limit
    cdef bint here
    cdef Py_ssize_t i
    for i in range(rows):
        f = (w0 * x0[i] + w1 * x1[i] if oblique else w0 * x0[i]) - p
        here = labels[i] == label
        if ranged:
            edges[i] += here & (fabs(f) <= v)
        labels[i] = right_label if here & (f >= 0) else labels[i]


@cython.final
cdef class Walker:
    """A validated `Forest`, laid out for traversal."""

    cdef Py_ssize_t n_trees, n_columns, q
    cdef bint ranged
    cdef const int32_t[:, ::1] attributes
    cdef const double[:, ::1] weights
    cdef unsigned char[::1] step_bytes
    cdef Step* steps
    cdef double[::1] leaf_length  # c(size), plus the depth when every edge counts
    cdef int32_t[::1] roots
    # Tree t sweeps trunk[trunk_start[t]:trunk_start[t + 1]]. A row starts with label 0, and the
    # k-th of those nodes gives label k + 1 to rows it sends right. `exits` maps labels to nodes.
    cdef int64_t[::1] trunk_start
    cdef int32_t[::1] trunk, exits
    cdef uint16_t[::1] trunk_label

    def __init__(self, forest):
        n_nodes, self.q = forest.weights.shape
        self.n_trees, self.n_columns = len(forest.n_nodes), forest.n_columns
        self.ranged = forest.acceptable_range
        self.attributes, self.weights = forest.attributes, forest.weights
        self.leaf_length = forest.unbuilt_heights()
        self.step_bytes = np.zeros(n_nodes * sizeof(Step), np.uint8)
        self.steps = <Step*>&self.step_bytes[0]
        self.lay_out_steps(forest.n_nodes, forest.right, forest.split, forest.limit)
        self.lay_out_trunks(forest.n_nodes, forest.size)

    cdef lay_out_steps(
        self, const int64_t[::1] n_nodes, const int32_t[::1] right,
        const double[::1] split, const double[::1] limit,
    ):
        cdef int32_t[::1] depth = np.zeros(right.shape[0], np.int32)
        cdef Py_ssize_t tree, node, side, child, term, root = 0
        cdef Step* step
        self.roots = np.empty(self.n_trees, np.int32)
        for tree in range(self.n_trees):
            self.roots[tree] = root if right[root] >= 0 else ~root
            for node in range(root, root + n_nodes[tree]):
                if right[node] < 0:
                    if not self.ranged:
                        self.leaf_length[node] += depth[node]
                    continue
                step = &self.steps[node]
                step.split, step.limit = split[node], limit[node]
                for term in range(min(self.q, 2)):
                    step.weight[term] = self.weights[node, term]
                    step.attribute[term] = self.attributes[node, term]
                for side in range(2):
                    child = root + right[node] if side else node + 1
                    step.child[side] = child if right[child] >= 0 else ~child
                    depth[child] = depth[node] + 1
            root += n_nodes[tree]

    cdef lay_out_trunks(self, const int64_t[::1] n_nodes, const int32_t[::1] size):
        cdef int32_t[::1] label_of = np.full(size.shape[0], -1, np.int32)
        cdef Py_ssize_t tree, node, side, child, label, count, root = 0, start = 0
        # A node is worth sweeping when at least one row in this many passes it.
        cdef Py_ssize_t one_in = LANES * (2 if self.q > 1 else 3)
        self.trunk_start = np.zeros(self.n_trees + 1, np.int64)
        self.trunk, self.exits = np.empty((2, size.shape[0]), np.int32)
        self.trunk_label = np.empty(size.shape[0], np.uint16)
        for tree in range(self.n_trees):
            count = 0
            self.exits[start + tree] = self.roots[tree]
            if self.roots[tree] >= 0:
                label_of[root] = 0
            for node in range(root, root + n_nodes[tree]):
                if label_of[node] < 0 or size[node] * one_in < size[root] or count == MAX_TRUNK:
                    continue
                self.trunk[start + count] = node
                self.trunk_label[start + count] = label_of[node]
                count += 1
                for side in range(2):
                    child = self.steps[node].child[side]
                    label = count if side else label_of[node]
                    self.exits[start + tree + label] = child
                    if child >= 0:
                        label_of[child] = label
            start += count
            self.trunk_start[tree + 1] = start
            root += n_nodes[tree]

    cdef void sweep(self, Block* block, Py_ssize_t tree, Py_ssize_t slot) noexcept nogil:
        """Take the block through one tree's trunk."""
        cdef uint16_t labels[BLOCK]
        cdef uint16_t edges[BLOCK]
        cdef double partial[BLOCK]
        cdef Py_ssize_t rows = (block.rows + SWEEP_ROWS - 1) & -SWEEP_ROWS
        cdef Py_ssize_t start = self.trunk_start[tree], k, i, term, node, q = self.q
        cdef const int32_t* exits = &self.exits[start + tree]
        cdef const double* x0
        cdef const double* x1
        cdef double w0, w1
        cdef Step* step
        for i in range(rows):
            labels[i] = edges[i] = 0
        for k in range(self.trunk_start[tree + 1] - start):
            node = self.trunk[start + k]
            step = &self.steps[node]
            x0, w0 = block.columns + step.attribute[0] * block.stride, step.weight[0]
            x1, w1 = block.columns + step.attribute[1] * block.stride, step.weight[1]
            for term in range(2, q):  # fold terms into one column until two are left
                for i in range(rows):
                    partial[i] = w0 * x0[i] + w1 * x1[i]
                x0, w0 = partial, 1
                x1 = block.columns + self.attributes[node, term] * block.stride
                w1 = self.weights[node, term]
            sweep_node(
                labels, edges, x0, w0, x1, w1, step,
                self.trunk_label[start + k], k + 1, rows, q > 1, self.ranged,
            )
        for i in range(block.rows):
            block.at[slot + i] = exits[labels[i]]
            block.edges[slot + i] = edges[i]

    cdef inline double f(self, Py_ssize_t node, const double* x, Py_ssize_t stride) noexcept nogil:
        """Eq. 2 for the row whose first attribute is at x."""
        cdef Step* step = &self.steps[node]
        cdef Py_ssize_t term
        cdef double y = step.weight[0] * x[step.attribute[0] * stride]
        if self.q > 1:
            y += step.weight[1] * x[step.attribute[1] * stride]
            for term in range(2, self.q):
                y += self.weights[node, term] * x[self.attributes[node, term] * stride]
        return y - step.split

    cdef Py_ssize_t descend(self, Block* block, Py_ssize_t first_tree) noexcept nogil:
        """Take the block to the leaves of as many trees as fit in the slots; return how many."""
        cdef uint16_t moving[SLOTS + 1]
        cdef Py_ssize_t n_trees = min(SLOTS // block.width, self.n_trees - first_tree)
        cdef Py_ssize_t tree, slot, first_slot, turn, node, n_moving = 0, still_moving
        cdef Py_ssize_t row_bits = block.width - 1
        cdef int ranged = self.ranged
        cdef double f
        for tree in range(n_trees):
            first_slot = tree * block.width
            if 2 * block.rows > SWEEP_ROWS:
                self.sweep(block, first_tree + tree, first_slot)
            else:
                for slot in range(first_slot, first_slot + block.rows):
                    block.at[slot] = self.roots[first_tree + tree]
                    block.edges[slot] = 0
            for slot in range(first_slot, first_slot + block.rows):
                moving[n_moving] = slot
                n_moving += block.at[slot] >= 0
        while n_moving:
            still_moving = 0
            for turn in range(n_moving):
                slot = moving[turn]
                node = block.at[slot]
                f = self.f(node, block.columns + (slot & row_bits), block.stride)
                if ranged:
                    block.edges[slot] += fabs(f) <= self.steps[node].limit
                node = block.at[slot] = self.steps[node].child[f >= 0]
                moving[still_moving] = slot
                still_moving += node >= 0
            n_moving = still_moving
        return n_trees

    cdef inline double length(self, Block* block, Py_ssize_t slot) noexcept nogil:
        return block.edges[slot] + self.leaf_length[~block.at[slot]]

    cdef int open(self, Block* block, const double[:, ::1] X) except -1:
        if X.shape[1] != self.n_columns:
            raise ValueError(f"the forest has {self.n_columns} columns, the rows {X.shape[1]}")
        return open_block(block, X.shape[0], X.shape[1])

    def path_lengths(self, const double[:, ::1] X, bint per_tree):
        """h(x) as rows x trees, or else E(h(x)) as rows x 1."""
        result = np.zeros((X.shape[0], self.n_trees if per_tree else 1))
        cdef double[:, ::1] lengths = result
        cdef Py_ssize_t start = 0, first_tree, n_trees, tree, i, slot
        cdef double* total
        cdef Block block
        self.open(&block, X)
        with nogil:
            while start < X.shape[0]:
                load_block(&block, &X[start, 0], X.shape[0] - start, X.shape[1])
                total = &lengths[start, 0]
                first_tree = 0
                while first_tree < self.n_trees:
                    n_trees = self.descend(&block, first_tree)
                    for tree in range(n_trees):
                        slot = tree * block.width
                        for i in range(block.rows):
                            if per_tree:
                                lengths[start + i, first_tree + tree] = self.length(&block, slot + i)
                            else:
                                total[i] += self.length(&block, slot + i)
                    first_tree += n_trees
                if not per_tree:
                    for i in range(block.rows):
                        total[i] /= self.n_trees
                start += block.rows
            free(block.allocation)
        return result
