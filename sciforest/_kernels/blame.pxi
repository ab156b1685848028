# Twin of reference/blame.py. The walker's trunk must be exactly the nodes that may be witnesses.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

import numpy as np

from sciforest._kernels.block cimport BLOCK, Block, Step, load_block
from sciforest._kernels.lanes cimport Input, Output, States

cdef double LARGEST_Z = 1e60, LARGEST_TERM = 1e150


cdef inline void sweep_for_witness(
    States places, States witness, Output largest, Input x0, double w0, Input x1, double w1,
    double p, double middle, double scale, int64_t place, const int32_t* next_places,
    int64_t node, Py_ssize_t rows, bint oblique,
) noexcept nogil:
    """As `sweep_node`, keeping each row's largest z and its node."""
    cdef int64_t here, to_left = next_places[0] - place, to_right = next_places[1] - place
    cdef double y, z, so_far
    cdef Py_ssize_t i
    for i in range(rows):
        y = w0 * x0[i] + w1 * x1[i] if oblique else w0 * x0[i]
        here, so_far = -<int64_t>(places[i] == place), largest[i]
        z = fabs(y - middle) * (scale if here else 0)
        # Arithmetic, since conditional stores are slow.
        witness[i] ^= (witness[i] ^ node) & -<int64_t>(z > so_far)
        largest[i] = (z if z > so_far else so_far) + 0.0
        places[i] += (to_right if y >= p else to_left) & here


cdef inline double squared_term(double weight, double x, double centre) noexcept nogil:
    cdef double term = min(fabs(weight * (x - centre)), LARGEST_TERM)
    return term * term


cdef void add_blame(
    Walker walker, Block* block, Py_ssize_t tree, const int32_t* size, const double* centres,
    const double* X, double* blame,
) noexcept nogil:
    """Add one tree's blame for the block, whose rows start at X."""
    cdef int64_t places[BLOCK]
    cdef int64_t witness[BLOCK]
    cdef double largest[BLOCK]
    cdef double partial[BLOCK]
    cdef Py_ssize_t start = walker.trunk_start[tree], rows = block.rows
    cdef Py_ssize_t k, i, term, node, q = walker.q, d = walker.n_columns
    cdef const int32_t* Q
    cdef const double* weights
    cdef double middle, z, squares
    cdef Operands y
    cdef Step* step
    for i in range(rows):
        places[i] = witness[i] = 0
        largest[i] = 0
    for k in range(walker.trunk_start[tree + 1] - start):
        step = &walker.steps[walker.trunk[start + k]]
        node = walker.node_of[walker.trunk[start + k]]
        middle = 0
        for term in range(q):
            middle += walker.weights[node, term] * centres[node * q + term]
        y = walker.operands(block, step, partial, rows)
        sweep_for_witness(
            places, witness, largest, y.x0, y.w0, y.x1, y.w1, step.split, middle,
            <double>size[node] / size[0] / step.limit, k, &walker.next_places[start + k, 0], node,
            rows, q > 1,
        )
    for i in range(rows):
        if not largest[i]:
            continue
        node = witness[i]
        Q, weights = &walker.attributes[node, 0], &walker.weights[node, 0]
        z = min(largest[i], LARGEST_Z)
        if q == 1:  # spares a division whose result is 1
            squares = squared_term(weights[0], X[i * d + Q[0]], centres[node])
            blame[i * d + Q[0]] += (z * z) * (z * z) if squares else 0
            continue
        squares = 0
        for term in range(q):
            squares += squared_term(weights[term], X[i * d + Q[term]], centres[node * q + term])
        for term in range(q if squares else 0):
            blame[i * d + Q[term]] += (z * z) * (z * z) * (
                squared_term(weights[term], X[i * d + Q[term]], centres[node * q + term]) / squares
            )


def blame(
    Walker walker, const int32_t[::1] size, const double[:, ::1] centres, const double[:, ::1] X
):
    """Rows x attributes, not yet normalised."""
    cdef double[:, ::1] total = np.zeros((X.shape[0], X.shape[1]))
    cdef Py_ssize_t tree, start = 0
    cdef Block block
    walker.open(&block, X)
    with nogil:
        while start < X.shape[0]:
            load_block(&block, &X[start, 0], X.shape[0] - start, X.shape[1])
            for tree in range(walker.n_trees):
                add_blame(
                    walker, &block, tree, &size[0], &centres[0, 0], &X[start, 0], &total[start, 0]
                )
            start += block.rows
        free(block.allocation)
    return np.asarray(total)
