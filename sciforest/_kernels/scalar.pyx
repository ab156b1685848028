"""The kernels that wide vectors do not help. Built once, for every processor."""

include "bounds.pxi"
include "cpu.pxi"
include "histogram.pxi"
include "records.pxi"
