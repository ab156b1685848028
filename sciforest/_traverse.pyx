"""Send rows down a forest: twin of `path_length` in reference/tree.py.

Rows travel in column-major blocks, in two stages. A tree's *trunk*, the nodes that many rows
pass, is cut into segments. The rows that enter a segment are swept: each of its nodes tests them
all with vector instructions. The few steps left are walked, with many (tree, row) pairs taking
turns so that no branch depends on the data.
"""

cimport cython
from libc.math cimport fabs

import numpy as np

include "_lanes.pxi"
include "_block.pxi"

cdef extern from *:
    ctypedef uint16_t* Counters "uint16_t* __restrict"
    ctypedef int64_t* States "int64_t* __restrict"

cdef enum:
    MAX_TRUNK = 65535  # labels and edge counts are 16-bit
    TRUNK_ONE_IN = 128  # the trunk holds the nodes that at least one row in so many passes
    FEWEST_SWEPT = 8
    # Where a row waits after a segment. Later queues are for the tree's later segments.
    AT_LEAF = 0
    TO_WALK = 1

cdef double SEGMENT_SHARE = 0.35  # a segment ends where less than this of its rows is left

cdef struct Step:
    double split, limit
    double weight[2]  # further terms are read from the forest's own arrays
    int32_t attribute[2]
    int32_t child[2]  # a step's number or, for a leaf, the bitwise complement of its node's

cdef struct Visit:
    int32_t at
    int32_t mark  # its depth, or the label of the rows that reach it
    int32_t* link  # where its parent points to it

cdef struct Exit:
    int32_t at, queue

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


include "_ranks.pxi"


