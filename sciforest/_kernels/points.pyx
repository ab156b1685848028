"""Compare rows with stored points. Built for each instruction set."""

include "blend.pxi"
include "distinct.pxi"
include "leaves.pxi"
include "pairs.pxi"
include "screen.pxi"
