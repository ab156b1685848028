# Twin of `nearest` in reference/xmeans.py.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from sciforest._kernels.lanes cimport Input, Output

cdef enum:
    GROUP = 32  # rows compared with a centroid at once


cdef inline void squared_distances(
    Output total, Input columns, Py_ssize_t stride, Py_ssize_t rows, Input centre, Py_ssize_t d
) noexcept nogil:
    """Of column-major rows, added up in column order. Three columns to a pass save two stores."""
    cdef const double* column
    cdef double a, b, c
    cdef Py_ssize_t i, j
    for i in range(rows):
        total[i] = 0
    for j in range(0, d - d % 3, 3):
        column = columns + j * stride
        for i in range(rows):
            a, b = column[i] - centre[j], column[stride + i] - centre[j + 1]
            c = column[2 * stride + i] - centre[j + 2]
            total[i] = total[i] + a * a + b * b + c * c
    for j in range(d - d % 3, d):
        for i in range(rows):
            a = columns[j * stride + i] - centre[j]
            total[i] += a * a


cdef inline void assign(
    Input columns, Py_ssize_t stride, Py_ssize_t rows, Py_ssize_t d, Input mu, Py_ssize_t K,
    int64_t* labels, double* squares=NULL,
) noexcept nogil:
    """The nearest centroid, and its squared distance, for up to GROUP column-major rows."""
    cdef double least[GROUP]
    cdef double total[GROUP]
    cdef int64_t best[GROUP]
    cdef Py_ssize_t i, k
    for i in range(rows):
        least[i], best[i] = INFINITY, 0
    for k in range(K):
        squared_distances(total, columns, stride, rows, mu + k * d, d)
        for i in range(rows):
            best[i] = k if total[i] < least[i] else best[i]
            least[i] = total[i] if total[i] < least[i] else least[i]
    for i in range(rows):
        labels[i] = best[i]
    for i in range(rows if squares else 0):
        squares[i] = least[i]
