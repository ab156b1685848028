# Lay a forest out for traversal. A tree's *trunk*, the nodes that many rows pass, is cut into
# segments, each ending where most of its rows have left.

from libc.stdint cimport int32_t, int64_t, uint16_t

import numpy as np

from sciforest._kernels.block cimport QUEUES, Step

include "ranks.pxi"

cdef enum:
    MAX_TRUNK = 65535  # labels and edge counts are 16-bit
    TRUNK_ONE_IN = 128  # the trunk holds the nodes that at least one row in so many passes
    # Where a row waits after a segment. Later queues are for the tree's later segments.
    AT_LEAF = 0
    TO_WALK = 1

cdef double SEGMENT_SHARE = 0.35  # a segment ends where less than this of its rows is left

cdef struct Visit:
    int32_t at
    int32_t depth
    int32_t* link  # where its parent points to it

cdef struct Exit:
    int32_t at, queue


cdef class Layout:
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
    cdef double[::1] leaf_length  # per leaf: c(size), plus the depth when every edge counts
    # Tree t has the segments from first_segment[t] on, each after the one that leads to it.
    # Segment s sweeps trunk[trunk_start[s]:trunk_start[s + 1]]. Its exits are labelled 0, 1, ...
    # from left to right, and each step has the label of the first exit below it.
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
        leaf_of = np.cumsum(forest.right < 0, dtype=np.int32) - 1
        self.lay_out(
            forest.n_nodes, forest.size, forest.right, leaf_of, forest.split, forest.limit, stack
        )
        # Ranking costs per column what it saves per tree.
        if not one_in and self.n_columns <= 2 * self.n_trees and self.is_axis_parallel():
            self.cut_trunks(forest.size, TRUNK_ONE_IN, 0, stack)
            self.ruler = Ruler()
            trunk = self.trunk[: self.trunk_start[self.n_trees]]
            if self.ruler.measure(self.steps, trunk, self.n_columns, self.ranged):
                self.label_tests()
                return
        self.ruler = None
        self.cut_trunks(forest.size, one_in or TRUNK_ONE_IN, 0 if one_in else SEGMENT_SHARE, stack)

    cdef void label_tests(self) noexcept:
        cdef Py_ssize_t tree, k, start, right
        for tree in range(self.n_trees):
            start = self.trunk_start[tree]
            for k in range(start, self.trunk_start[tree + 1]):
                right = self.next_places[k, 1]
                right = right - MAX_TRUNK if right >= MAX_TRUNK else self.trunk_label[start + right]
                self.ruler.tests[k].rise = right - self.trunk_label[k]
                if k > start:
                    self.ruler.tests[k].shift = self.trunk_label[k] - self.trunk_label[k - 1]

    cdef bint is_axis_parallel(self):
        """Every test is on one attribute, as it is. Only leaves have weight 0."""
        cdef Py_ssize_t node, n_plain = 0
        for node in range(self.weights.shape[0]):
            n_plain += self.weights[node, 0] == 1
        return self.q == 1 and 2 * n_plain + self.n_trees == self.weights.shape[0]

    cdef void lay_out(
        self, const int64_t[::1] n_nodes, const int32_t[::1] size, const int32_t[::1] right,
        const int32_t[::1] leaf_of, const double[::1] split, const double[::1] limit, Visit* stack,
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
                    visit.link[0] = ~leaf_of[node]
                    self.leaf_length[leaf_of[node]] += 0 if self.ranged else visit.depth
                    continue
                step = &self.steps[n_steps]
                step.split, step.limit = split[node], limit[node]
                for term in range(min(self.q, 2)):
                    step.weight[term] = self.weights[node, term]
                    step.attribute[term] = self.attributes[node, term]
                visit.link[0], self.node_of[n_steps] = n_steps, node
                n_steps += 1
                larger = size[root + right[node]] > size[node + 1]
                stack[pending + 1 - larger] = Visit(node + 1, visit.depth + 1, &step.child[0])
                stack[pending + larger] = Visit(root + right[node], visit.depth + 1, &step.child[1])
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
        cdef Py_ssize_t tree, pending, entered, n_queues, start, end, label
        cdef Py_ssize_t segment = 0, n_swept = 0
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
                start, fewest, label = n_swept, -1, 0
                while pending:
                    pending -= 1
                    visit = stack[pending]
                    exit = &self.exits[start + segment + label]
                    exit[0] = Exit(visit.at, AT_LEAF if visit.at < 0 else TO_WALK)
                    visit.link[0] = MAX_TRUNK + label
                    label += 1
                    if visit.at < 0:
                        continue
                    rows = size[self.node_of[visit.at]]
                    fewest = share * rows if fewest < 0 else fewest
                    if rows * one_in < size[0] or n_swept == end:
                        self.one_sweep = False
                    elif rows >= fewest:
                        label -= 1  # it is no exit after all
                        self.trunk[n_swept], self.trunk_label[n_swept] = visit.at, label
                        visit.link[0], places = n_swept - start, &self.next_places[n_swept, 0]
                        n_swept += 1
                        children = self.steps[visit.at].child
                        stack[pending] = Visit(children[1], 0, places + 1)
                        stack[pending + 1] = Visit(children[0], 0, places)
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
