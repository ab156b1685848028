# Twins of `extremes` and `is_within` in backends/readable.py, which every cell passes through.

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release
from cpython.buffer cimport PyObject_GetBuffer
from libc.string cimport strcmp

import numpy as np

from sciforest._kernels.lanes cimport Input, Output


cdef inline void widen(Output low, Output high, Input values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        low[k] = values[k] if values[k] < low[k] else low[k]
        high[k] = values[k] if values[k] > high[k] else high[k]


def extremes(const double[:, ::1] X):
    if not X.shape[1]:
        return np.empty(0), np.empty(0)
    cdef Py_ssize_t k, size = X.shape[0] * X.shape[1]
    # Narrow rows are laid end to end, so that they fill vectors.
    cdef Py_ssize_t stretch = X.shape[1] * (8 * (16 // X.shape[1]) or 1)
    low, high = np.full(stretch, np.inf), np.full(stretch, -np.inf)
    cdef double[::1] least = low, most = high
    with nogil:
        for k in range((size + stretch - 1) // stretch):
            widen(&least[0], &most[0], &X[0, 0] + k * stretch, min(stretch, size - k * stretch))
    return low.reshape(-1, X.shape[1]).min(axis=0), high.reshape(-1, X.shape[1]).max(axis=0)


def is_within(X, bytes bounds):
    cdef const double* limits = <const double*><const char*>bounds
    cdef Py_ssize_t i, j, d = len(bounds) // (2 * sizeof(double))
    cdef const double* row
    cdef Py_buffer view  # a typed memoryview would cost a lone row more than all the rest
    PyObject_GetBuffer(X, &view, PyBUF_RECORDS_RO)
    cdef bint within = (
        view.ndim == 2 and view.shape[1] == d
        and strcmp(view.format, "d") == 0 and PyBuffer_IsContiguous(&view, b"C")
    )
    for i in range(view.shape[0] if within else 0):
        row = <const double*>view.buf + i * d
        for j in range(d):
            within &= (limits[j] <= row[j]) & (row[j] <= limits[d + j])
    PyBuffer_Release(&view)
    return within
