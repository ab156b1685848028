# What every kernel needs so that the C compiler turns its plain loops into vector instructions.

cdef extern from *:
    enum: LANES  # doubles per vector, set by setup.py for each instruction set
    # Pointers that overlap no other argument.
    ctypedef double* Output "double* __restrict"
    ctypedef const double* Input "const double* __restrict"
