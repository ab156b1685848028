# Cut lines of known width into cells. Only short plain decimals are read here.

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_FromStringAndSize
from libc.math cimport NAN, isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcmp

import numpy as np

cdef enum:
    EXACT_DIGITS = 15  # so many fit a double, and one division then rounds as `float` does

cdef double[EXACT_DIGITS + 1] TENS = [float(10**power) for power in range(EXACT_DIGITS + 1)]

cdef struct Cell:
    const char* start
    Py_ssize_t length
    double value


cdef inline const char* read_digits(const char* at, uint64_t* number) noexcept:
    while c"0" <= at[0] <= c"9":
        number[0] = 10 * number[0] + (at[0] - c"0")
        at += 1
    return at


cdef inline Cell plain_decimal(const char* start, char separator) noexcept:
    """Its value is NaN if the cell holds anything else."""
    cdef uint64_t number = 0
    cdef const char* point = read_digits(start, &number)
    cdef const char* end = read_digits(point + 1, &number) if point[0] == c"." else point
    if start == point or end - start > EXACT_DIGITS or not ends_cell(end[0], separator):
        return Cell(start, 0, NAN)
    if end == point:
        return Cell(start, end - start, <long long>number)
    return Cell(start, end - start, <long long>number / TENS[end - point - 1])


cdef inline Cell looked_up(const char* start, char separator, meanings, Cell* last) except *:
    """Its value is NaN if a quote does not close."""
    cdef Py_ssize_t length = 0
    cdef bint quoted = False
    while start[length] != c"\n" and (quoted or start[length] != separator):
        quoted ^= start[length] == c'"'
        length += 1
    if quoted:
        return Cell(start, length, NAN)
    if length != last.length or memcmp(start, last.start, length):
        last[0] = Cell(start, length, meanings[PyUnicode_FromStringAndSize(start, length)])
    return last[0]


cdef inline bint ends_cell(char letter, char separator) noexcept:
    return letter == separator or letter == c"\n"


cdef inline const char* past_filler(const char* at, char separator) noexcept:
    while at[0] == separator or at[0] in b' \t"':
        at += 1
    return at


def read_cells(str text, char separator, list meanings, const unsigned char[::1] is_decimal):
    """Columns x rows, and the first line, from 0, that has the wrong width or a NaN, or None.

    Any other cell of column j is `meanings[j][cell]`. Lines of empty cells are passed over.
    """
    if not text.endswith("\n"):
        text += "\n"
    cdef Py_ssize_t size, j, line, n_rows = 0, width = len(meanings)
    cdef const char* at = PyUnicode_AsUTF8AndSize(text, &size)
    cdef Py_ssize_t n_lines = text.count("\n")
    cdef double[:, ::1] columns = np.empty((width, min(n_lines, size // width + 1)))
    cdef signed char[::1] storage = np.full((width + 1) * sizeof(Cell), -1, np.int8)  # lengths -1
    cdef Cell* last = <Cell*>&storage[0]  # neighbouring rows often share a word
    cdef Cell cell
    for line in range(n_lines):
        if past_filler(at, separator)[0] != c"\n":
            for j in range(width):
                cell = plain_decimal(at, separator) if is_decimal[j] else Cell(at, 0, NAN)
                if isnan(cell.value):
                    cell = looked_up(at, separator, meanings[j], &last[j])
                at += cell.length
                if isnan(cell.value) or (j + 1 < width and at[0] != separator):
                    return None, line
                columns[j, n_rows] = cell.value
                at += j + 1 < width
            n_rows += 1
        at = past_filler(at, separator)
        if at[0] != c"\n":
            return None, line
        at += 1
    return np.asarray(columns)[:, :n_rows], None
