# The distance that decides who is a neighbour. Every build sums it in the same order.

cdef inline double squared_distance(const double* x, const double* y, Py_ssize_t d) noexcept nogil:
    cdef double part[8]
    cdef double total = 0
    cdef Py_ssize_t block, j
    for j in range(8):
        part[j] = 0
    for block in range(d // 8):
        for j in range(8):
            part[j] += (x[j] - y[j]) * (x[j] - y[j])
        x += 8
        y += 8
    for j in range(d % 8):
        total += (x[j] - y[j]) * (x[j] - y[j])
    total += (part[0] + part[4]) + (part[1] + part[5])
    return total + ((part[2] + part[6]) + (part[3] + part[7]))
