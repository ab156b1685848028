# Twin of `nearest` in reference/xmeans.py.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from sciforest._kernels.lanes cimport Input

cdef enum:
    GROUP = 32  # rows compared with a centroid at once


cdef inline void assign(
    Input columns, Py_ssize_t stride, Py_ssize_t rows, Py_ssize_t d, Input mu, Py_ssize_t K,
    int64_t* labels, double* squares=NULL,
) noexcept nogil:
    """The nearest centroid, and its squared distance, for up to GROUP column-major rows."""
    cdef double least[GROUP]
    cdef double total[GROUP]
    cdef int64_t best[GROUP]
    cdef double step
    cdef Py_ssize_t i, j, k
    for i in range(rows):
        least[i], best[i] = INFINITY, 0
    for k in range(K):
        for i in range(rows):
            step = columns[i] - mu[k * d]
            total[i] = step * step
        for j in range(1, d):
            for i in range(rows):
                step = columns[j * stride + i] - mu[k * d + j]
                total[i] += step * step
        for i in range(rows):
            best[i] = k if total[i] < least[i] else best[i]
            least[i] = total[i] if total[i] < least[i] else least[i]
    for i in range(rows):
        labels[i] = best[i]
    for i in range(rows if squares else 0):
        squares[i] = least[i]
