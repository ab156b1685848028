# Rows of text. Packed, each cell is followed by 0xFF and each row by 0xFE, which UTF-8 never has.

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport INFINITY, NAN, fma
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np

cdef enum:
    CELL_END = 0xFF
    ROW_END = 0xFE
    QUOTE = 34

ctypedef const unsigned char* Bytes

cdef double[23] POWERS = [float(f"1e{k}") for k in range(23)]


cdef inline double plain_number(Bytes at, Bytes end, unsigned char mark) noexcept nogil:
    """A cell like -1.5e3, correctly rounded. NaN if it is empty, and infinity if in any doubt."""
    cdef uint64_t digits = 0
    cdef int n_digits, power = 0, written = 0
    cdef bint is_negative, is_small
    cdef Bytes start
    while at < end and at[0] == 32:
        at += 1
    if at == end:
        return NAN
    is_negative = at[0] == 45
    at += is_negative
    start = at
    while 48 <= at[0] <= 57:
        digits, at = 10 * digits + (at[0] - 48), at + 1
    n_digits = at - start
    if at[0] == mark:
        at += 1
        while 48 <= at[0] <= 57:
            digits, power, at = 10 * digits + (at[0] - 48), power - 1, at + 1
        n_digits -= power
    while n_digits > 19 and (start[0] == 48 or start[0] == mark):  # these add no digit
        n_digits, start = n_digits - (start[0] == 48), start + 1
    if not 0 < n_digits <= 19:
        return INFINITY
    if at[0] | 32 == 101:
        is_small = at[1] == 45
        start = at = at + 1 + (is_small or at[1] == 43)
        while 48 <= at[0] <= 57 and written < 1000:
            written, at = 10 * written + (at[0] - 48), at + 1
        power += 1000 if at == start else -written if is_small else written
    while at[0] == 32:
        at += 1
    cdef double high = <double>digits, value, rest
    if at != end or not -22 <= power <= (22 if digits >> 53 == 0 else 0):
        return INFINITY
    value = high * POWERS[power] if power > 0 else high / POWERS[-power]
    if digits >> 53:  # more digits than a double holds: add what the division left over
        rest = fma(-value, POWERS[-power], high) + <int64_t>(digits - <uint64_t>high)
        rest /= POWERS[-power]
        if value + rest * (1 + 1e-9) != value + rest * (1 - 1e-9):
            return INFINITY
        value += rest
    return value * (1 - 2 * is_negative)  # a branch would often be mispredicted


cdef inline bint is_same_but_for_spaces(Bytes row, Bytes end, Bytes other) noexcept nogil:
    """Both have the same number of cells, and `other` has no spaces."""
    while row < end and (row[0] == 32 or row[0] == other[0]):
        row, other = row + 1, other + (row[0] != 32)
    return row == end


@cython.final
cdef class Splitter:
    """Packs delimited lines for as long as each is plainly one row."""

    cdef unsigned char separator
    cdef int quote
    cdef Py_ssize_t width
    cdef bytes header
    cdef unsigned char[::1] packed

    def __init__(self, unsigned char separator, Py_ssize_t width, bint quotes, bytes header):
        self.separator, self.width, self.header = separator, width, header.replace(b" ", b"")
        self.quote, self.packed = QUOTE if quotes else -1, np.empty(1, np.uint8)

    cdef inline Bytes cell(self, Bytes at, unsigned char** written) noexcept nogil:
        """Copy one cell. Returns where it ends, or NULL if its quotes are not plain."""
        cdef unsigned char* out = written[0]
        cdef unsigned char mark = self.separator
        cdef Bytes first = at
        while first[0] == 32:
            first += 1
        if first[0] == self.quote:
            at = first + 1
            while at[0] != QUOTE or at[1] == QUOTE:
                if at[0] == 10 or at[0] == 13:
                    return NULL
                out[0], out, at = at[0], out + 1, at + 1 + (at[0] == QUOTE)
            at += 1
            while at[0] == 32 and mark != 32:
                at += 1
            if at[0] != mark and at[0] != 10 and at[0] != 13:
                return NULL
        else:
            at = first if mark == 32 else at
            while at[0] != mark and (at[0] > 13 or (at[0] != 10 and at[0] != 13)):
                out[0], out, at = at[0], out + 1, at + 1
        out[0], written[0] = CELL_END, out + 1
        return at

    cdef inline Bytes bare_cells(self, Bytes at, unsigned char** written) noexcept nogil:
        """Copy a whole line, if it has just its cells and no quote, without a branch for each."""
        cdef unsigned char* out = written[0]
        cdef unsigned char mark = self.separator
        cdef Py_ssize_t k = 0, n_cells = 1
        while at[k] > QUOTE or at[k] not in (10, 13, QUOTE):
            out[k] = at[k] | -<unsigned char>(at[k] == mark)  # CELL_END has every bit
            n_cells, k = n_cells + (at[k] == mark), k + 1
        if at[k] == QUOTE or n_cells != self.width or mark == 32:
            return NULL
        out[k], written[0] = CELL_END, out + k + 1
        return at + k

    def split(self, bytes data, Py_ssize_t start):
        """The packed rows from `start` on, their number, and where the first other line starts.

        `data` must end with a line end.
        """
        if self.packed.shape[0] < 2 * len(data) + 2:
            self.packed = np.empty(2 * len(data) + 2, np.uint8)
        cdef Bytes base = <Bytes><const char*>data, header = <Bytes><const char*>self.header
        cdef Bytes at, line = base + start, end = base + len(data), seen
        cdef unsigned char* out
        cdef unsigned char* row = &self.packed[0]
        cdef Py_ssize_t j, n_rows = 0
        with nogil:
            while line < end and line[0] not in (35, 37, 64, 0xEF):  # a comment or a BOM, perhaps
                out = row
                at, j = self.bare_cells(line, &out), self.width
                if not at:
                    at, j = self.cell(line, &out), 1
                while at and j < self.width and at[0] == self.separator:
                    at, j = self.cell(at + 1, &out), j + 1
                if not at or j < self.width:
                    break
                while at[0] == self.separator or at[0] == 32:
                    at += 1
                seen = row
                while seen < out and (seen[0] <= 32 or seen[0] == CELL_END):
                    seen += 1
                if seen == out or (at[0] != 10 and at[0] != 13):
                    break
                if is_same_but_for_spaces(row, out, header):
                    break
                out[0], row, n_rows = ROW_END, out + 1, n_rows + 1
                line = at + 1 + (at[0] == 13 and at[1] == 10)
        return (<char*>&self.packed[0])[: row - &self.packed[0]], n_rows, line - base


