# Twin of reference/randomness.py. A stream is its 64-bit state.

from libc.stdint cimport uint64_t

cdef uint64_t STEP = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t word(uint64_t* stream) noexcept nogil:
    stream[0] += STEP
    cdef uint64_t z = stream[0]
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return z ^ z >> 31


cdef inline double uniform(uint64_t* stream) noexcept nogil:
    return <double>(word(stream) >> 11) / 9007199254740992.0


cdef inline Py_ssize_t below(uint64_t* stream, Py_ssize_t n) noexcept nogil:
    return word(stream) % <uint64_t>n


cdef inline uint64_t tree_stream(uint64_t seed, uint64_t index) noexcept nogil:
    cdef uint64_t forest_stream = seed + index * STEP
    return word(&forest_stream)
