# Walk a k-d tree by its nodes' bounding boxes, and measure each leaf a vector at a time.

cimport cython
from libc.math cimport INFINITY

import numpy as np

from sciforest._kernels.lanes cimport LANES, Input, Output
from sciforest._kernels.neighbours cimport insert

cdef struct Node:
    Py_ssize_t start, size  # its points, in the tree's order
    Py_ssize_t lesser  # its first child, which the second follows; 0 in a leaf

cdef enum:
    STEP = 2 * LANES  # points measured at once

# A box's gap is summed in another order than a distance, so it may round a little higher.
cdef double ROUNDING = 1 - 1e-10


cdef inline void measure(
    Input x, Input columns, Py_ssize_t n, Py_ssize_t d, Output squares
) noexcept nogil:
    """Squared distances to n points stored column by column, and up to a STEP of rubbish."""
    cdef double s0[LANES]
    cdef double s1[LANES]
    cdef double a, b
    cdef const double* column
    cdef Py_ssize_t step, j, lane
    for step in range((n + STEP - 1) // STEP):
        column = columns + step * STEP
        for lane in range(LANES):
            s0[lane] = s1[lane] = 0
        for j in range(d):
            for lane in range(LANES):
                a, b = column[lane] - x[j], column[LANES + lane] - x[j]
                s0[lane] += a * a
                s1[lane] += b * b
            column += n
        for lane in range(LANES):
            squares[step * STEP + lane] = s0[lane]
        for lane in range(LANES):
            squares[step * STEP + LANES + lane] = s1[lane]


cdef inline double box_gap(Input x, Input box, Py_ssize_t d) noexcept nogil:
    """A lower bound on the squared distance to anything in a box: d lows, then d highs."""
    cdef double part[4]
    cdef double gap, total = 0
    cdef Py_ssize_t block, j
    for j in range(4):
        part[j] = 0
    for block in range(d // 4):
        for j in range(4):
            gap = max(max(box[j] - x[j], x[j] - box[d + j]), 0)
            part[j] += gap * gap
        x += 4
        box += 4
    for j in range(d % 4):
        gap = max(max(box[j] - x[j], x[j] - box[d + j]), 0)
        total += gap * gap
    return ROUNDING * (total + (part[0] + part[2]) + (part[1] + part[3]))


cdef struct Query:
    const double* x
    double* room  # for one leaf's squared distances
    Py_ssize_t width, n_found, n_measured
    Py_ssize_t* found
    double* squares


@cython.final
cdef class Leaves:
    """`nodes` has a row for each `Node`, parents first, and `order` is the tree's order."""

    cdef const Py_ssize_t[:, ::1] nodes
    cdef const Py_ssize_t[::1] order
    cdef double[::1] columns
    cdef double[:, ::1] boxes
    cdef Py_ssize_t d, largest

    def __init__(self, const double[:, ::1] points, order, nodes):
        cdef Py_ssize_t at, i, j, d = points.shape[1]
        cdef Node node
        cdef double value
        self.nodes, self.order, self.d, self.largest = nodes, order, d, 0
        self.columns = np.zeros(points.shape[0] * d + STEP)
        self.boxes = np.tile(np.repeat([INFINITY, -INFINITY], d), (len(nodes), 1))
        for at in range(self.nodes.shape[0] - 1, -1, -1):
            node = self.node(at)
            if node.lesser:
                for i in range(node.lesser, node.lesser + 2):
                    for j in range(d):
                        self.boxes[at, j] = min(self.boxes[at, j], self.boxes[i, j])
                        self.boxes[at, d + j] = max(self.boxes[at, d + j], self.boxes[i, d + j])
                continue
            self.largest = max(self.largest, node.size)
            for i in range(node.size):
                for j in range(d):
                    value = points[self.order[node.start + i], j]
                    self.columns[node.start * d + j * node.size + i] = value
                    self.boxes[at, j] = min(self.boxes[at, j], value)
                    self.boxes[at, d + j] = max(self.boxes[at, d + j], value)

    cdef inline Node node(self, Py_ssize_t at) noexcept nogil:
        return Node(self.nodes[at, 0], self.nodes[at, 1], self.nodes[at, 2])

    def nearest(self, const double[:, ::1] X, Py_ssize_t width):
        """Each row's nearest points and squared distances, and how many pairs were measured."""
        cdef Py_ssize_t[:, ::1] found = np.zeros((X.shape[0], width), np.intp)
        cdef double[:, ::1] squares = np.full((X.shape[0], width), INFINITY)
        cdef double[::1] room = np.empty(self.largest + STEP)
        cdef Query query = Query(NULL, &room[0], width, 0, 0, NULL, NULL)
        cdef Py_ssize_t i
        with nogil:
            for i in range(X.shape[0]):
                query.x, query.found, query.squares = &X[i, 0], &found[i, 0], &squares[i, 0]
                query.n_found = 0
                self.visit(0, &query)
        return np.asarray(found), np.asarray(squares), query.n_measured

    cdef void visit(self, Py_ssize_t at, Query* query) noexcept nogil:
        cdef Node node = self.node(at)
        cdef const double* limit = &query.squares[query.width - 1]
        cdef double a, b
        cdef Py_ssize_t i
        if node.lesser:
            a = box_gap(query.x, &self.boxes[node.lesser, 0], self.d)
            b = box_gap(query.x, &self.boxes[node.lesser + 1, 0], self.d)
            if min(a, b) <= limit[0]:
                self.visit(node.lesser + (b < a), query)
            if max(a, b) <= limit[0]:
                self.visit(node.lesser + (b >= a), query)
            return
        measure(query.x, &self.columns[node.start * self.d], node.size, self.d, query.room)
        query.n_measured += node.size
        for i in range(node.size):
            if query.room[i] <= limit[0]:
                insert(
                    query.squares, query.found, min(query.n_found, query.width - 1),
                    query.room[i], self.order[node.start + i],
                )
                query.n_found += 1

    def covering(
        self, const double[:, ::1] X, const double[::1] squared_radii, const double[::1] weights
    ):
        """For each row, the total weight of the points that have it within their radius."""
        cdef double[::1] reach = np.zeros(self.nodes.shape[0]), totals = np.zeros(X.shape[0])
        cdef double[::1] room = np.empty(self.largest + STEP)
        cdef Py_ssize_t[::1] stack = np.empty(self.nodes.shape[0] + 1, np.intp)
        cdef Py_ssize_t at, i, j, top, point, d = self.d
        cdef Node node
        with nogil:
            for at in range(self.nodes.shape[0] - 1, -1, -1):
                node = self.node(at)
                if node.lesser:
                    reach[at] = max(reach[node.lesser], reach[node.lesser + 1])
                    continue
                for j in range(node.start, node.start + node.size):
                    reach[at] = max(reach[at], squared_radii[self.order[j]])
            for i in range(X.shape[0]):
                stack[0], top = 0, 1
                while top:
                    top -= 1
                    at = stack[top]
                    if box_gap(&X[i, 0], &self.boxes[at, 0], d) > reach[at]:
                        continue
                    node = self.node(at)
                    if node.lesser:
                        stack[top], stack[top + 1] = node.lesser, node.lesser + 1
                        top += 2
                        continue
                    measure(&X[i, 0], &self.columns[node.start * d], node.size, d, &room[0])
                    for j in range(node.size):
                        point = self.order[node.start + j]
                        totals[i] += weights[point] * (room[j] <= squared_radii[point])
        return np.asarray(totals)
