# The distance and the order that decide who is a neighbour. Every build sums in the same order.

cdef inline double squared_distance(const double* x, const double* y, Py_ssize_t d) noexcept nogil:
    cdef double part[8]
    cdef double total = 0
    cdef Py_ssize_t _, j
    for j in range(8):
        part[j] = 0
    for _ in range(d // 8):
        for j in range(8):
            part[j] += (x[j] - y[j]) * (x[j] - y[j])
        x += 8
        y += 8
    for j in range(d % 8):
        total += (x[j] - y[j]) * (x[j] - y[j])
    total += (part[0] + part[4]) + (part[1] + part[5])
    return total + ((part[2] + part[6]) + (part[3] + part[7]))


cdef inline bint precedes(
    double square, Py_ssize_t point, double other, Py_ssize_t rival
) noexcept nogil:
    return square <= other and (square < other or point < rival)


cdef inline void insert(
    double* squares, Py_ssize_t* found, Py_ssize_t at, double square, Py_ssize_t point
) noexcept nogil:
    """Let a point into a sorted list, if it precedes the entry `at`, which it then pushes out."""
    if not precedes(square, point, squares[at], found[at]):
        return
    while at and precedes(square, point, squares[at - 1], found[at - 1]):
        squares[at], found[at] = squares[at - 1], found[at - 1]
        at -= 1
    squares[at], found[at] = square, point
