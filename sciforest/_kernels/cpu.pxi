# Which vector instructions this processor and its operating system support.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define supports(feature) __builtin_cpu_supports(feature)
    #else
    #define supports(feature) 0
    #endif
    """
    bint AVX2 'supports("avx2")'
    bint AVX512F 'supports("avx512f")'
    bint AVX512BW 'supports("avx512bw")'
    bint AVX512DQ 'supports("avx512dq")'
    bint AVX512VL 'supports("avx512vl")'


def instruction_sets():
    """The usable instruction sets, narrowest first."""
    usable = ["baseline"]
    if AVX2:
        usable.append("avx2")
    if AVX512F and AVX512BW and AVX512DQ and AVX512VL:
        usable.append("avx512")
    return usable
