"""Send rows down a forest: twin of `path_length` in reference/tree.py.

Rows travel in column-major blocks, in two stages. A tree's *trunk*, the nodes that many rows
pass, is swept: each node tests the whole block with vector instructions. The few steps left are
walked, with many (tree, row) pairs taking turns so that no branch depends on the data.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t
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
    RANKED_ONE_IN = 128

cdef struct Step:
    double split, limit
    double weight[2]  # further terms are read from the forest's own arrays
    int32_t attribute[2]
    int32_t child[2]  # a step's number or, for a leaf, the bitwise complement of its node's

cdef struct Visit:
    Py_ssize_t node, depth
    Py_ssize_t label  # of the rows that reach it from the trunk, or -1
    int32_t* link  # where its parent points to it

cdef struct Operands:  # a block's projections are w0 * x0 + w1 * x1
    const double* x0
    const double* x1
    double w0, w1

cdef struct Block:
    double* columns  # attribute j of row i is columns[j * stride + i]
    int16_t* ranks  # laid out like the columns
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
    block.allocation = calloc(d * block.stride + 8, sizeof(double) + sizeof(int16_t))
    if not block.allocation:
        raise MemoryError
    block.columns = <double*>((<size_t>block.allocation + 63) & ~<size_t>63)
    block.ranks = <int16_t*>(block.columns + d * block.stride)
    return 0


cdef void load_block(
    Block* block, const double* X, Py_ssize_t n_rows, Py_ssize_t d, const int64_t* chosen=NULL
) noexcept nogil:
    """Copy the next rows in, or the next chosen ones, up to BLOCK of them."""
    cdef const double* row
    cdef Py_ssize_t i, j
    block.rows = min(<Py_ssize_t>BLOCK, n_rows)
    block.width = 1
    while block.width < block.rows:
        block.width *= 2
    for i in range(block.rows):
        row = X + (chosen[i] if chosen else i) * d
        for j in range(d):
            block.columns[j * block.stride + i] = row[j]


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


include "_ranks.pxi"


@cython.final
cdef class Walker:
    """A validated `Forest`, laid out for traversal.

    The trunk holds the nodes that at least one row in `one_in` passes. The default is where
    sweeping starts to pay.
    """

    cdef Py_ssize_t n_trees, n_columns, q
    cdef bint ranged
    cdef bint chains  # nearly every step leads to the larger child
    # The inner nodes, each followed by its larger child.
    cdef unsigned char[::1] step_bytes
    cdef Step* steps
    cdef int32_t[::1] node_of, roots
    cdef const int32_t[:, ::1] attributes
    cdef const double[:, ::1] weights
    cdef double[::1] leaf_length  # per node: c(size), plus the depth when every edge counts
    # Tree t sweeps trunk[trunk_start[t]:trunk_start[t + 1]]. A row starts with label 0, and the
    # k-th of those steps gives label k + 1 to rows it sends right. `exits` maps labels to steps.
    cdef int64_t[::1] trunk_start
    cdef int32_t[::1] trunk, exits
    cdef uint16_t[::1] trunk_label
    cdef bint all_trunk  # a sweep leaves nothing to walk
    cdef Ruler ruler  # None unless sweeps compare ranks

    def __init__(self, forest, one_in=None):
        self.n_trees, self.n_columns = len(forest.n_nodes), forest.n_columns
        self.q, self.ranged = forest.weights.shape[1], forest.acceptable_range
        self.attributes, self.weights = forest.attributes, forest.weights
        n_steps = len(forest.size) // 2 + 1  # enough, and never zero
        self.step_bytes = np.zeros(n_steps * sizeof(Step), np.uint8)
        self.steps = <Step*>&self.step_bytes[0]
        self.node_of, self.trunk = np.empty((2, n_steps), np.int32)
        self.roots = np.empty(self.n_trees, np.int32)
        self.trunk_start = np.zeros(self.n_trees + 1, np.int64)
        self.trunk_label = np.empty(n_steps, np.uint16)
        self.exits = np.empty(n_steps + self.n_trees, np.int32)
        # Ranking costs per column what it saves per tree.
        if not one_in and self.n_columns <= 2 * self.n_trees and self.is_axis_parallel():
            self.lay_out(forest, RANKED_ONE_IN)
            self.ruler = Ruler()
            trunk = self.trunk[: self.trunk_start[self.n_trees]]
            if self.ruler.measure(self.steps, trunk, self.n_columns, self.ranged):
                return
        self.ruler = None
        self.lay_out(forest, one_in or LANES * (2 if self.q > 1 else 3))

    cdef bint is_axis_parallel(self):
        """Every test is on one attribute, as it is. Only leaves have weight 0."""
        cdef Py_ssize_t node, n_plain = 0
        for node in range(self.weights.shape[0]):
            n_plain += self.weights[node, 0] == 1
        return self.q == 1 and 2 * n_plain + self.n_trees == self.weights.shape[0]

    cdef lay_out(self, forest, Py_ssize_t one_in):
        cdef const int64_t[::1] n_nodes = forest.n_nodes
        cdef const int32_t[::1] size = forest.size, right = forest.right
        cdef const double[::1] split = forest.split, limit = forest.limit
        self.leaf_length = forest.unbuilt_heights()
        cdef unsigned char[::1] stack_bytes = np.empty(np.max(n_nodes) * sizeof(Visit), np.uint8)
        cdef Visit* stack = <Visit*>&stack_bytes[0]
        cdef Visit visit
        cdef Step* step
        cdef Py_ssize_t tree, node, term, pending, larger, start, swept, root = 0, n_steps = 0
        cdef double steps_taken = 0, steps_to_larger = 0
        for tree in range(self.n_trees):
            start, swept = self.trunk_start[tree], 0
            stack[0] = Visit(root, 0, 0, &self.roots[tree])
            pending = 1
            while pending:
                pending -= 1
                visit = stack[pending]
                node = visit.node
                visit.link[0] = n_steps if right[node] >= 0 else ~node
                if visit.label >= 0:
                    self.exits[start + tree + visit.label] = visit.link[0]
                if right[node] < 0:
                    self.leaf_length[node] += 0 if self.ranged else visit.depth
                    continue
                step = &self.steps[n_steps]
                step.split, step.limit = split[node], limit[node]
                for term in range(min(self.q, 2)):
                    step.weight[term] = self.weights[node, term]
                    step.attribute[term] = self.attributes[node, term]
                self.node_of[n_steps] = node
                if visit.label >= 0 and size[node] * one_in >= size[root] and swept < MAX_TRUNK:
                    self.trunk[start + swept] = n_steps
                    self.trunk_label[start + swept] = visit.label
                    swept += 1
                else:
                    visit.label = -1
                n_steps += 1
                larger = size[root + right[node]] > size[node + 1]
                stack[pending + 1 - larger] = Visit(
                    node + 1, visit.depth + 1, visit.label, &step.child[0]
                )
                stack[pending + larger] = Visit(
                    root + right[node], visit.depth + 1, -1 if visit.label < 0 else swept,
                    &step.child[1],
                )
                steps_taken += size[node]
                steps_to_larger += size[stack[pending + 1].node]
                pending += 2
            self.trunk_start[tree + 1] = start + swept
            root += n_nodes[tree]
        self.all_trunk = self.trunk_start[self.n_trees] == n_steps
        self.chains = steps_to_larger > 0.85 * steps_taken

    cdef inline Operands operands(
        self, Block* block, const Step* step, double* partial, Py_ssize_t rows
    ) noexcept nogil:
        """Fold the step's leading terms into `partial` until two are left."""
        cdef Py_ssize_t term, node, i
        cdef Operands y
        y.x0, y.w0 = block.columns + step.attribute[0] * block.stride, step.weight[0]
        y.x1, y.w1 = block.columns + step.attribute[1] * block.stride, step.weight[1]
        for term in range(2, self.q):
            for i in range(rows):
                partial[i] = y.w0 * y.x0[i] + y.w1 * y.x1[i]
            node = self.node_of[step - self.steps]
            y.x0, y.w0 = partial, 1
            y.x1 = block.columns + self.attributes[node, term] * block.stride
            y.w1 = self.weights[node, term]
        return y

    cdef void sweep(self, Block* block, Py_ssize_t tree, Py_ssize_t slot) noexcept nogil:
        """Take the block through one tree's trunk."""
        cdef uint16_t labels[BLOCK]
        cdef uint16_t edges[BLOCK]
        cdef double partial[BLOCK]
        cdef Py_ssize_t rows = (block.rows + SWEEP_ROWS - 1) & -SWEEP_ROWS
        cdef Py_ssize_t start = self.trunk_start[tree], k, i
        cdef const int32_t* exits = &self.exits[start + tree]
        cdef Operands y
        cdef Step* step
        cdef RankTest* test
        for i in range(rows):
            labels[i] = edges[i] = 0
        for k in range(self.trunk_start[tree + 1] - start):
            if self.ruler is not None:
                test = &self.ruler.tests[start + k]
                sweep_ranks(
                    labels, edges, block.ranks + test.attribute * block.stride, test[0],
                    self.trunk_label[start + k], k + 1, rows, self.ranged,
                )
                continue
            step = &self.steps[self.trunk[start + k]]
            y = self.operands(block, step, partial, rows)
            sweep_node(
                labels, edges, y.x0, y.w0, y.x1, y.w1, step,
                self.trunk_label[start + k], k + 1, rows, self.q > 1, self.ranged,
            )
        for i in range(block.rows):
            block.at[slot + i] = exits[labels[i]]
            block.edges[slot + i] = edges[i]

    cdef inline double f(
        self, const Step* step, const double* x, Py_ssize_t stride, Py_ssize_t q
    ) noexcept nogil:
        """Eq. 2 for the row whose first attribute is at x."""
        cdef Py_ssize_t term, node
        cdef double y = step.weight[0] * x[step.attribute[0] * stride]
        if q > 1:
            y += step.weight[1] * x[step.attribute[1] * stride]
        for term in range(2, q):
            node = self.node_of[step - self.steps]
            y += self.weights[node, term] * x[self.attributes[node, term] * stride]
        return y - step.split

    cdef inline void follow(self, Block* block, Py_ssize_t slot) noexcept nogil:
        """Take a lone row down a chain, letting the processor run ahead along the larger side."""
        cdef int32_t at = block.at[slot], expected, edges = 0
        cdef const Step* step
        cdef double f
        while at >= 0:
            step, expected = &self.steps[at], at
            while True:
                f = self.f(step, block.columns, 1, 2)
                edges += fabs(f) <= step.limit
                at = step.child[f >= 0]
                step += 1
                expected += 1
                if at != expected:
                    break
        block.at[slot] = at
        block.edges[slot] = edges if self.ranged else 0

    cdef inline void walk(
        self, Block* block, uint16_t* moving, Py_ssize_t n_moving, Py_ssize_t q
    ) noexcept nogil:
        """Advance the moving slots in turns until each rests in a leaf."""
        cdef Py_ssize_t turn, slot, still_moving, row_bits = block.width - 1
        cdef int ranged = self.ranged
        cdef const Step* step
        cdef double f
        while n_moving:
            still_moving = 0
            for turn in range(n_moving):
                slot = moving[turn]
                step = &self.steps[block.at[slot]]
                f = self.f(step, block.columns + (slot & row_bits), block.stride, q)
                if ranged:
                    block.edges[slot] += fabs(f) <= step.limit
                block.at[slot] = step.child[f >= 0]
                moving[still_moving] = slot
                still_moving += block.at[slot] >= 0
            n_moving = still_moving

    cdef Py_ssize_t descend(self, Block* block, Py_ssize_t first_tree) noexcept nogil:
        """Take the block to the leaves of as many trees as fit in the slots; return how many."""
        cdef uint16_t moving[SLOTS + 1]
        cdef Py_ssize_t n_trees = min(SLOTS // block.width, self.n_trees - first_tree)
        cdef Py_ssize_t tree, slot, first_slot, j, n_moving = 0, stride = block.stride
        cdef bint sweeping = 4 * block.rows > SWEEP_ROWS
        if sweeping and self.ruler is not None and first_tree == 0:
            for j in range(self.n_columns):
                self.ruler.rank(j, block.columns + j * stride, block.ranks + j * stride, block.rows)
        for tree in range(n_trees):
            first_slot = tree * block.width
            if sweeping:
                self.sweep(block, first_tree + tree, first_slot)
                if self.all_trunk:
                    continue
            else:
                for slot in range(first_slot, first_slot + block.rows):
                    block.at[slot] = self.roots[first_tree + tree]
                    block.edges[slot] = 0
            if block.stride == 1 and self.chains and self.q == 2:
                self.follow(block, first_slot)
            for slot in range(first_slot, first_slot + block.rows):
                moving[n_moving] = slot
                n_moving += block.at[slot] >= 0
        # A literal q lets the compiler drop the loop over terms.
        if self.q == 1:
            self.walk(block, moving, n_moving, 1)
        elif self.q == 2:
            self.walk(block, moving, n_moving, 2)
        else:
            self.walk(block, moving, n_moving, self.q)
        return n_trees

    cdef inline double length(self, Block* block, Py_ssize_t slot) noexcept nogil:
        return block.edges[slot] + self.leaf_length[~block.at[slot]]

    cdef int open(self, Block* block, const double[:, ::1] X, Py_ssize_t copies=1) except -1:
        if X.shape[1] != self.n_columns:
            raise ValueError(f"the forest has {self.n_columns} columns, the rows {X.shape[1]}")
        return open_block(block, X.shape[0], copies * X.shape[1])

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
                                lengths[start + i, first_tree + tree] = self.length(
                                    &block, slot + i
                                )
                            else:
                                total[i] += self.length(&block, slot + i)
                    first_tree += n_trees
                if not per_tree:
                    for i in range(block.rows):
                        total[i] /= self.n_trees
                start += block.rows
            free(block.allocation)
        return result


include "_blame.pxi"
include "_attention.pxi"
