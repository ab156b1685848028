# Results as cells, and cells as delimited lines.

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

cdef enum:  # what a byte says about its cell
    NEEDS_QUOTES = 1
    NO_NUMBER = 2

cdef unsigned char[256] BYTE_KINDS = [
    NEEDS_QUOTES * (byte in b'"\r\n') + NO_NUMBER * (byte not in b"0123456789.,")
    for byte in range(256)
]


cdef inline bytes spelled(value, str decimal):
    if value is None:
        return b""
    if type(value) is str:
        return (<str>value).encode("utf-8", "surrogateescape")
    if isinstance(value, bytes):
        return bytes(value)
    if type(value) is bool:
        return b"true" if value else b"false"
    if isinstance(value, float):
        return repr(float(value)).replace(".", decimal).encode() if value == value else b""
    return str(value).encode()


def of_columns(columns, str decimal="."):
    """`Cells` of columns of one length: each is `Cells`, or values with None or NaN for gaps."""
    cdef list parts = [c if type(c) in (list, Cells) else list(c) for c in columns]
    if len(set(map(len, parts))) > 1:
        raise ValueError("the columns differ in length")
    cdef bytearray packed = bytearray()
    cdef Py_ssize_t i, length, size = 0
    cdef const char* cell
    cdef char* out = NULL
    for i in range(len(parts[0]) if parts else 0):
        for part in parts:
            if type(part) is Cells:
                cell = <const char*>(<Cells>part).base + (<Cells>part).at[i, 0]
                length = (<Cells>part).at[i, 1] - (<Cells>part).at[i, 0] - 1
            else:
                text = spelled((<list>part)[i], decimal)
                cell, length = text, len(text)
            if size + length + 2 > len(packed):
                PyByteArray_Resize(packed, 2 * (size + length) + 256)
                out = PyByteArray_AS_STRING(packed)
            memcpy(out + size, cell, length)
            out[size + length], size = <char>CELL_END, size + length + 1
        out[size], size = <char>ROW_END, size + 1
    return Cells(PyBytes_FromStringAndSize(out, size), len(parts))


cdef inline bint may_be_formula(unsigned char first, int kinds_of_rest) noexcept nogil:
    cdef bint is_signed = (first == 45) | (first == 43)
    return (
        (is_signed & (kinds_of_rest >= NO_NUMBER))
        | (first <= 32) | (first == 61) | (first == 64) | (first >= 0xC2)
    )


cdef unsigned char* write_cells(
    Cells cells, Py_ssize_t i, const unsigned char* kinds, unsigned char separator, inert,
    unsigned char* out,
) except NULL nogil:
    """Row i's cells, each followed by the separator. Returns where they end."""
    cdef const uint32_t* at = &cells.at[i, 0]
    cdef Bytes base = cells.base, cell
    cdef Py_ssize_t j, k, size
    cdef int found
    cdef bint is_quoted, is_formula
    for j in range(cells.at.shape[1] - 1):
        cell, size, found = base + at[j], at[j + 1] - at[j] - 1, 0
        if size:
            out[0] = cell[0]
            for k in range(1, size):
                out[k], found = cell[k], found | kinds[cell[k]]
            is_quoted = (found | kinds[cell[0]]) & NEEDS_QUOTES
            is_formula = may_be_formula(cell[0], found)
            if is_formula:
                with gil:
                    is_formula = inert(cells.text(i, j))[0] == "'"
            if is_quoted or is_formula:
                out[0], out = QUOTE, out + is_quoted
                out[0], out = 39, out + is_formula
                for k in range(size):
                    out[0], out[1], out = cell[k], QUOTE, out + 1 + (cell[k] == QUOTE)
                out[0], out = QUOTE, out + is_quoted
            else:
                out += size
        out[0], out = separator, out + 1
    return out


def delimited(Cells own, Cells added, unsigned char separator, inert):
    """Each row's own cells, then the added ones, as a line. `inert` sees any possible formula."""
    if len(own) != len(added):
        raise ValueError("the parts differ in length")
    cdef unsigned char kinds[256]
    memcpy(kinds, BYTE_KINDS, 256)
    kinds[separator] |= NEEDS_QUOTES
    cdef Py_ssize_t i, a = own.at.shape[1] - 1, b = added.at.shape[1] - 1, room = 1
    for i in range(own.at.shape[0]):
        room += 2 * <Py_ssize_t>(own.at[i, a] - own.at[i, 0]) + 2 * (a + b)
        room += 2 * <Py_ssize_t>(added.at[i, b] - added.at[i, 0])
    cdef bytes lines = PyBytes_FromStringAndSize(NULL, room)
    cdef unsigned char* first = <unsigned char*>PyBytes_AS_STRING(lines)
    cdef unsigned char* out = first
    with nogil:
        for i in range(own.at.shape[0]):
            out = write_cells(own, i, kinds, separator, inert, out)
            out = write_cells(added, i, kinds, separator, inert, out)
            (out - 1)[0] = 10
    return lines[: out - first]
