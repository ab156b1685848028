# Some rows in column-major order, and where each has got to in the trees.

from libc.stdint cimport int16_t, int32_t, int64_t, uint16_t
from libc.stdlib cimport calloc

from sciforest._kernels.lanes cimport LANES

cdef enum:
    BLOCK = 1024  # the most rows in a block; a power of two
    SLOTS = 2048  # (tree, row) pairs in flight
    SWEEP_ROWS = 4 * LANES  # sweeps take a multiple of this many rows
    QUEUES = 64

cdef struct Step:  # an inner node
    double split, limit
    double weight[2]  # further terms are read from the forest's own arrays
    int32_t attribute[2]
    int32_t child[2]  # a step's number or, for a leaf, the complement of its number among them

cdef struct Block:
    double* columns  # attribute j of row i is columns[j * stride + i]
    int16_t* ranks  # laid out like the columns
    Py_ssize_t capacity, stride, rows
    Py_ssize_t width  # a power of two, at least `rows`; slot = tree * width + row
    int32_t at[SLOTS]  # as in Step.child
    int32_t edges[SLOTS]
    uint16_t* labels  # room for a sweep's labels, and after them its edges
    uint16_t* queues  # QUEUES lists of rows, `stride` apart
    # The rows being swept, or NULL for all. Their values are packed, a column at a time as needed.
    const uint16_t* group
    Py_ssize_t group_size
    int64_t group_number
    double* packed
    int64_t* packed_for  # per column, a group's number
    void* allocation


cdef inline Py_ssize_t padded(Py_ssize_t rows) noexcept nogil:
    return (rows + SWEEP_ROWS - 1) & -SWEEP_ROWS


cdef inline int open_block(Block* block, Py_ssize_t n_rows, Py_ssize_t d, int copies) except -1:
    """Make room for `copies` sets of columns, end to end."""
    block.capacity = BLOCK if d <= 128 else BLOCK // 4
    # The odd padding keeps columns from competing for the same cache sets.
    block.stride = 1 if n_rows == 1 else padded(min(block.capacity, n_rows)) + SWEEP_ROWS
    cdef Py_ssize_t cells = d * block.stride
    block.allocation = calloc(
        72 + 8 * ((copies + 1) * cells + d) + 2 * (cells + (2 + QUEUES) * block.stride), 1
    )
    if not block.allocation:
        raise MemoryError
    block.columns = <double*>((<size_t>block.allocation + 63) & ~<size_t>63)
    block.packed = block.columns + copies * cells
    block.ranks = <int16_t*>(block.packed + cells)
    block.labels = <uint16_t*>(block.ranks + cells)
    block.queues = block.labels + 2 * block.stride
    block.packed_for = <int64_t*>((<size_t>(block.queues + QUEUES * block.stride) + 7) & ~<size_t>7)
    block.group, block.group_number = NULL, 0
    return 0


cdef inline void load_block(
    Block* block, const double* X, Py_ssize_t n_rows, Py_ssize_t d, const int64_t* chosen=NULL
) noexcept nogil:
    """Copy the next rows in, or the next chosen ones, as many as fit."""
    cdef const double* row
    cdef Py_ssize_t i, j
    block.rows = min(block.capacity, n_rows)
    block.width = 1
    while block.width < block.rows:
        block.width *= 2
    for i in range(block.rows):
        row = X + (chosen[i] if chosen else i) * d
        for j in range(d):
            block.columns[j * block.stride + i] = row[j]


cdef inline const double* group_column(Block* block, Py_ssize_t j) noexcept nogil:
    """Attribute j of the rows being swept."""
    cdef const double* column = block.columns + j * block.stride
    cdef double* packed = block.packed + j * block.stride
    cdef Py_ssize_t i
    if not block.group:
        return column
    if block.packed_for[j] != block.group_number:
        block.packed_for[j] = block.group_number
        for i in range(block.group_size):
            packed[i] = column[block.group[i]]
    return packed