cdef Py_ssize_t count_rows(bytes data) noexcept:
    cdef Bytes at = <Bytes><const char*>data, end = at + len(data)
    cdef Py_ssize_t n_rows = 0
    with nogil:
        at = <Bytes>memchr(at, ROW_END, end - at)
        while at:
            at, n_rows = <Bytes>memchr(at + 1, ROW_END, end - at - 1), n_rows + 1
    return n_rows


@cython.final
cdef class Cells:
    """Packed rows, indexed. A row with too few cells has empty ones at its end."""

    cdef readonly bytes data
    cdef readonly object starts  # rows x (width + 1); a cell ends one byte before the next starts
    cdef uint32_t[:, ::1] at
    cdef Bytes base

    def __init__(self, bytes data, Py_ssize_t width, starts=None):
        self.data, self.base = data, <Bytes><const char*>data
        if starts is not None:
            self.at = self.starts = starts
            return
        self.at = self.starts = np.empty((count_rows(data), width + 1), np.uint32)
        cdef Bytes base = self.base, cell = base, row_end, end = base + len(data)
        cdef Py_ssize_t i, j, k
        cdef uint32_t* at
        with nogil:
            for i in range(self.at.shape[0]):
                row_end, at, j = <Bytes>memchr(cell, ROW_END, end - cell), &self.at[i, 0], 1
                at[0] = cell - base
                while cell < row_end and j <= width:  # no branch waits for a cell's length
                    at[j] = cell + 1 - base
                    j, cell = j + (cell[0] == CELL_END), cell + 1
                for k in range(j, width + 1):
                    at[k] = at[k - 1] + 1
                cell = row_end + 1

    def __len__(self):
        return self.at.shape[0]

    def __getitem__(self, rows):
        return Cells(self.data, 0, self.starts[rows])

    cdef inline str text(self, Py_ssize_t i, Py_ssize_t j):
        cdef Py_ssize_t size = self.at[i, j + 1] - self.at[i, j] - 1
        cdef const char* start = <const char*>self.data + self.at[i, j]
        return PyUnicode_DecodeUTF8(start, size, "replace") if size else ""

    def texts(self, Py_ssize_t j):
        self.require(j)
        return [self.text(i, j) for i in range(self.at.shape[0])]

    def joined(self, Py_ssize_t j):
        """Where each of a column's cells starts and the last ends, and their bytes end to end."""
        self.require(j)
        bounds = np.zeros(self.at.shape[0] + 1, np.int64)
        cdef int64_t[::1] at = bounds
        cdef Py_ssize_t i
        for i in range(self.at.shape[0]):
            at[i + 1] = at[i] + self.at[i, j + 1] - self.at[i, j] - 1
        content = np.empty(at[self.at.shape[0]] + 1, np.uint8)
        cdef unsigned char[::1] out = content
        for i in range(self.at.shape[0]):
            memcpy(&out[at[i]], self.base + self.at[i, j], at[i + 1] - at[i])
        return bounds, content

    def coded(self, Py_ssize_t j):
        """Each row's place among the column's distinct cells, and those."""
        self.require(j)
        cdef dict places = {}
        result = np.empty(self.at.shape[0], np.int64)
        cdef int64_t[::1] codes = result
        cdef Py_ssize_t i, size, last_size = -1
        cdef const char* base = self.data
        cdef const char* cell
        for i in range(self.at.shape[0]):
            size = self.at[i, j + 1] - self.at[i, j] - 1
            cell = base + self.at[i, j]
            if size == last_size and not memcmp(cell, base + self.at[i - 1, j], size):
                codes[i] = codes[i - 1]  # neighbouring rows often share a word
            else:
                codes[i], last_size = places.setdefault(self.text(i, j), len(places)), size
        return result, list(places)

    cdef require(self, Py_ssize_t j):
        if not 0 <= j < self.at.shape[1] - 1:
            raise IndexError(j)

    def numbers(self, const int64_t[::1] columns, bytes marks):
        """Rows x columns of `plain_number`, by each column's decimal mark; and if any is unread."""
        cdef Py_ssize_t i, k, j
        for k in range(columns.shape[0]):
            self.require(columns[k] if k < len(marks) else -1)
        result = np.empty((self.at.shape[0], columns.shape[0]))
        cdef double[:, ::1] out = result
        cdef Bytes base = self.base, mark = <Bytes><const char*>marks
        cdef bint any_unread = False
        with nogil:
            for i in range(self.at.shape[0]):
                for k in range(columns.shape[0]):
                    j = columns[k]
                    out[i, k] = plain_number(
                        base + self.at[i, j], base + self.at[i, j + 1] - 1, mark[k]
                    )
                    any_unread |= out[i, k] == INFINITY
        return result, any_unread
