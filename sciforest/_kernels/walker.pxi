# Send rows down a forest: twin of `path_length` in reference/tree.py.
#
# Rows travel in column-major blocks, in two stages. The rows that enter a segment of a trunk are
# swept: each of its nodes tests them all with vector instructions. The few steps left are walked,
# with many (tree, row) pairs taking turns so that no branch depends on the data.

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.stdlib cimport free

import numpy as np

from sciforest._kernels.block cimport BLOCK, QUEUES, SLOTS, Block, Step
from sciforest._kernels.block cimport group_column, load_block, open_block, padded
from sciforest._kernels.lanes cimport Counters, Input, States

include "layout.pxi"

cdef enum:
    FEWEST_SWEPT = 8

cdef struct Operands:  # a group's projections are w0 * x0 + w1 * x1
    const double* x0
    const double* x1
    double w0, w1


cdef inline void sweep_node(
    States states, Input x0, double w0, Input x1, double w1, const Step* step, int64_t place,
    const int32_t* next_places, Py_ssize_t rows, bint oblique, bint ranged,
) noexcept nogil:
    """Move on the rows at this place in the segment. No row is at an earlier one any more.

    A state is a row's place · 2¹⁶ plus its counted edges. Being as wide as a double, it takes
    the results of comparisons without the shuffles that narrower counters would need.
    """
    cdef double f, p = step.split, v = step.limit
    cdef int64_t to_left = (next_places[0] - place) << 16, to_right = (next_places[1] - place) << 16
    cdef int64_t move, past = (place + 1) << 16
    cdef Py_ssize_t i
    for i in range(rows):
        f = (w0 * x0[i] + w1 * x1[i] if oblique else w0 * x0[i]) - p
        move = to_right if f >= 0 else to_left
        if ranged:
            move += fabs(f) <= v
        states[i] += move & -<int64_t>(states[i] < past)


