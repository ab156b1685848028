# Twin of `sigma`, `running_sigma` and `best_split` in reference/sciforest.py.
#
# LANES candidate hyperplanes are handled side by side: element i of candidate `lane` is
# values[i * LANES + lane]. Each lane does exactly the reference's arithmetic.

from libc.math cimport INFINITY, sqrt

from sciforest._kernels.lanes cimport LANES, Input, Output
from sciforest.reference import sciforest

cdef double SMALLEST_SIGMA = sciforest.SMALLEST_SIGMA

cdef struct Cuts:
    double gain[LANES]
    double p[LANES]
    double v[LANES]


cdef void add_term(
    Output Y, Input column, Py_ssize_t m, bint first, Output weight, Output centre
) noexcept nogil:
    """Add one term of Eq. 2 to Y. `weight` comes in as c_j and leaves as c_j / σ."""
    cdef double total[LANES]
    cdef double deviation
    cdef Py_ssize_t i, lane, at
    for lane in range(LANES):
        total[lane] = 0
    for i in range(m):
        for lane in range(LANES):
            total[lane] += column[i * LANES + lane]
    for lane in range(LANES):
        centre[lane] = total[lane] / m
        total[lane] = 0
    for i in range(m):
        for lane in range(LANES):
            deviation = column[i * LANES + lane] - centre[lane]
            total[lane] += deviation * deviation
    for lane in range(LANES):
        weight[lane] /= max(sqrt(total[lane] / m), SMALLEST_SIGMA)
    for i in range(m):
        for lane in range(LANES):
            at = i * LANES + lane
            Y[at] = (0 if first else Y[at]) + weight[lane] * column[at]


cdef inline void order_pair(Output low, Output high) noexcept nogil:
    cdef double a, b
    cdef Py_ssize_t lane
    for lane in range(LANES):
        a = low[lane]
        b = high[lane]
        low[lane] = a if a < b else b
        high[lane] = a if a > b else b


cdef void sort_lanes(double* Y, Py_ssize_t m) noexcept nogil:
    """Batcher's merge exchange (Knuth's Algorithm 5.2.2M): the same comparisons for any data."""
    cdef Py_ssize_t top = 1, p, q, i
    while 2 * top < m:
        top *= 2
    p = top
    while p:
        i = 0
        while i + p < m:
            order_pair(Y + i * LANES, Y + (i + p) * LANES)
            i = ((i | p) + 1) & ~p  # the next index with bit p clear
        q = top
        while q > p:
            i = p
            while i + q - p < m:
                order_pair(Y + i * LANES, Y + (i + q - p) * LANES)
                i = (i + 1) | p  # the next index with bit p set
            q >>= 1
        p >>= 1


cdef inline double welford(double y, double share, double* centre, double* squares) noexcept nogil:
    """Take in one more value, which is `share` of all so far, and return their σ."""
    cdef double step = y - centre[0]
    centre[0] += step * share
    squares[0] += step * (y - centre[0])
    return sqrt(squares[0] * share)


cdef void running_sigmas(
    Input Y, Output sigma_l, Output sigma_r, Py_ssize_t m, Input reciprocals
) noexcept nogil:
    """The forward and the backward pass at once, so that neither waits for its own last step."""
    cdef double state[4][LANES]
    cdef double share
    cdef Py_ssize_t i, lane, front, back
    for lane in range(LANES):
        state[0][lane] = state[1][lane] = state[2][lane] = state[3][lane] = 0
    for i in range(m):
        share = reciprocals[i]
        for lane in range(LANES):
            front, back = i * LANES + lane, (m - 1 - i) * LANES + lane
            sigma_l[front] = welford(Y[front], share, &state[0][lane], &state[1][lane])
            sigma_r[back] = welford(Y[back], share, &state[2][lane], &state[3][lane])


cdef inline void best_splits(
    double* Y, double* sigma_l, double* sigma_r, Py_ssize_t m, Input reciprocals, bint fair,
    Cuts* cuts,
) noexcept nogil:
    """Sort each lane's projections, then find its highest Sd_gain or, if fair, pooled gain."""
    cdef double lowest[LANES]
    cdef double cut[LANES]
    cdef double average, least, place, sigma_Y, midpoint
    cdef double share_l = 0.5, share_r = 0.5  # halving is exact, so this is Eq. 3's plain average
    cdef Py_ssize_t i, lane, at, last = (m - 1) * LANES
    sort_lanes(Y, m)
    running_sigmas(Y, sigma_l, sigma_r, m, reciprocals)
    for lane in range(LANES):
        lowest[lane] = INFINITY
        cut[lane] = 1
    for i in range(1, m):
        if fair:
            share_l, share_r = <double>i / m, <double>(m - i) / m
        for lane in range(LANES):
            at = i * LANES + lane
            average = share_l * sigma_l[at - LANES] + share_r * sigma_r[at]
            average += 0 if Y[at - LANES] < Y[at] else INFINITY
            # Adding 0 keeps GCC from making these conditional stores, which are slow.
            least, place = lowest[lane], i
            cut[lane] = (place if average < least else cut[lane]) + 0.0
            lowest[lane] = min(least, average) + 0.0
    for lane in range(LANES):
        at = <Py_ssize_t>cut[lane] * LANES + lane
        sigma_Y = sigma_l[last + lane]
        midpoint = (Y[at - LANES] + Y[at]) / 2
        cuts.gain[lane] = (sigma_Y - lowest[lane]) / sigma_Y if sigma_Y > 0 else -INFINITY
        cuts.p[lane] = midpoint if Y[at - LANES] < midpoint else Y[at]
        cuts.v[lane] = Y[last + lane] - Y[lane]
