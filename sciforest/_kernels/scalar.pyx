"""The kernels that wide vectors do not help. Built once, for every processor."""

include "cells.pxi"
include "checks.pxi"
include "context.pxi"
include "cpu.pxi"
include "histogram.pxi"
include "spelling.pxi"