@cython.final
cdef class Walker:
    """A validated `Forest`, laid out for traversal.

    With `one_in`, each trunk is one segment, of the nodes that one row in so many passes.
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
    # Tree t has the segments from first_segment[t] on, each after the one that leads to it.
    # Segment s sweeps trunk[trunk_start[s]:trunk_start[s + 1]]. A row starts with label 0, and the
    # k-th of those steps gives label k + 1 to rows it sends right. Each label has its exit.
    cdef int64_t[::1] first_segment, trunk_start
    cdef int32_t[::1] trunk
    cdef uint16_t[::1] trunk_label
    cdef int32_t[:, ::1] next_places  # each child's k, or else MAX_TRUNK plus its label
    cdef unsigned char[::1] exit_bytes
    cdef Exit* exits
    cdef bint one_sweep  # takes every row to its leaf
    cdef Ruler ruler  # None unless sweeps compare ranks

    def __init__(self, forest, one_in=None):
        self.n_trees, self.n_columns = len(forest.n_nodes), forest.n_columns
        self.q, self.ranged = forest.weights.shape[1], forest.acceptable_range
        self.attributes, self.weights = forest.attributes, forest.weights
        self.leaf_length = forest.unbuilt_heights()
        n_steps = len(forest.size) // 2 + 1  # enough, and never zero
        self.step_bytes = np.zeros(n_steps * sizeof(Step), np.uint8)
        self.steps = <Step*>&self.step_bytes[0]
        self.node_of, self.trunk = np.empty((2, n_steps), np.int32)
        self.roots = np.empty(self.n_trees, np.int32)
        self.first_segment = np.zeros(self.n_trees + 1, np.int64)
        self.trunk_start = np.zeros(self.n_trees * QUEUES + 1, np.int64)
        self.trunk_label = np.empty(n_steps, np.uint16)
        self.next_places = np.empty((n_steps, 2), np.int32)
        self.exit_bytes = np.empty((2 * n_steps + self.n_trees) * sizeof(Exit), np.uint8)
        self.exits = <Exit*>&self.exit_bytes[0]
        cdef unsigned char[::1] stack_bytes = np.empty(forest.n_nodes.max() * sizeof(Visit), "u1")
        cdef Visit* stack = <Visit*>&stack_bytes[0]
        self.lay_out(forest.n_nodes, forest.size, forest.right, forest.split, forest.limit, stack)
        # Ranking costs per column what it saves per tree.
        if not one_in and self.n_columns <= 2 * self.n_trees and self.is_axis_parallel():
            self.cut_trunks(forest.size, TRUNK_ONE_IN, 0, stack)
            self.ruler = Ruler()
            trunk = self.trunk[: self.trunk_start[self.n_trees]]
            if self.ruler.measure(self.steps, trunk, self.n_columns, self.ranged):
                return
        self.ruler = None
        self.cut_trunks(forest.size, one_in or TRUNK_ONE_IN, 0 if one_in else SEGMENT_SHARE, stack)

    cdef bint is_axis_parallel(self):
        """Every test is on one attribute, as it is. Only leaves have weight 0."""
        cdef Py_ssize_t node, n_plain = 0
        for node in range(self.weights.shape[0]):
            n_plain += self.weights[node, 0] == 1
        return self.q == 1 and 2 * n_plain + self.n_trees == self.weights.shape[0]

    cdef void lay_out(
        self, const int64_t[::1] n_nodes, const int32_t[::1] size, const int32_t[::1] right,
        const double[::1] split, const double[::1] limit, Visit* stack,
    ) noexcept:
        """Turn the inner nodes into steps."""
        cdef Visit visit
        cdef Step* step
        cdef Py_ssize_t tree, node, term, pending, larger, root = 0, n_steps = 0
        cdef double steps_taken = 0, steps_to_larger = 0
        for tree in range(self.n_trees):
            stack[0] = Visit(root, 0, &self.roots[tree])
            pending = 1
            while pending:
                pending -= 1
                visit = stack[pending]
                node = visit.at
                if right[node] < 0:
                    visit.link[0] = ~node
                    self.leaf_length[node] += 0 if self.ranged else visit.mark
                    continue
                step = &self.steps[n_steps]
                step.split, step.limit = split[node], limit[node]
                for term in range(min(self.q, 2)):
                    step.weight[term] = self.weights[node, term]
                    step.attribute[term] = self.attributes[node, term]
                visit.link[0], self.node_of[n_steps] = n_steps, node
                n_steps += 1
                larger = size[root + right[node]] > size[node + 1]
                stack[pending + 1 - larger] = Visit(node + 1, visit.mark + 1, &step.child[0])
                stack[pending + larger] = Visit(root + right[node], visit.mark + 1, &step.child[1])
                steps_taken += size[node]
                steps_to_larger += size[stack[pending + 1].at]
                pending += 2
            root += n_nodes[tree]
        self.chains = steps_to_larger > 0.85 * steps_taken

    cdef void cut_trunks(
        self, const int32_t[::1] size, Py_ssize_t one_in, double share, Visit* stack
    ) noexcept:
        """Choose each tree's trunk and cut it into segments."""
        cdef int32_t entrances[QUEUES]
        cdef int32_t unread
        cdef Py_ssize_t tree, pending, entered, n_queues, start, end, segment = 0, n_swept = 0
        cdef double rows, fewest
        cdef Visit visit
        cdef Exit* exit
        cdef int32_t* places
        cdef const int32_t* children
        self.one_sweep = True
        for tree in range(self.n_trees):
            entrances[TO_WALK], entered, n_queues = self.roots[tree], TO_WALK, TO_WALK + 1
            end = n_swept + MAX_TRUNK
            while entered < n_queues:
                stack[0], pending = Visit(entrances[entered], 0, &unread), 1
                start, fewest = n_swept, -1
                while pending:
                    pending -= 1
                    visit = stack[pending]
                    exit = &self.exits[start + segment + visit.mark]
                    exit[0] = Exit(visit.at, AT_LEAF if visit.at < 0 else TO_WALK)
                    visit.link[0] = MAX_TRUNK + visit.mark
                    if visit.at < 0:
                        continue
                    rows = size[self.node_of[visit.at]]
                    fewest = share * rows if fewest < 0 else fewest
                    if rows * one_in < size[0] or n_swept == end:
                        self.one_sweep = False
                    elif rows >= fewest:
                        self.trunk[n_swept], self.trunk_label[n_swept] = visit.at, visit.mark
                        visit.link[0], places = n_swept - start, &self.next_places[n_swept, 0]
                        n_swept += 1
                        children = self.steps[visit.at].child
                        stack[pending] = Visit(children[0], visit.mark, places)
                        stack[pending + 1] = Visit(children[1], n_swept - start, places + 1)
                        pending += 2
                    else:
                        self.one_sweep = False
                        if n_queues < QUEUES:
                            entrances[n_queues], exit.queue = visit.at, n_queues
                            n_queues += 1
                entered += 1
                segment += 1
                self.trunk_start[segment] = n_swept
            self.first_segment[tree + 1] = segment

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
        cdef RankTest test
        for i in range(rows):
            labels[i] = edges[i] = 0
        for k in range(n_steps):
            test = self.ruler.tests[start + k]
            sweep_ranks(
                labels, edges, block.ranks + test.attribute * block.stride, test,
                self.trunk_label[start + k], k + 1, rows, self.ranged,
            )

    cdef void sweep(
        self, Block* block, Py_ssize_t segment, Py_ssize_t slot, uint16_t** queue_ends
    ) noexcept nogil:
        """Take the block's group through a segment, and queue each row for what comes next."""
        cdef uint16_t labels[BLOCK]
        cdef uint16_t edges[BLOCK]
        cdef Py_ssize_t n = block.group_size, start = self.trunk_start[segment], i, row
        cdef Py_ssize_t n_steps = self.trunk_start[segment + 1] - start
        cdef const Exit* exits = &self.exits[start + segment]
        cdef const uint16_t* group = block.group
        cdef Exit exit
        if self.ruler is None:
            self.sweep_by_value(block, start, n_steps, labels, edges)
        else:
            self.sweep_by_rank(block, start, n_steps, labels, edges)
        if self.one_sweep:
            for i in range(n):
                block.at[slot + i], block.edges[slot + i] = exits[labels[i]].at, edges[i]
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

    cdef int open(self, Block* block, const double[:, ::1] X, Py_ssize_t copies=1) except -1:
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
                    for tree in range(first_tree, first_tree + n_trees):
                        slot = (tree - first_tree) * block.width
                        for i in range(block.rows if per_tree else 0):
                            lengths[(start + i) * t + tree] = self.length(&block, slot + i)
                        for i in range(0 if per_tree else block.rows):
                            lengths[start + i] += self.length(&block, slot + i)
                    first_tree += n_trees
                for i in range(0 if per_tree else block.rows):
                    lengths[start + i] /= t
                start += block.rows
            free(block.allocation)
        return result


include "_bounds.pxi"
include "_blame.pxi"
include "_attention.pxi"
