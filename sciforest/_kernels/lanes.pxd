# What every kernel needs so that the C compiler turns its plain loops into vector instructions.

from libc.stdint cimport int16_t, int64_t, uint16_t

cdef extern from *:
    enum: LANES  # doubles per vector, set by setup.py for each instruction set
    # Pointers that overlap no other argument.
    ctypedef double* Output "double* __restrict"
    ctypedef const double* Input "const double* __restrict"
    ctypedef const float* Singles "const float* __restrict"
    ctypedef const int16_t* Ranks "const int16_t* __restrict"
    ctypedef uint16_t* Counters "uint16_t* __restrict"
    ctypedef int64_t* States "int64_t* __restrict"
