# The one check that a call with a few rows of plain numbers needs.

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release
from cpython.buffer cimport PyObject_GetBuffer
from libc.string cimport strcmp


def is_within(X, bytes bounds, Py_ssize_t most_rows):
    """X is a C-ordered float64 matrix, with each column inside its pair of doubles in `bounds`."""
    cdef const double* limits = <const double*><const char*>bounds
    cdef Py_ssize_t i, j, d = len(bounds) // (2 * sizeof(double))
    cdef const double* row
    cdef Py_buffer view  # a typed memoryview would cost more than all the rest
    PyObject_GetBuffer(X, &view, PyBUF_RECORDS_RO)
    cdef bint within = (
        view.ndim == 2 and view.shape[0] <= most_rows and view.shape[1] == d
        and strcmp(view.format, "d") == 0 and PyBuffer_IsContiguous(&view, b"C")
    )
    for i in range(view.shape[0] if within else 0):
        row = <const double*>view.buf + i * d
        for j in range(d):
            within &= (limits[j] <= row[j]) & (row[j] <= limits[d + j])
    PyBuffer_Release(&view)
    return within
