# Find the copies among rows, with a hash table.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np


cdef inline uint64_t row_hash(const double* x, Py_ssize_t d) noexcept nogil:
    cdef uint64_t bits, total = 0, salt = 0
    cdef double value
    cdef Py_ssize_t j
    for j in range(d):
        value = x[j] + 0.0  # -0.0 becomes 0.0
        memcpy(&bits, &value, 8)
        salt += 0x9E3779B97F4A7C15ULL
        bits = ((bits ^ (bits >> 32)) + salt) * 0xBF58476D1CE4E5B9ULL
        total += bits ^ (bits >> 29)
    total *= 0x94D049BB133111EBULL
    return total ^ (total >> 32)


cdef inline bint same_row(const double* x, const double* y, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t j, differences = 0
    for j in range(d):
        differences += x[j] != y[j]
    return differences == 0


def distinct_rows(const double[:, ::1] X):
    """Where each distinct row first appears, and for every row the number of its distinct row."""
    cdef Py_ssize_t i, slot, m = 0, n = X.shape[0], d = X.shape[1]
    cdef Py_ssize_t size = 2 << int(n).bit_length()
    cdef Py_ssize_t[::1] table = np.full(size, -1, np.intp)
    cdef Py_ssize_t[::1] first = np.empty(n, np.intp), number = np.empty(n, np.intp)
    with nogil:
        for i in range(n):  # hashing first lets the table's cache misses overlap
            number[i] = row_hash(&X[i, 0], d) & (size - 1)
        for i in range(n):
            slot = number[i]
            while table[slot] >= 0 and not same_row(&X[i, 0], &X[first[table[slot]], 0], d):
                slot = (slot + 1) & (size - 1)
            if table[slot] < 0:
                table[slot], first[m] = m, i
                m += 1
            number[i] = table[slot]
    return np.asarray(first)[:m], np.asarray(number)