cdef inline Py_ssize_t list_slots(
    const uint16_t* rows, Py_ssize_t n, Py_ssize_t first_slot, uint16_t* slots
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        slots[i] = first_slot + rows[i]
    return n


@cython.final
cdef class Walker(Layout):
    """A `Layout` that rows can be sent down."""

    cdef inline Operands operands(
        self, Block* block, const Step* step, double* partial, Py_ssize_t rows
    ) noexcept nogil:
        """Fold the step's leading terms into `partial` until two are left."""
        cdef Py_ssize_t term, node, i
        cdef Operands y
        y.x0, y.w0 = group_column(block, step.attribute[0]), step.weight[0]
        y.x1, y.w1 = group_column(block, step.attribute[self.q > 1]), step.weight[1]
        for term in range(2, self.q):
            for i in range(rows):
                partial[i] = y.w0 * y.x0[i] + y.w1 * y.x1[i]
            node = self.node_of[step - self.steps]
            y.x0, y.w0 = partial, 1
            y.x1, y.w1 = group_column(block, self.attributes[node, term]), self.weights[node, term]
        return y

    cdef inline void sweep_by_value(
        self, Block* block, Py_ssize_t start, Py_ssize_t n_steps, Counters labels, Counters edges
    ) noexcept nogil:
        cdef int64_t states[BLOCK]
        cdef double partial[BLOCK]
        cdef Py_ssize_t rows = padded(block.group_size), k, i
        cdef const Step* step
        cdef Operands y
        for i in range(rows):
            states[i] = 0 if n_steps else <int64_t>MAX_TRUNK << 16
        for k in range(n_steps):
            step = &self.steps[self.trunk[start + k]]
            y = self.operands(block, step, partial, rows)
            sweep_node(
                states, y.x0, y.w0, y.x1, y.w1, step, k, &self.next_places[start + k, 0], rows,
                self.q > 1, self.ranged,
            )
        for i in range(rows):
            labels[i], edges[i] = (states[i] >> 16) - MAX_TRUNK, states[i] & 0xFFFF

    cdef inline void sweep_by_rank(
        self, Block* block, Py_ssize_t start, Py_ssize_t n_steps, Counters labels, Counters edges
    ) noexcept nogil:
        cdef Py_ssize_t rows = padded(block.group_size), k, i
        cdef const RankTest* tests = self.ruler.tests + start
        cdef RankTest second
        for i in range(rows):
            labels[i] = edges[i] = 0
        for k in range(0, n_steps, 2):
            second = tests[k + 1] if k + 1 < n_steps else RankTest(0, 0, 0, 0, NO_RANK, NO_RANK)
            if self.ranged:  # a literal lets the compiler drop the edges
                sweep_ranks(labels, edges, block.ranks, block.stride, tests[k], second, rows, True)
            else:
                sweep_ranks(labels, edges, block.ranks, block.stride, tests[k], second, rows, False)
        for i in range(rows if n_steps else 0):
            labels[i] += self.trunk_label[start + n_steps - 1]

    cdef void sweep(
        self, Block* block, Py_ssize_t segment, Py_ssize_t slot, uint16_t** queue_ends
    ) noexcept nogil:
        """Take the block's group through a segment, and queue each row for what comes next."""
        cdef uint16_t* labels = block.labels
        cdef uint16_t* edges = labels + block.stride
        cdef Py_ssize_t n = block.group_size, start = self.trunk_start[segment], i, row
        cdef Py_ssize_t n_steps = self.trunk_start[segment + 1] - start
        cdef const Exit* exits = &self.exits[start + segment]
        cdef const uint16_t* group = block.group
        cdef Exit exit
        if self.ruler is None:
            self.sweep_by_value(block, start, n_steps, labels, edges)
        else:
            self.sweep_by_rank(block, start, n_steps, labels, edges)
        if self.one_sweep:  # then the exits are the leaves, in order
            exit = exits[0]
            for i in range(n):
                block.at[slot + i], block.edges[slot + i] = exit.at - labels[i], edges[i]
            return
        for i in range(n):
            row, exit = group[i] if group else i, exits[labels[i]]
            block.at[slot + row] = exit.at
            block.edges[slot + row] = edges[i] + (block.edges[slot + row] if group else 0)
            queue_ends[exit.queue][0] = row
            queue_ends[exit.queue] += 1

    cdef Py_ssize_t sweep_trunk(
        self, Block* block, Py_ssize_t tree, Py_ssize_t slot, uint16_t* moving
    ) noexcept nogil:
        """Take the block through a tree's trunk. List the slots left to walk; return how many."""
        cdef uint16_t* ends[QUEUES]
        cdef Py_ssize_t first = self.first_segment[tree], queue, i, n_moving = 0
        cdef Py_ssize_t n_queues = TO_WALK + self.first_segment[tree + 1] - first
        for queue in range(n_queues):
            ends[queue] = block.queues + queue * block.stride
        block.group, block.group_size = NULL, block.rows
        self.sweep(block, first, slot, ends)
        for i in range(TO_WALK + 1, n_queues + 1):
            queue = i if i < n_queues else TO_WALK  # last, since any segment may add to it
            block.group = block.queues + queue * block.stride
            block.group_size = ends[queue] - block.group
            block.group_number += 1
            if queue != TO_WALK and block.group_size >= FEWEST_SWEPT:
                self.sweep(block, first + queue - TO_WALK, slot, ends)
            else:
                n_moving += list_slots(block.group, block.group_size, slot, moving + n_moving)
        return n_moving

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
            for turn in range(n_moving):
                slot = moving[turn]
                step = &self.steps[block.at[slot]]
                f = self.f(step, block.columns + (slot & row_bits), block.stride, q)
                if ranged:
                    block.edges[slot] += fabs(f) <= step.limit
                block.at[slot] = step.child[f >= 0]
            # Apart, so that no step's loads wait to learn where the last slot was stored.
            still_moving = 0
            for turn in range(n_moving):
                slot = moving[still_moving] = moving[turn]
                still_moving += block.at[slot] >= 0
            n_moving = still_moving

    cdef Py_ssize_t descend(self, Block* block, Py_ssize_t first_tree) noexcept nogil:
        """Take the block to the leaves of as many trees as fit in the slots; return how many."""
        cdef uint16_t moving[SLOTS + 1]
        cdef Py_ssize_t n_trees = min(SLOTS // block.width, self.n_trees - first_tree)
        cdef Py_ssize_t tree, slot, first_slot, j, n_moving = 0, stride = block.stride
        cdef bint sweeping = block.rows >= FEWEST_SWEPT
        if sweeping and self.ruler is not None and first_tree == 0:
            for j in range(self.n_columns):
                self.ruler.rank(j, block.columns + j * stride, block.ranks + j * stride, block.rows)
        for tree in range(n_trees):
            first_slot = tree * block.width
            if sweeping:
                n_moving += self.sweep_trunk(
                    block, first_tree + tree, first_slot, moving + n_moving
                )
                continue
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

    cdef inline void add_lengths(
        self, Block* block, Py_ssize_t n_trees, double* totals
    ) noexcept nogil:
        """Add the lengths in the trees just descended, in their order."""
        cdef const double* lengths = &self.leaf_length[0]
        cdef const int32_t* at = block.at
        cdef Py_ssize_t tree, i, width = block.width, paired = 0 if self.ranged else n_trees & -2
        for tree in range(0, paired, 2):
            for i in range(block.rows):
                totals[i] = (totals[i] + lengths[~at[i]]) + lengths[~at[width + i]]
            at += 2 * width
        for tree in range(paired, n_trees):
            for i in range(block.rows):
                totals[i] += self.length(block, tree * width + i)

    cdef int open(self, Block* block, const double[:, ::1] X, int copies=1) except -1:
        if X.shape[1] != self.n_columns:
            raise ValueError(f"the forest has {self.n_columns} columns, the rows {X.shape[1]}")
        return open_block(block, X.shape[0], X.shape[1], copies)

    def path_lengths(self, const double[:, ::1] X, bint per_tree):
        """h(x) as rows x trees, flattened, or else E(h(x))."""
        result = np.zeros(X.shape[0] * (self.n_trees if per_tree else 1))
        cdef double[::1] lengths = result
        cdef Py_ssize_t start = 0, first_tree, n_trees, tree, i, slot, t = self.n_trees
        cdef Block block
        self.open(&block, X)
        with nogil:
            while start < X.shape[0]:
                load_block(&block, &X[start, 0], X.shape[0] - start, X.shape[1])
                first_tree = 0
                while first_tree < t:
                    n_trees = self.descend(&block, first_tree)
                    for tree in range(first_tree, first_tree + n_trees if per_tree else 0):
                        slot = (tree - first_tree) * block.width
                        for i in range(block.rows):
                            lengths[(start + i) * t + tree] = self.length(&block, slot + i)
                    if not per_tree:
                        self.add_lengths(&block, n_trees, &lengths[start])
                    first_tree += n_trees
                for i in range(0 if per_tree else block.rows):
                    lengths[start + i] /= t
                start += block.rows
            free(block.allocation)
        return result
